//! The local forge: a repository on this disk, where a pull request is a branch.
//!
//! It has no comments or statuses. The journal alone records what was reviewed.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;

use super::{ADAPTERS, Merges, Observe, Which};
use crate::domain::commits::Author;
use crate::domain::facts::{
    Abilities, Access, Conversation, ForgeKind, Issue, Labelling, Listing, Move, PostedStatus,
    Pull, PullState, QueueEntry, Repository, StatusSlot, Suggestions, Thread,
};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::history::Commit;
use crate::domain::ids::{AccountId, Branch, Login, Number, Oid, Subject};
use crate::domain::list::distinct;
use crate::domain::merge::{Check, MergeResult, Mergeable, Method};
use crate::domain::people::{Group, Push};
use crate::git::{RefUpdate, Refs, Repo, Worktree, tip_of};

/// The most commit messages that make up a branch's description.
pub const MAX_MESSAGES: usize = 50;

pub struct Local {
    repo: Repo,
    repository: Repository,
    /// Pull requests that `review` has prepared, which have no branch of their own.
    prepared: Vec<Pull>,
    /// The forge on which their linked issues are.
    upstream: Option<Arc<dyn Observe>>,
}

impl Local {
    /// Finds the default branch. We act as `me`, or else as git's `user.name`.
    pub async fn open(repo: Repo, worktree: &Worktree, me: Option<Login>) -> Result<Self> {
        let refs = repo.refs().await?;
        let head = worktree.branch.clone();
        // In a bare repository, HEAD names the default branch.
        let bare_head = if worktree.bare { head.clone() } else { None };
        let candidates = bare_head
            .into_iter()
            .chain(worktree.origin_default.clone())
            .chain(["main", "master", "trunk"].map(Branch::new))
            .chain(worktree.usual_default.clone());
        let mut branches = refs.keys().filter_map(|name| name.strip_prefix("refs/heads/"));
        let is_only_branch = branches.all(|name| {
            is_bot_branch(name) || head.as_ref().is_some_and(|head| head.as_ref() == name)
        });
        let default_branch = (candidates.chain(if is_only_branch { head } else { None }))
            .find(|branch| tip_of(&refs, branch).is_some())
            .ok_or_else(|| {
                Fault::new(
                    Code::InvalidInput,
                    format!("{} has no default branch with a commit", worktree.root.display()),
                    "commit to `main`, or name the branch with `git config init.defaultBranch NAME`",
                )
            })?;
        repo.follow_origin(&default_branch);
        let name = worktree.root.file_name().unwrap_or_default().to_string_lossy();
        let me = me.unwrap_or_else(|| Login::new(worktree.user.as_deref().unwrap_or("local")));
        let repository =
            Repository { name: name.into_owned(), default_branch, me, author: Author::default() };
        Ok(Self { repo, repository, prepared: Vec::new(), upstream: None })
    }

    /// A forge that has only these pull requests, with their commits in `repo`.
    pub fn with_pulls(
        repo: Repo,
        repository: Repository,
        prepared: Vec<Pull>,
        upstream: Arc<dyn Observe>,
    ) -> Self {
        Self { repo, repository, prepared, upstream: Some(upstream) }
    }

    async fn branch(&self, refs: &Refs, branch: &Branch) -> Result<Pull> {
        let target = self.repository.default_branch.clone();
        let head = if is_bot_branch(branch.as_ref()) { None } else { tip_of(refs, branch) };
        let head = head.ok_or_else(|| {
            let message = format!("{} has no branch `{branch}`", self.repository.name);
            Fault::new(Code::NotFound, message, "`git branch` lists those that it has")
        })?;
        if *branch == target {
            return Err(Fault::new(
                Code::InvalidInput,
                format!("`{branch}` is the default branch, so it has nothing to merge"),
                "switch to your change's branch or name it; `rallygate review` reads uncommitted work",
            ));
        }
        let commits = self.repo.history(head, tip_of(refs, &target), MAX_MESSAGES).await?;
        Ok(pull_of_branch(&self.repository, branch.clone(), head, &commits))
    }
}

/// Describes a branch as a pull request. `commits` are those that the default branch lacks, newest
/// first. With none, the branch counts as merged.
pub fn pull_of_branch(
    repository: &Repository,
    branch: Branch,
    head: &Oid,
    commits: &[Commit],
) -> Pull {
    let messages: Vec<&str> = commits.iter().rev().map(|commit| commit.message.as_str()).collect();
    Pull {
        subject: Subject::Branch(branch.clone()),
        branch: Some(branch),
        reviewers: Vec::new(),
        url: None,
        title: messages.first().and_then(|first| first.lines().next()).unwrap_or_default().into(),
        description: messages.join("\n\n"),
        author: commits.last().map_or(repository.me.clone(), |first| Login::new(&first.author)),
        state: if commits.is_empty() { PullState::Merged } else { PullState::Open },
        draft: false,
        head: head.clone(),
        target: repository.default_branch.clone(),
        merged_from: None,
        merged_at: None,
        updated_at: commits.first().map(|last| last.at).unwrap_or_default(),
        slot: StatusSlot::Commit(head.clone()),
    }
}

fn is_bot_branch(branch: &str) -> bool {
    branch.starts_with("rallygate/")
}

