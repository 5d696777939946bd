//! What only a user's own repository has: settings, a working tree, and its branches' history.

use std::path::PathBuf;

use jiff::Timestamp;

use super::error::absent_is_none;
use super::oid::{from_git2, to_git2};
use super::repo::Repo;
use crate::domain::fault::Result;
use crate::domain::history::Commit;
use crate::domain::ids::{Branch, Oid};

/// How a repository on this disk is set up.
#[derive(Clone, Debug)]
pub struct Worktree {
    /// The working tree's root, or a bare repository's folder.
    pub root: PathBuf,
    pub bare: bool,
    /// `None` on a detached head.
    pub branch: Option<Branch>,
    /// The address of `origin`, after any `insteadOf`.
    pub origin: Option<String>,
    /// What `origin/HEAD` points at.
    pub origin_default: Option<Branch>,
    /// `init.defaultBranch`.
    pub usual_default: Option<Branch>,
    /// `user.name`.
    pub user: Option<String>,
    /// `user.email`.
    pub email: Option<String>,
}

impl Repo {
    pub async fn worktree(&self) -> Result<Worktree> {
        let branch = self.pointee("HEAD", "refs/heads/").await?;
        let origin_default =
            self.pointee("refs/remotes/origin/HEAD", "refs/remotes/origin/").await?;
        let mut worktree = self
            .with(|repo| {
                let config = repo.config()?;
                let setting = |name| absent_is_none(config.get_string(name));
                Ok(Worktree {
                    root: repo.workdir().unwrap_or(repo.path()).to_owned(),
                    bare: repo.is_bare(),
                    branch,
                    origin: setting("remote.origin.url")?,
                    origin_default,
                    usual_default: setting("init.defaultBranch")?.map(Branch::new),
                    user: setting("user.name")?,
                    email: setting("user.email")?,
                })
            })
            .await?;
        // A web address names the forge even where git is sent to a mirror or to SSH instead.
        if worktree.origin.as_ref().is_some_and(|it| !it.starts_with("http")) {
            match self.git(["remote", "get-url", "origin"]).line().await {
                Ok(rewritten) => worktree.origin = rewritten.or(worktree.origin),
                Err(fault) => tracing::debug!("`origin` is taken as it is written: {fault}"),
            }
        }
        Ok(worktree)
    }

    /// At most `count` commits on the first-parent line of `tip` that `base` lacks, newest first.
    pub async fn history(
        &self,
        tip: &Oid,
        base: Option<&Oid>,
        count: usize,
    ) -> Result<Vec<Commit>> {
        let (tip, base) = (to_git2(tip)?, base.map(to_git2).transpose()?);
        self.with(move |repo| {
            let mut walk = repo.revwalk()?;
            walk.simplify_first_parent()?;
            walk.push(tip)?;
            base.map(|base| walk.hide(base)).transpose()?;
            let describe = |id: Result<git2::Oid, git2::Error>| {
                let commit = repo.find_commit(id?)?;
                let author = String::from_utf8_lossy(commit.author().name_bytes()).into_owned();
                let authored = commit.author().when().seconds();
                Ok(Commit {
                    id: from_git2(commit.id()),
                    first_parent: commit.parent_ids().next().map(from_git2),
                    merged: commit.parent_ids().nth(1).map(from_git2),
                    author,
                    authored_at: Timestamp::from_second(authored).unwrap_or_default(),
                    message: String::from_utf8_lossy(commit.message_bytes()).trim().to_owned(),
                    at: Timestamp::from_second(commit.time().seconds()).unwrap_or_default(),
                })
            };
            walk.take(count).map(describe).collect()
        })
        .await
    }
}
