//! Reads the work in a user's checkout that `review` was asked for, and finds its earlier answers.

use super::args::Args;
use crate::cli::locate::Project;
use crate::domain::facts::Pull;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Oid};
use crate::domain::path::RepoPath;
use crate::domain::text;
use crate::forge::local;
use crate::git::{Repo, Uncommitted, Worktree};
use crate::journal::AnswerStore;
use crate::render;

pub struct OwnWork {
    pub pull: Pull,
    /// What it is compared with.
    pub base: Oid,
    /// The files in it that git does not track yet.
    pub untracked: Vec<RepoPath>,
    pub answers: AnswerStore,
}

/// The commits to review, before any uncommitted work is put on top.
struct Commits {
    /// What the user calls them.
    name: String,
    head: Oid,
    base: Oid,
}

impl OwnWork {
    /// `None` if there is no such work. `trusted` is the tip of the default branch.
    pub async fn read(
        project: &Project,
        scratch: &Repo,
        trusted: &Oid,
        args: &Args,
    ) -> Result<Option<Self>> {
        let (checkout, repository) = (&project.code, project.forge.repository());
        let worktree = checkout.worktree().await?;
        let Commits { name, head, base } = commits(project, &worktree, trusted, args).await?;
        let history = checkout.history(&head, Some(&base), local::MAX_MESSAGES).await?;
        let mut pull = local::pull_of_branch(repository, Branch::new(&name), &head, &history);
        let mut untracked = Vec::new();
        if !args.committed && args.target.is_none() {
            if worktree.bare {
                let message = "a bare repository has no working tree";
                return Err(Fault::new(Code::InvalidInput, message, "name a branch"));
            }
            let (wanted, shown) = match args.staged {
                true => (Uncommitted::Staged, "index"),
                false => (Uncommitted::All, "working tree"),
            };
            let work = checkout.snapshot(scratch, wanted).await?;
            for line in render::checkout::untracked(&work.untracked, &work.repositories) {
                tracing::info!("{line}");
            }
            let head = work.commit.unwrap_or(head.clone());
            pull = local::pull_of_branch(repository, Branch::new(shown), &head, &history);
            untracked = work.untracked;
        }
        if pull.head == head && history.is_empty() {
            return Ok(None);
        }

        // All reviews of a branch's whole work follow one another, even across a rebase. Any other
        // part of the history has answers of its own.
        let start = checkout.merge_base(None, &base, &head).await?;
        let is_whole = name != repository.default_branch.as_ref()
            && start == checkout.merge_base(None, trusted, &head).await?;
        let start = start.filter(|_| !is_whole).map(|it| it.to_string()).unwrap_or_default();
        let key = [&name, &start].into_iter().chain(&args.reviewers);
        let spec = args.spec.as_deref().map(str::trim).filter(|it| !it.is_empty());
        let answers = AnswerStore::open(&checkout.common_dir().await?, key, spec, args.fresh);
        if let Some(spec) = answers.spec() {
            (pull.title, pull.description) = (text::gist(spec), spec.into());
        }
        Ok(Some(Self { pull, base, untracked, answers }))
    }
}

async fn commits(
    project: &Project,
    worktree: &Worktree,
    trusted: &Oid,
    args: &Args,
) -> Result<Commits> {
    if let Some(branch) = project.subjects.first() {
        let head = project.forge.pull(branch).await?.head;
        return Ok(Commits { name: branch.to_string(), head, base: trusted.clone() });
    }
    let (checkout, default) = (&project.code, &project.forge.repository().default_branch);
    let tip = args.target.as_deref().map_or("HEAD", str::trim);
    let head = checkout.resolve(tip).await?;
    let base = match args.base.as_deref() {
        Some(name) if name == default.as_ref() => trusted.clone(),
        Some(name) => checkout.resolve(name).await?,
        // A push also sends what only the local default branch has.
        None if args.committed => {
            let fetched = checkout.refs().await?.remove(&format!("refs/remotes/origin/{default}"));
            fetched.unwrap_or(trusted.clone())
        }
        None => head.clone(),
    };
    let name = match (tip, &worktree.branch) {
        ("HEAD", Some(branch)) => branch.as_ref(),
        _ => tip.trim_start_matches("refs/heads/"),
    };
    Ok(Commits { name: name.into(), head, base })
}
