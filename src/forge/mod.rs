//! The forges, behind small traits cut by authority. Adapters translate and never decide.

pub mod gitea;
pub mod github;
pub mod gitlab;
pub mod local;
mod rest;
mod spelling;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use secrecy::SecretString;
use tokio::time::Instant;
use url::Url;

use crate::domain::audit::{Answer, Right};
use crate::domain::facts::{
    Abilities, Access, Conversation, Issue, Labelling, Listing, NewThread, PostedStatus, Pull,
    QueueEntry, Repository, Slot, Status, Thread,
};
use crate::domain::fault::Result;
use crate::domain::ids::{Branch, CommentId, Context, Login, Number, Oid, Subject};
use crate::domain::merge::{Check, MergeResult, Mergeable, Method, NewPull};
use crate::domain::people::Group;
use crate::git::Remote;

/// Reads. Every list is read to its end, or the call fails.
#[async_trait]
pub trait Observe: Send + Sync {
    fn abilities(&self) -> Abilities;

    /// As it was when we connected.
    fn repository(&self) -> &Repository;

    /// The forge's clock, so that runners with skewed clocks agree about leases.
    fn now(&self) -> Timestamp;

    /// Fails with `NotFound` for a number that is no pull request.
    async fn pull(&self, subject: &Subject) -> Result<Pull>;

    async fn open_pulls(&self) -> Result<Vec<Listing>>;

    /// At most `count` merged pull requests, the newest first.
    async fn merged_pulls(&self, count: usize) -> Result<Vec<Subject>>;

    /// Of a pull request or an issue, which has no reviews.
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

    /// When the pull request got another target, or a head that a review's `commit` would not give
    /// away: at least the last two times, in any order.
    async fn moves(&self, subject: &Subject) -> Result<Vec<Timestamp>>;

    /// The public threads, and any note that stands in for a refused one.
    async fn threads(&self, subject: &Subject) -> Result<Vec<Thread>>;

    /// The status that counts for each context whose first word is `rallygate`.
    async fn statuses(&self, slot: &Slot) -> Result<Vec<PostedStatus>>;

    async fn access(&self, user: &Login) -> Result<Access>;

    /// Fails with `NotFound` or `Unauthorized` for a group that is missing or closed to our token.
    async fn members(&self, group: &Group) -> Result<Vec<Login>>;

    /// `None` for an issue that is missing, confidential or closed to our token, and for a number
    /// that is a pull request's.
    async fn issue(&self, number: Number) -> Result<Option<Issue>>;

    /// The issues with this label, without confidential ones, the oldest first. A label that does
    /// not exist, or a repository without issues, has none.
    async fn issues(&self, label: &str, which: Which) -> Result<Vec<Issue>>;

    async fn labelling(&self, issue: Number, label: &str) -> Result<Option<Labelling>>;

    /// The newest pull request from this branch of the repository itself, open or not.
    async fn pull_from(&self, branch: &Branch) -> Result<Option<Number>>;

    /// Every job and status but ours, whose name or workflow has `rallygate` as its first word.
    async fn checks(&self, slot: &Slot) -> Result<Vec<Check>>;

    async fn mergeable(&self, pull: &Pull) -> Result<Mergeable>;

    /// The commits that merge queues are testing now.
    async fn queue(&self) -> Result<Vec<QueueEntry>>;
}

/// An open pull request, with what was said on it.
pub struct Discussed {
    pub pull: Pull,
    pub conversation: Conversation,
    /// The answer of [`Observe::moves`], where it comes in the same reply.
    pub moves: Option<Vec<Timestamp>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Which {
    Open,
    All,
}

/// Reads how the repository is set up.
#[async_trait]
pub trait Audit: Send + Sync {
    /// What the token needs, beyond what it takes to start a push.
    async fn rights(&self) -> Result<Vec<Right>>;

    /// Whether the branch's own rules let us push to it.
    async fn admits_pushes(&self, branch: &Branch) -> Result<Answer>;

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

