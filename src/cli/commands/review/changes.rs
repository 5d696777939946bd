//! Puts what `review` is to read into a scratch repository, each change as a pull request.

use std::path::PathBuf;
use std::sync::Arc;

use super::args::Args;
use crate::cli::context::Context;
use crate::cli::locate::{Location, Project, given_repo};
use crate::domain::facts::{Pull, PullState, Repository, StatusSlot};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::history::Commit;
use crate::domain::ids::{Branch, Oid, Subject};
use crate::engine::Bases;
use crate::forge::{Observe, local};
use crate::git::{Depth, Refs, Remote, Repo, Uncommitted, tip_of};
use crate::render;

pub struct Changes {
    pub repo: Repo,
    pub repository: Repository,
    pub pulls: Vec<Pull>,
    /// The forge that linked issues are on.
    pub upstream: Arc<dyn Observe>,
    pub bases: Arc<dyn Bases>,
}

pub async fn gather(context: &Context, args: &Args) -> Result<Changes> {
    let is_worktree = args.target.is_none() && args.last.is_none();
    let project = if is_worktree {
        Project::local(context, &checkout(context)?, &[]).await?
    } else {
        Project::open(context, args.target.as_slice(), None).await?
    };
    let mut changes = Changes::none(&project).await?;
    let last = args.last.map(|count| usize::from(count.get()));
    match &project.remote {
        Some(remote) => changes.hosted(&project, remote, last).await?,
        None => {
            let refs = project.code.refs().await?;
            let trusted = changes.copy_default_branch(&refs).await?;
            match (project.subjects.first(), last) {
                (Some(branch), _) => {
                    changes.add(project.forge.pull(branch).await?, &trusted).await?
                }
                (None, Some(count)) => changes.commits(&trusted, count).await?,
                (None, None) => changes.worktree(&project.code, args).await?,
            }
        }
    }
    Ok(changes)
}

/// The path of the working tree. A URL in RALLYGATE_REPO is ignored here, as it is meant for the
/// other commands.
fn checkout(context: &Context) -> Result<PathBuf> {
    match given_repo(context)? {
        Some(Location::Path(path)) => Ok(path),
        Some(Location::Url(_)) if context.repo_flag().is_some() => Err(Fault::new(
            Code::InvalidInput,
            "a URL has no working tree",
            "name a pull request, or give a path in --repo",
        )),
        _ => Ok(".".into()),
    }
}

impl Changes {
    async fn none(project: &Project) -> Result<Self> {
        let repo = if project.remote.is_some() {
            project.code.clone()
        } else {
            project.code.borrow().await?
        };
        let repository = project.forge.repository().clone();
        Ok(Self {
            repo,
            repository,
            pulls: Vec::new(),
            upstream: project.forge.clone(),
            bases: project.bases.clone(),
        })
    }

    /// No change yet, but the whole history of the default branch. Also gives that branch's tip.
    pub async fn with_history(context: &Context) -> Result<(Self, Oid)> {
        // A checkout has the history, so its forge is needed only if it is named.
        let project = match given_repo(context)? {
            Some(Location::Url(_)) => Project::open(context, &[], None).await?,
            _ => Project::local(context, &checkout(context)?, &[]).await?,
        };
        let changes = Self::none(&project).await?;
        let wanted = vec![format!("refs/heads/{}", changes.repository.default_branch)];
        let refs = match &project.remote {
            Some(remote) => changes.repo.fetch(remote, wanted, Depth::Full).await?,
            None => project.code.refs().await?,
        };
        let tip = changes.copy_default_branch(&refs).await?;
        Ok((changes, tip))
    }

    /// Copies the default branch, which the policy and the guidance come from.
    async fn copy_default_branch(&self, refs: &Refs) -> Result<Oid> {
        let branch = &self.repository.default_branch;
        let tip = tip_of(refs, branch).ok_or_else(|| {
            Fault::new(
                Code::NotFound,
                format!("the repository has no branch `{branch}`"),
                "push the default branch first",
            )
        })?;
        self.repo.move_ref(&format!("refs/heads/{branch}"), None, tip).await?;
        Ok(tip.clone())
    }