#[async_trait]
impl Observe for Local {
    fn abilities(&self) -> Abilities {
        Abilities {
            kind: ForgeKind::Local,
            hosted: false,
            sigil: ':',
            pull_refs: "",
            body_chars: usize::MAX,
            pipeline_statuses: false,
            reviews_keep_their_commit: false,
            suggestions: Suggestions::Unsupported,
        }
    }

    /// A clone may come from any forge, so the paths of all of them count.
    fn codeowners_paths(&self) -> Vec<&'static str> {
        distinct(ADAPTERS.iter().flat_map(|adapter| adapter.codeowners_paths()).copied())
    }

    fn repository(&self) -> &Repository {
        &self.repository
    }

    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    async fn pull(&self, subject: &Subject) -> Result<Pull> {
        if let Some(pull) = self.prepared.iter().find(|pull| pull.subject == *subject) {
            return Ok(pull.clone());
        }
        self.branch(&self.repo.refs().await?, &Branch::new(subject.to_string())).await
    }

    async fn open_pulls(&self) -> Result<Vec<Listing>> {
        let refs = self.repo.refs().await?;
        let mut open = Vec::new();
        for name in refs.keys().filter_map(|name| name.strip_prefix("refs/heads/")) {
            if is_bot_branch(name) || name == self.repository.default_branch.as_ref() {
                continue;
            }
            let Pull { subject, head, target, updated_at, state, .. } =
                self.branch(&refs, &Branch::new(name)).await?;
            open.extend((state == PullState::Open).then_some(Listing {
                subject,
                head,
                target,
                updated_at,
            }));
        }
        Ok(open)
    }

    async fn merged_pulls(&self, _: usize) -> Result<Vec<Subject>> {
        Ok(Vec::new())
    }

    async fn conversation(&self, _: &Subject) -> Result<Conversation> {
        Ok(Conversation::default())
    }

    async fn threads(&self, _: &Subject) -> Result<Vec<Thread>> {
        Ok(Vec::new())
    }

    async fn statuses(&self, _: &StatusSlot) -> Result<Vec<PostedStatus>> {
        Ok(Vec::new())
    }

    /// Whoever can write the repository's folder can do anything with it.
    async fn access(&self, _: &Login) -> Result<Access> {
        Ok(Access::Admin)
    }

    async fn issue(&self, number: Number) -> Result<Option<Issue>> {
        match &self.upstream {
            Some(forge) => forge.issue(number).await,
            None => Ok(None),
        }
    }

    async fn queue(&self) -> Result<Vec<QueueEntry>> {
        Ok(Vec::new())
    }

    async fn moves(&self, _: &Pull) -> Result<Vec<Move>> {
        Ok(Vec::new())
    }

    async fn account(&self, _: AccountId) -> Result<Option<Login>> {
        Ok(None)
    }

    async fn pushes(&self, pull: &Pull) -> Result<Vec<Push>> {
        // Nothing is pushed here, so each commit counts as a push by its author.
        let refs = self.repo.refs().await?;
        let Some(target) = tip_of(&refs, &pull.target) else { return Ok(Vec::new()) };
        let commits = self.repo.history(&pull.head, Some(target), usize::MAX).await?;
        let push =
            |commit: Commit| Push { by: Some(Login::new(commit.author)), head: Some(commit.id) };
        Ok(commits.into_iter().rev().map(push).collect())
    }

    async fn members(&self, _: &Group) -> Result<Vec<Login>> {
        Err(Fault::new(Code::NotFound, "the local forge has no teams", "name the role's `users`"))
    }

    async fn issues(&self, _: &str, _: Which) -> Result<Vec<Issue>> {
        Ok(Vec::new())
    }

    async fn recent_issues(&self, _: Timestamp) -> Result<Vec<Issue>> {
        Ok(Vec::new())
    }

    async fn labelling(&self, _: Number, _: &str) -> Result<Option<Labelling>> {
        Ok(None)
    }

    async fn pull_from(&self, _: &Branch) -> Result<Option<Number>> {
        Ok(None)
    }

    async fn checks(&self, _: &StatusSlot) -> Result<Vec<Check>> {
        Ok(Vec::new())
    }

    /// Only the merge itself finds a conflict.
    async fn mergeable(&self, _: &Pull) -> Result<Mergeable> {
        Ok(Mergeable::Yes)
    }
}

#[async_trait]
impl Merges for Local {
    async fn merge(&self, pull: &Pull, method: Method) -> Result<MergeResult> {
        let refs = self.repo.refs().await?;
        let head = pull.branch.as_ref().and_then(|branch| tip_of(&refs, branch));
        if head != Some(&pull.head) {
            return Ok(MergeResult::Moved);
        }
        let Some(target) = tip_of(&refs, &pull.target) else {
            return Ok(MergeResult::Moved);
        };
        let Some(merged) =
            self.repo.merged(target, &pull.head, method, pull.description.clone()).await?
        else {
            return Ok(MergeResult::Refused(format!("it conflicts with {}", pull.target)));
        };
        Ok(match self.repo.advance(&pull.target, Some(target), &merged).await? {
            RefUpdate::Done => MergeResult::Merged,
            RefUpdate::Moved => MergeResult::Refused(format!("{} moved meanwhile", pull.target)),
            RefUpdate::Rejected(why) => MergeResult::Refused(why),
        })
    }
}