    /// Adds our reaction, unless it is there. Fails with `NotFound` for a comment that was deleted.
    async fn react(&self, subject: &Subject, id: CommentId) -> Result<()>;
}

#[async_trait]
pub trait Statuses: Send + Sync {
    async fn set(&self, slot: &Slot, status: &Status) -> Result<()>;
}

#[async_trait]
pub trait Threads: Send + Sync {
    /// Opens the threads on the pull request's head, in one batch where the forge has batches.
    /// A refused anchor loses no other thread. `base` is the merge base.
    async fn open(&self, pull: &Pull, base: &Oid, threads: &[NewThread]) -> Result<()>;

    /// Rewrites one of our notes in a thread.
    async fn edit_note(&self, subject: &Subject, id: CommentId, body: &str) -> Result<()>;

    /// Does nothing on a server that has no API for it.
    async fn set_resolved(&self, subject: &Subject, thread: &Thread, resolved: bool) -> Result<()>;

    /// Adds a note to the thread, and leaves it resolved or not as it was.
    async fn reply(&self, pull: &Pull, thread: &Thread, body: &str) -> Result<CommentId>;

    /// Like [`Comments::react`], for a note in a thread.
    async fn react_to_note(&self, subject: &Subject, id: CommentId) -> Result<()>;
}

#[async_trait]
pub trait Pulls: Send + Sync {
    /// Opens it as a draft. Fails with `Conflict` if the branch has an open one.
    async fn propose(&self, pull: &NewPull) -> Result<Number>;

    async fn mark_ready(&self, pull: &Pull) -> Result<()>;

    /// Asks someone for a review, or for another, in the forge's own way.
    async fn ask_again(&self, pull: &Pull, reviewer: &Login) -> Result<()>;
}

#[async_trait]
pub trait Merges: Send + Sync {
    /// Merges just `pull.head`, through the queue where there is one, and bypasses no rule.
    async fn merge(&self, pull: &Pull, method: Method) -> Result<MergeResult>;
}

#[async_trait]
pub trait Issues: Send + Sync {
    /// Makes the label first, if the repository lacks it.
    async fn file(&self, title: &str, body: &str, label: &str) -> Result<Issue>;

    async fn close(&self, issue: Number) -> Result<()>;
}

/// The authority to write on a hosted forge.
#[derive(Clone)]
pub struct Writer {
    pub comments: Arc<dyn Comments>,
    pub statuses: Arc<dyn Statuses>,
    pub threads: Arc<dyn Threads>,
    pub pulls: Arc<dyn Pulls>,
    pub issues: Arc<dyn Issues>,
}

/// A hosted forge, connected.
pub struct Hosted {
    pub observe: Arc<dyn Observe>,
    pub audit: Arc<dyn Audit>,
    pub writer: Writer,
    pub merges: Arc<dyn Merges>,
    pub remote: Remote,
}

impl Hosted {
    fn new<F>(forge: F, remote: Remote) -> Self
    where
        F: Observe + Audit + Comments + Statuses + Threads + Pulls + Merges + Issues + 'static,
    {
        let forge = Arc::new(forge);
        let writer = Writer {
            comments: forge.clone(),
            statuses: forge.clone(),
            threads: forge.clone(),
            pulls: forge.clone(),
            issues: forge.clone(),
        };
        Self { audit: forge.clone(), merges: forge.clone(), observe: forge, writer, remote }
    }
}

/// How to reach one repository on a hosted forge.
#[derive(Clone, Debug)]
pub struct Connection {
    /// The web root, with any path prefix. Git is at `<server>/<path>.git`.
    pub server: Url,
    /// `owner/repo`, or a GitLab project's path at any depth.
    pub path: String,
    /// The REST root, where the CI system names one.
    pub api: Option<Url>,
    /// GitHub's GraphQL endpoint, where the CI system names one.
    pub graphql: Option<Url>,
    /// GitLab's numeric project id, where the CI system names one.
    pub project_id: Option<u64>,
    pub credential: Credential,
    /// Whom the token acts as, for tokens that cannot ask.
    pub login: Option<Login>,
    /// A rate limit is waited out only if it ends before this.
    pub deadline: Instant,
}

#[derive(Clone, Debug)]
pub enum Credential {
    Token(SecretString),
    /// A GitHub App's id and PEM private key.
    App {
        id: String,
        key: SecretString,
    },
}

/// The longest that one request to a forge may take.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
