//! The forges, behind small traits cut by authority. Adapters translate and never decide.

pub mod gitea;
pub mod github;
pub mod gitlab;
pub mod local;
mod rest;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use secrecy::SecretString;
use tokio::time::Instant;
use url::Url;

use crate::domain::audit::{Answer, Right};
use crate::domain::facts::{
    Abilities, Access, Comment, Issue, Listing, NewThread, PostedStatus, Pull, QueueEntry,
    Repository, Slot, Status, Thread,
};
use crate::domain::fault::Result;
use crate::domain::ids::{Branch, CommentId, Context, Login, Number, Oid, Subject};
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

    /// The top-level comments that anyone who can see the pull request can see, oldest first.
    async fn comments(&self, subject: &Subject) -> Result<Vec<Comment>>;

    /// The public inline threads, and any note that stands in for a refused one.
    async fn threads(&self, subject: &Subject) -> Result<Vec<Thread>>;

    /// The status that counts for each context whose name starts with `rallygate`.
    async fn statuses(&self, slot: &Slot) -> Result<Vec<PostedStatus>>;

    async fn access(&self, user: &Login) -> Result<Access>;

    /// `None` for an issue that is missing, confidential or closed to our token.
    async fn issue(&self, number: Number) -> Result<Option<Issue>>;

    /// The commits that merge queues are testing now.
    async fn queue(&self) -> Result<Vec<QueueEntry>>;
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

/// Top-level comments. No write is sent twice unless the forge said that it refused the first.
#[async_trait]
pub trait Comments: Send + Sync {
    async fn post(&self, subject: &Subject, body: &str) -> Result<CommentId>;

    /// Fails with `NotFound` for a comment that was deleted.
    async fn edit(&self, subject: &Subject, id: CommentId, body: &str) -> Result<()>;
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

    /// Only called where [`Abilities::resolves_threads`] holds.
    async fn set_resolved(&self, subject: &Subject, thread: &Thread, resolved: bool) -> Result<()>;
}

/// The authority to write on a hosted forge.
#[derive(Clone)]
pub struct Writer {
    pub comments: Arc<dyn Comments>,
    pub statuses: Arc<dyn Statuses>,
    pub threads: Arc<dyn Threads>,
}

/// A hosted forge, connected.
pub struct Hosted {
    pub observe: Arc<dyn Observe>,
    pub audit: Arc<dyn Audit>,
    pub writer: Writer,
    pub remote: Remote,
}

impl Hosted {
    fn new<F>(forge: F, remote: Remote) -> Self
    where
        F: Observe + Audit + Comments + Statuses + Threads + 'static,
    {
        let forge = Arc::new(forge);
        let writer =
            Writer { comments: forge.clone(), statuses: forge.clone(), threads: forge.clone() };
        Self { audit: forge.clone(), observe: forge, writer, remote }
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
