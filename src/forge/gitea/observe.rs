//! Implements [`Observe`] for Gitea.

use std::ops::ControlFlow;

use async_trait::async_trait;
use jiff::Timestamp;
use tokio::time::Instant;

use super::adapter::GiteaAdapter;
use super::client::{READ_ISSUE, READ_REPOSITORY, append, read};
use super::connect::Gitea;
use super::pulls::to_pull;
use super::subject::{number, number_and_name};
use super::{wire, write};
use crate::domain::facts::{
    Abilities, Access, Comment, Conversation, ForgeKind, Issue, Labelling, Listing, Move,
    PostedStatus, Pull, QueueEntry, Repository, StatusSlot, Suggestions, Thread,
};
use crate::domain::fault::Result;
use crate::domain::ids::{AccountId, Branch, Login, Number, Subject};
use crate::domain::merge::{Check, Mergeable};
use crate::domain::people::{Group, Push};
use crate::forge::Adapter as _;
use crate::forge::spelling::is_ours;
use crate::forge::{Observe, Which, rest};

impl Gitea {
    /// The newest status of each context.
    pub(super) async fn latest_statuses(&self, slot: &StatusSlot) -> Result<Vec<wire::Status>> {
        let commit = write::commit(slot)?;
        let action = format!("read the statuses of {}", commit.short());
        let url = self.client.repo(&format!("commits/{commit}/status"));
        let mut statuses = Vec::new();
        let take = |page: wire::Combined| append(&mut statuses, page.statuses);
        self.client.pages(read(&action, READ_REPOSITORY), url, take).await?;
        Ok(statuses)
    }
}

#[async_trait]
impl Observe for Gitea {
    fn abilities(&self) -> Abilities {
        Abilities {
            kind: ForgeKind::Gitea,
            hosted: true,
            sigil: '#',
            pull_refs: "refs/pull/",
            // Gitea sets no limit of its own, and renders far longer comments slowly.
            body_chars: 65_536,
            pipeline_statuses: false,
            reviews_keep_their_commit: true,
            suggestions: Suggestions::Unsupported,
        }
    }

    fn codeowners_paths(&self) -> Vec<&'static str> {
        GiteaAdapter.codeowners_paths().to_vec()
    }

    fn repository(&self) -> &Repository {
        &self.repository
    }

    fn now(&self) -> Timestamp {
        self.client.rest.now()
    }

    async fn pull(&self, subject: &Subject) -> Result<Pull> {
        self.read_pull(number(subject)?).await
    }

    async fn open_pulls(&self) -> Result<Vec<Listing>> {
        if self.is_empty {
            return Ok(Vec::new());
        }
        let purpose = read("list the open pull requests", READ_REPOSITORY);
        let pulls = self.client.list(purpose, self.pulls_url("state=open&sort=oldest")).await?;
        let mut listings = Vec::new();
        for pull in pulls {
            match to_pull(pull) {
                Ok(Pull { subject, head, target, updated_at, .. }) => {
                    listings.push(Listing { subject, head, target, updated_at });
                }
                Err(fault) => tracing::warn!("{}", fault.with_hint()),
            }
        }
        // A pull request that reopens while we read the pages can make another appear twice.
        listings.sort_by(|a, b| a.subject.cmp(&b.subject));
        listings.dedup_by(|a, b| a.subject == b.subject);
        Ok(listings)
    }

    async fn merged_pulls(&self, count: usize) -> Result<Vec<Subject>> {
        if self.is_empty {
            return Ok(Vec::new());
        }
        let mut merged = Vec::new();
        let take = |page: Vec<wire::Pull>| {
            merged.extend(
                page.iter().filter(|pull| pull.merged).map(|pull| Subject::Pull(pull.number)),
            );
            if merged.len() >= count {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(page.len())
            }
        };
        let purpose = read("list the merged pull requests", READ_REPOSITORY);
        self.client.pages(purpose, self.pulls_url("state=closed&sort=recentclose"), take).await?;
        merged.truncate(count);
        Ok(merged)
    }

    async fn conversation(&self, subject: &Subject) -> Result<Conversation> {
        let (started, (number, name)) = (Instant::now(), number_and_name(subject)?);
        let action = format!("read the comments of {name}");
        let purpose = read(&action, READ_ISSUE);
        // This list ignores paging, and always comes whole.
        let url = self.client.repo(&format!("issues/{number}/comments"));
        let mut comments: Vec<wire::Comment> = self.client.get(purpose, url).await?;
        rest::check_list_size(purpose, comments.len(), 0)?;
        comments.sort_by_key(|comment| comment.id);
        let reviews = match subject {
            Subject::Pull(_) => self.reviews_since(number, started).await?,
            _ => Vec::new(),
        };
        Ok(Conversation {
            threads: None,
            comments: comments.into_iter().map(Comment::from).collect(),
            reviews: reviews.into_iter().filter_map(wire::Review::submitted).collect(),
        })
    }

    async fn moves(&self, pull: &Pull) -> Result<Vec<Move>> {
        self.read_moves(number(&pull.subject)?, &pull.head).await
    }

    async fn threads(&self, subject: &Subject) -> Result<Vec<Thread>> {
        self.read_threads(number(subject)?).await
    }

    async fn statuses(&self, slot: &StatusSlot) -> Result<Vec<PostedStatus>> {
        let mut statuses = self.latest_statuses(slot).await?;
        statuses.retain(|status| is_ours(status.context.as_ref()));
        Ok(statuses.into_iter().map(PostedStatus::from).collect())
    }

    async fn access(&self, user: &Login) -> Result<Access> {
        self.read_access(user).await
    }

    async fn account(&self, id: AccountId) -> Result<Option<Login>> {
        self.read_account(id).await
    }

    async fn pushes(&self, pull: &Pull) -> Result<Vec<Push>> {
        self.read_pushes(pull).await
    }

    async fn members(&self, group: &Group) -> Result<Vec<Login>> {
        self.read_members(group).await
    }

    async fn issue(&self, number: Number) -> Result<Option<Issue>> {
        self.read_issue(number).await
    }

    async fn issues(&self, label: &str, which: Which) -> Result<Vec<Issue>> {
        self.read_issues(label, which).await
    }

    async fn recent_issues(&self, since: Timestamp) -> Result<Vec<Issue>> {
        self.read_recent_issues(since).await
    }

    async fn labelling(&self, issue: Number, label: &str) -> Result<Option<Labelling>> {
        self.read_labelling(issue, label).await
    }

    async fn pull_from(&self, branch: &Branch) -> Result<Option<Number>> {
        self.newest_pull_from(branch).await
    }

    async fn checks(&self, slot: &StatusSlot) -> Result<Vec<Check>> {
        let mut statuses = self.latest_statuses(slot).await?;
        statuses.retain(|status| !is_ours(status.context.as_ref()));
        Ok(statuses.into_iter().map(Check::from).collect())
    }

    async fn mergeable(&self, pull: &Pull) -> Result<Mergeable> {
        self.read_mergeable(pull).await
    }

    /// Gitea has no merge queue.
    async fn queue(&self) -> Result<Vec<QueueEntry>> {
        Ok(Vec::new())
    }
}
