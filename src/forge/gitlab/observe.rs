//! Implements [`Observe`] for GitLab.

use async_trait::async_trait;
use jiff::Timestamp;

use super::adapter::GitLabAdapter;
use super::connect::GitLab;
use super::topic::{Topic, iid};
use crate::domain::facts::{
    Abilities, Access, Conversation, ForgeKind, Issue, Labelling, Listing, Move, PostedStatus,
    Pull, QueueEntry, Repository, StatusSlot, Suggestions, Thread,
};
use crate::domain::fault::Result;
use crate::domain::ids::{AccountId, Branch, Login, Number, Subject};
use crate::domain::merge::{Check, Mergeable};
use crate::domain::people::{Group, Push};
use crate::forge::Adapter as _;
use crate::forge::{Observe, Which};

#[async_trait]
impl Observe for GitLab {
    fn abilities(&self) -> Abilities {
        Abilities {
            kind: ForgeKind::GitLab,
            hosted: true,
            sigil: '!',
            pull_refs: "refs/merge-requests/",
            // GitLab's limit is a million. The rest is room for escapes and a fallback note's
            // heading.
            body_chars: 600_000,
            pipeline_statuses: true,
            reviews_keep_their_commit: false,
            suggestions: Suggestions::Offset,
        }
    }

    fn codeowners_paths(&self) -> Vec<&'static str> {
        GitLabAdapter.codeowners_paths().to_vec()
    }

    fn repository(&self) -> &Repository {
        &self.repository
    }

    fn now(&self) -> Timestamp {
        self.api.rest.now()
    }

    async fn pull(&self, subject: &Subject) -> Result<Pull> {
        self.merge_request(iid(subject)?).await
    }

    async fn open_pulls(&self) -> Result<Vec<Listing>> {
        self.open_merge_requests().await
    }

    async fn merged_pulls(&self, count: usize) -> Result<Vec<Subject>> {
        self.merged_merge_requests(count).await
    }

    async fn conversation(&self, subject: &Subject) -> Result<Conversation> {
        let topic = Topic::of(subject)?;
        let notes = self.notes(topic).await?;
        let reviews = match topic {
            Topic::MergeRequest(iid) => self.reviews(iid, &notes.system).await?,
            Topic::Issue(_) => Vec::new(),
        };
        Ok(Conversation { comments: notes.comments, reviews, threads: Some(notes.threads) })
    }

    async fn moves(&self, pull: &Pull) -> Result<Vec<Move>> {
        self.read_moves(iid(&pull.subject)?).await
    }

    async fn threads(&self, subject: &Subject) -> Result<Vec<Thread>> {
        Ok(self.notes(Topic::MergeRequest(iid(subject)?)).await?.threads)
    }

    async fn statuses(&self, slot: &StatusSlot) -> Result<Vec<PostedStatus>> {
        self.posted(slot).await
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
        self.read_checks(slot).await
    }

    async fn mergeable(&self, pull: &Pull) -> Result<Mergeable> {
        self.read_mergeable(pull).await
    }

    /// A merge train needs no entries: its pipeline becomes the merge request's head pipeline, and
    /// gets the status as any other does.
    async fn queue(&self) -> Result<Vec<QueueEntry>> {
        Ok(Vec::new())
    }
}
