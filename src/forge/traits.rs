//! What every forge can be asked, as small traits: one to read, and one for each kind of write.
//! Code that is given only [`Observe`] cannot write.

use async_trait::async_trait;
use jiff::Timestamp;

use super::ci_files::{CiReport, CiSetup};
use crate::domain::commits::PushRules;
use crate::domain::doctor::{Answer, Right};
use crate::domain::facts::{
    Abilities, Access, Conversation, Issue, Labelling, Listing, Move, NewThread, PostedStatus,
    Pull, QueueEntry, Repository, Status, StatusSlot, Thread,
};
use crate::domain::fault::Result;
use crate::domain::history::MergedPull;
use crate::domain::ids::{AccountId, Branch, CommentId, Context, Login, Number, Oid, Subject};
use crate::domain::merge::{Check, MergeResult, Mergeable, Method, NewPull};
use crate::domain::people::{Group, Push};

/// The most issues that [`Observe::recent_issues`] gives.
pub const RECENT_ISSUES: usize = 100;

/// Reads from a forge. Every list is read to its end, or the call fails.
#[async_trait]
pub trait Observe: Send + Sync {
    fn abilities(&self) -> Abilities;

    /// Where the forge looks for CODEOWNERS. The first of these that exists is the only one read.
    fn codeowners_paths(&self) -> Vec<&'static str>;

    /// The repository, as it was when we connected.
    fn repository(&self) -> &Repository;

    /// The forge's clock, so that runners with skewed clocks agree about leases.
    fn now(&self) -> Timestamp;

    /// Fails with `NotFound` for a number that is no pull request.
    async fn pull(&self, subject: &Subject) -> Result<Pull>;

    async fn open_pulls(&self) -> Result<Vec<Listing>>;

    /// At most `count` merged pull requests, the newest first.
    async fn merged_pulls(&self, count: usize) -> Result<Vec<Subject>>;

    /// The comments and reviews of a pull request, or the comments of an issue.
    async fn conversation(&self, subject: &Subject) -> Result<Conversation>;

    /// Every open pull request with its conversation, in as few requests as the forge allows.
    async fn open_conversations(&self) -> Result<Vec<Discussed>> {
        let mut all = Vec::new();
        for Listing { subject, .. } in self.open_pulls().await? {
            let (pull, conversation) =
                tokio::try_join!(self.pull(&subject), self.conversation(&subject))?;
            all.push(Discussed { pull, conversation, moves: None });
        }
        Ok(all)
    }

    /// The pull request's retargets and force-pushes, and its other pushes where the forge dates
    /// them. Gives at least the last twenty, in any order.
    async fn moves(&self, pull: &Pull) -> Result<Vec<Move>>;

    /// The threads that everyone can see, and the notes that we posted in place of refused threads.
    async fn threads(&self, subject: &Subject) -> Result<Vec<Thread>>;

    /// The newest status of each context whose first word is `rallygate`.
    async fn statuses(&self, slot: &StatusSlot) -> Result<Vec<PostedStatus>>;

    /// What the user may do in the repository.
    async fn access(&self, user: &Login) -> Result<Access>;

    /// The present login of an account. `None` only if the account is gone or has no write access.
    async fn account(&self, id: AccountId) -> Result<Option<Login>>;

    /// The pushes that led to the pull request's head, oldest first, with an entry by nobody for each
    /// gap in the forge's record. The newest may not be there yet.
    async fn pushes(&self, pull: &Pull) -> Result<Vec<Push>>;

    /// The users in a group. Fails with `NotFound` or `Unauthorized` if it is missing or our token
    /// may not read it.
    async fn members(&self, group: &Group) -> Result<Vec<Login>>;

    /// `None` for an issue that is missing, confidential or closed to our token, and for a number
    /// that is a pull request's.
    async fn issue(&self, number: Number) -> Result<Option<Issue>>;

    /// The issues with this label, without confidential ones, the oldest first. A label that does
    /// not exist, or a repository without issues, has none.
    async fn issues(&self, label: &str, which: Which) -> Result<Vec<Issue>>;

    /// Up to [`RECENT_ISSUES`] open issues that were updated since then, without confidential ones.
    async fn recent_issues(&self, since: Timestamp) -> Result<Vec<Issue>>;

    /// Who last put this label on the issue, and when.
    async fn labelling(&self, issue: Number, label: &str) -> Result<Option<Labelling>>;

    /// The newest pull request from this branch of the repository itself, open or not.
    async fn pull_from(&self, branch: &Branch) -> Result<Option<Number>>;

