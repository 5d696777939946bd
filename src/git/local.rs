//! What only a user's own repository has: branches, settings and a working tree.

use std::path::PathBuf;

use git2::ErrorCode;
use jiff::Timestamp;

use super::error::absent_is_none;
use super::oid::{from_git2, to_git2};
use super::refs::{RefUpdate, Refs};
use super::repo::Repo;
use crate::domain::fault::{Code, Fault, Result};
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
        self.with(|repo| {
            let config = repo.config()?;
            let setting = |name| absent_is_none(config.get_string(name));
            let pointer = |name, prefix| -> Result<_, git2::Error> {
                let reference = absent_is_none(repo.find_reference(name))?;
                let target = reference.as_ref().and_then(git2::Reference::symbolic_target_bytes);
                let target = String::from_utf8_lossy(target.unwrap_or_default());
                Ok(target.strip_prefix(prefix).map(Branch::new))
            };
            Ok(Worktree {
                root: repo.workdir().unwrap_or(repo.path()).to_owned(),
                bare: repo.is_bare(),
                branch: pointer("HEAD", "refs/heads/")?,
                origin: setting("remote.origin.url")?,
                origin_default: pointer("refs/remotes/origin/HEAD", "refs/remotes/origin/")?,
                usual_default: setting("init.defaultBranch")?.map(Branch::new),
                user: setting("user.name")?,
                email: setting("user.email")?,
            })
        })
        .await
    }

    pub async fn refs(&self) -> Result<Refs> {
        self.with(|repo| {
            let mut refs = Refs::new();
            for reference in repo.references()? {
                let reference = reference?;
                if let (Ok(name), Some(tip)) = (reference.name(), reference.target()) {
                    refs.insert(name.to_owned(), from_git2(tip));
                }
            }
            Ok(refs)
        })
        .await
    }

    /// Moves `reference` to `commit`, but only if it is at `expected`.
    pub async fn move_ref(
        &self,
        reference: &str,
        expected: Option<&Oid>,
        commit: &Oid,
    ) -> Result<RefUpdate> {
        let (expected, commit) = (expected.map(to_git2).transpose()?, to_git2(commit)?);
        let reference = reference.to_owned();
        self.with(move |repo| {
            // The zero id matches only a reference that does not exist, checked under its lock.
            let expected = expected.unwrap_or(git2::Oid::ZERO_SHA1);
            let raced =
                [ErrorCode::Modified, ErrorCode::Locked, ErrorCode::Exists, ErrorCode::NotFound];
            match repo.reference_matching(&reference, commit, true, expected, "rallygate") {
                Ok(_) => Ok(RefUpdate::Done),
                Err(error) if raced.contains(&error.code()) => Ok(RefUpdate::Moved),
                Err(error) => {
                    let message = format!("cannot write `{reference}`: {}", error.message());
                    let hint =
                        "make the repository writable, and rename any branch called `rallygate`";
                    Err(Fault::new(Code::Unauthorized, message, hint).into())
                }
            }
        })
        .await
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