    /// Adds a pull request, as open and ready, against a branch of its own at `base`.
    async fn add(&mut self, pull: Pull, base: &Oid) -> Result<()> {
        let target = Branch::new(format!("rallygate/base-{}", self.pulls.len()));
        self.repo.move_ref(&format!("refs/heads/{target}"), None, base).await?;
        let subject = Subject::Branch(Branch::new(render::subject_name(
            &self.upstream.abilities(),
            &pull.subject,
        )));
        let slot = StatusSlot::Commit(pull.head.clone());
        self.pulls.push(Pull {
            subject,
            target,
            slot,
            state: PullState::Open,
            draft: false,
            ..pull
        });
        Ok(())
    }

    fn pull_of(&self, name: &str, head: &Oid, commits: &[Commit]) -> Pull {
        local::pull_of_branch(&self.repository, Branch::new(name), head, commits)
    }

    async fn worktree(&mut self, checkout: &Repo, args: &Args) -> Result<()> {
        if checkout.worktree().await?.bare {
            return Err(Fault::new(
                Code::InvalidInput,
                "a bare repository has no working tree",
                "name a branch",
            ));
        }
        let (uncommitted, name) = if args.staged {
            (Uncommitted::Staged, "index")
        } else {
            (Uncommitted::All, "working tree")
        };
        let committed = checkout.resolve("HEAD").await?;
        let base = checkout.resolve(args.base.as_deref().unwrap_or("HEAD")).await?;
        let commits = checkout.history(&committed, Some(&base), local::MAX_MESSAGES).await?;
        match checkout.snapshot(&self.repo, uncommitted).await? {
            None if commits.is_empty() => Ok(()),
            head => self.add(self.pull_of(name, &head.unwrap_or(committed), &commits), &base).await,
        }
    }

    /// Adds `tip` and the commits before it, each against its first parent.
    pub async fn commits(&mut self, tip: &Oid, count: usize) -> Result<()> {
        for commit in self.repo.history(tip, None, count).await? {
            let Some(parent) = commit.first_parent.clone() else {
                tracing::warn!(
                    "{} is left out: it has no parent to compare it with",
                    commit.id.short()
                );
                continue;
            };
            let id = commit.id.clone();
            self.add(self.pull_of(&format!("{id:.12}"), &id, &[commit]), &parent).await?;
        }
        Ok(())
    }

    async fn hosted(
        &mut self,
        project: &Project,
        remote: &Remote,
        last: Option<usize>,
    ) -> Result<()> {
        let subjects = match last {
            Some(count) => project.forge.merged_pulls(count).await?,
            None => project.subjects.clone(),
        };
        let (mut pulls, mut wanted) =
            (Vec::new(), vec![format!("refs/heads/{}", self.repository.default_branch)]);
        for subject in &subjects {
            let pull = project.forge.pull(subject).await?;
            if let Subject::Pull(number) = subject {
                wanted.push(format!("{}{number}/head", project.forge.abilities().pull_refs));
            }
            wanted.push(format!("refs/heads/{}", pull.target));
            pulls.push(pull);
        }
        wanted.sort();
        wanted.dedup();
        let refs = match last {
            None if pulls.iter().all(|pull| pull.merged_from.is_none()) => {
                self.repo.fetch_code(remote, wanted, Depth::RECENT).await?
            }
            _ => self.repo.fetch(remote, wanted, Depth::Full).await?,
        };
        self.copy_default_branch(&refs).await?;
        for pull in pulls {
            let name = project.name(&pull.subject);
            let base = pull.merged_from.as_ref().or(tip_of(&refs, &pull.target)).cloned();
            let has_commits = match &base {
                Some(base) => {
                    self.repo.has_commit(base).await? && self.repo.has_commit(&pull.head).await?
                }
                None => false,
            };
            match base {
                Some(base) if has_commits => {
                    // Fetches the history down to the merge base now, since the review has no
                    // remote to fetch from.
                    self.repo.merge_base(Some(remote), &base, &pull.head).await?;
                    self.add(pull, &base).await?;
                }
                _ if last.is_some() => {
                    tracing::warn!("{name} is left out: the forge no longer has its commits")
                }
                _ => {
                    let message = format!("the forge does not have the commits of {name}");
                    return Err(Fault::new(
                        Code::NotFound,
                        message,
                        "if it was just pushed, run again",
                    ));
                }
            }
        }
        Ok(())
    }
}