    /// Every CI job and status except ours. One is ours if its name, or that of its workflow, has
    /// `rallygate` as its first word.
    async fn checks(&self, slot: &StatusSlot) -> Result<Vec<Check>>;

    async fn mergeable(&self, pull: &Pull) -> Result<Mergeable>;

    /// The commits that merge queues are testing now.
    async fn queue(&self) -> Result<Vec<QueueEntry>>;
}

/// An open pull request with its comments and reviews.
pub struct Discussed {
    pub pull: Pull,
    pub conversation: Conversation,
    /// The answer of [`Observe::moves`], where it comes in the same reply.
    pub moves: Option<Vec<Move>>,
}

/// Which issues to list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Which {
    Open,
    All,
}

/// Reads what has been merged, for an audit.
#[async_trait]
pub trait History: Send + Sync {
    /// At least the pull requests that were merged since then, into any branch and in any order.
    async fn merged_since(&self, since: Timestamp) -> Result<Vec<MergedPull>>;
}

/// Reads how the repository is set up, for `doctor`.
#[async_trait]
pub trait Inspect: Send + Sync {
    /// The permissions that the token needs besides push access, and whether it has each.
    async fn rights(&self) -> Result<Vec<Right>>;

    /// Whether the branch's own rules let us push to it.
    async fn admits_pushes(&self, branch: &Branch) -> Result<Answer>;

    /// The rules for the commits that we push to the branch, without those that we may bypass.
    async fn push_rules(&self, branch: &Branch) -> Result<PushRules>;

    /// Finds the CI files that run rallygate, and what is amiss in them.
    async fn examine_ci(&self, setup: &CiSetup<'_>) -> Result<CiReport>;

    /// Whether a merge into the branch needs our status to be a success.
    async fn requires(&self, branch: &Branch, context: &Context) -> Result<Answer>;
}

/// Top-level comments on a pull request or an issue. No post is sent twice, unless the forge said
/// that it refused the first.
#[async_trait]
pub trait Comments: Send + Sync {
    async fn post(&self, subject: &Subject, body: &str) -> Result<CommentId>;

    /// Fails with `NotFound` for a comment that was deleted.
    async fn edit(&self, subject: &Subject, id: CommentId, body: &str) -> Result<()>;

    /// Fails with `NotFound` for a comment that is deleted already.
    async fn delete(&self, subject: &Subject, id: CommentId) -> Result<()>;

    /// Adds our reaction, unless it is there. Fails with `NotFound` for a comment that was deleted.
    async fn react(&self, subject: &Subject, id: CommentId) -> Result<()>;
}

#[async_trait]
pub trait Statuses: Send + Sync {
    async fn set(&self, slot: &StatusSlot, status: &Status) -> Result<()>;
}

#[async_trait]
pub trait Threads: Send + Sync {
    /// Opens the threads on the pull request's head, in one batch where the forge has batches.
    /// A refused anchor loses no other thread. `base` is the merge base.
    async fn open(&self, pull: &Pull, base: &Oid, threads: &[NewThread]) -> Result<()>;

    /// Edits one of our notes in a thread.
    async fn edit_note(&self, subject: &Subject, id: CommentId, body: &str) -> Result<()>;

    /// Resolves or reopens a thread. Does nothing on a server that has no API for it.
    async fn set_resolved(&self, subject: &Subject, thread: &Thread, resolved: bool) -> Result<()>;

    /// Adds a note to the thread, and leaves it resolved or not as it was.
    async fn reply(&self, pull: &Pull, thread: &Thread, body: &str) -> Result<CommentId>;

    /// Like [`Comments::react`], for a note in a thread.
    async fn react_to_note(&self, subject: &Subject, id: CommentId) -> Result<()>;
}

#[async_trait]
pub trait Pulls: Send + Sync {
    /// Opens a pull request as a draft. Fails with `Conflict` if the branch has an open one.
    async fn propose(&self, pull: &NewPull) -> Result<Number>;

    async fn mark_ready(&self, pull: &Pull) -> Result<()>;

    /// Asks someone for a review, or for another, in the forge's own way.
    async fn ask_again(&self, pull: &Pull, reviewer: &Login) -> Result<()>;
}

#[async_trait]
pub trait Merges: Send + Sync {
    /// Merges exactly `pull.head`, through the merge queue if there is one. Never bypasses a branch
    /// rule.
    async fn merge(&self, pull: &Pull, method: Method) -> Result<MergeResult>;
}

#[async_trait]
pub trait Issues: Send + Sync {
    /// Opens an issue with this label. Creates the label first if the repository lacks it.
    async fn file(&self, title: &str, body: &str, label: &str) -> Result<Issue>;

    async fn close(&self, issue: Number) -> Result<()>;
}
