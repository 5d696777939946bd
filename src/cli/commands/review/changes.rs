//! Puts what `review` is to read into a scratch repository, each change as a pull request.

use std::path::PathBuf;
use std::sync::Arc;

use super::args::Args;
use super::own_work::OwnWork;
use crate::cli::context::Context;
use crate::cli::locate::{Location, Project, given_repo};
use crate::domain::facts::{Pull, PullState, Repository, StatusSlot};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::history::Commit;
use crate::domain::ids::{Branch, Oid, Subject};
use crate::engine::Bases;
use crate::forge::{Observe, local};
use crate::git::{Depth, Refs, Remote, Repo, tip_of};
use crate::render;

pub struct Changes {
    pub repo: Repo,
    pub repository: Repository,
    pub pulls: Vec<Pull>,
    /// The forge that linked issues are on.
    pub upstream: Arc<dyn Observe>,
    pub bases: Arc<dyn Bases>,
}

/// Also gives the user's own work, if that is what is reviewed.
pub async fn gather(context: &Context, args: &Args) -> Result<(Changes, Option<OwnWork>)> {
    let is_checkout = args.committed || (args.target.is_none() && args.last.is_none());
    if !is_checkout && args.base.is_some() {
        let hint = "a pull request has its own; for a branch, add --committed";
        return Err(Fault::new(Code::InvalidInput, "--base does not go with a target", hint));
    }
    let project = if is_checkout {
        Project::local(context, &checkout(context)?, &[]).await?
    } else {
        Project::open(context, args.target.as_slice(), None).await?
    };
    let mut changes = Changes::none(&project).await?;
    let last = args.last.map(|count| usize::from(count.get()));
    if let Some(remote) = &project.remote {
        if args.spec.is_some() || args.dispute.is_some() {
            let message = "--spec and --dispute are for work in a checkout";
            let hint = "edit the pull request's description, or use `rallygate dispute`";
            return Err(Fault::new(Code::InvalidInput, message, hint));
        }
        changes.hosted(&project, remote, last).await?;
        return Ok((changes, None));
    }
    let trusted = changes.copy_default_branch(&project.code.refs().await?).await?;
    if let Some(count) = last {
        changes.commits(&trusted, count).await?;
        return Ok((changes, None));
    }
    let work = OwnWork::read(&project, &changes.repo, &trusted, args).await?;
    if let Some(OwnWork { pull, base, .. }) = &work {
        changes.add(pull.clone(), base).await?;
    }
    Ok((changes, work))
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
            wanted.extend(project.forge.abilities().head_reference(subject));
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
