//! What we read from a forge, in a form that is the same for every forge.

use jiff::Timestamp;

use super::commits::Author;
use super::ids::{Branch, CommentId, Context, Login, Number, Oid, Subject, ThreadId};
use super::path::RepoPath;

#[derive(Clone, Debug)]
pub struct Repository {
    /// The full path, such as `acme/app` or, on GitLab, `acme/tools/app`.
    pub name: String,
    pub default_branch: Branch,
    /// The account that posts our comments and statuses.
    pub me: Login,
    /// That account, as the author of our commits.
    pub author: Author,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ForgeKind {
    GitHub,
    GitLab,
    Gitea,
    Local,
}

impl ForgeKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::GitHub => "github",
            Self::GitLab => "gitlab",
            Self::Gitea => "gitea",
            Self::Local => "local",
        }
    }
}

/// The features, limits and notation in which forges differ.
#[derive(Clone, Copy, Debug)]
pub struct Abilities {
    pub kind: ForgeKind,
    /// False on the local forge: it has no comments or statuses, and a person starts each run.
    pub hosted: bool,
    /// The character between a repository's name and a pull request's number, as in `acme/app#7`.
    pub sigil: char,
    /// A pull request's head is `<pull_refs><number>/head`.
    pub pull_refs: &'static str,
    /// The longest comment that the forge accepts, in characters.
    pub body_chars: usize,
    /// Whether statuses are jobs of a pipeline, as on GitLab. There, `error` is read back as
    /// `failure`, and the text of a pending status cannot be changed.
    pub pipeline_statuses: bool,
    /// Whether a review always names the commit that it was given on, even after a force-push.
    pub reviews_keep_their_commit: bool,
    pub suggestions: Suggestions,
}

impl Abilities {
    /// The reference at which the forge keeps this subject's head, if it is a pull request.
    pub fn head_reference(&self, subject: &Subject) -> Option<String> {
        let Subject::Pull(number) = subject else { return None };
        Some(format!("{}{number}/head", self.pull_refs))
    }
}

/// How a comment offers an edit that can be applied with one click.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suggestions {
    Unsupported,
    /// A `suggestion` code block replaces the lines that the thread spans.
    Spanned,
    /// A `suggestion:-N+0` code block replaces the thread's line and the N lines above it.
    Offset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PullState {
    Open,
    Closed,
    Merged,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pull {
    pub subject: Subject,
    pub url: Option<String>,
    pub title: String,
    pub description: String,
    pub author: Login,
    pub state: PullState,
    pub draft: bool,
    pub head: Oid,
    /// The source branch. `None` if the head is in a fork, or on no branch.
    pub branch: Option<Branch>,
    pub target: Branch,
    /// The people whose review is requested on the forge.
    pub reviewers: Vec<Login>,
    /// For a merged pull request, the commit that it branched from, if the forge still knows it.
    pub merged_from: Option<Oid>,
    pub merged_at: Option<Timestamp>,
    pub updated_at: Timestamp,
    pub slot: StatusSlot,
}

/// Where a pull request's status goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StatusSlot {
    Commit(Oid),
    /// In the head's pipeline, which may run on a temporary merge commit.
    Pipeline {
        id: u64,
        commit: Oid,
        git_ref: String,
    },
    /// Nowhere yet: the head has no pipeline, and a status posted now would count as a whole
    /// pipeline.
    NoPipeline,
    /// Nowhere: the head's pipeline runs in a fork, where we cannot post.
    ForkPipeline,
}

/// One row of the list of open pull requests.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    pub subject: Subject,
    pub head: Oid,
    pub target: Branch,
    pub updated_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    pub id: CommentId,
    pub author: Login,
    pub body: String,
    pub created_at: Timestamp,
    pub edited: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Issue {
    pub number: Number,
    pub url: String,
    pub title: String,
    pub body: String,
    pub author: Login,
    pub open: bool,
    pub labels: Vec<String>,
    pub updated_at: Timestamp,
}

/// A pull request got another head or another target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub kind: MoveKind,
    pub at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MoveKind {
    Push,
    Retarget,
}

/// Who last put a label on an issue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Labelling {
    pub by: Login,
    pub at: Timestamp,
}

/// The public comments and reviews on a pull request or an issue, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Conversation {
    pub comments: Vec<Comment>,
    pub reviews: Vec<PeerReview>,
    /// The inline threads, if the forge returns them with the comments. `None` if they need a
    /// request of their own.
    pub threads: Option<Vec<Thread>>,
}

/// A review that someone submitted through the forge's review feature. Drafts are left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PeerReview {
    /// Unique among the reviews. Someone who approves a second time gets a new id.
    pub id: CommentId,
    pub author: Login,
    /// `None` if the review only comments, or if it was dismissed and the forge no longer reports
    /// what it said.
    pub stance: Option<Stance>,
    /// Dismissed on the forge, or taken back by its author.
    pub dismissed: bool,
    /// The commit that was reviewed, according to the forge.
    pub commit: Option<Oid>,
    pub body: String,
    pub at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stance {
    Approve,
    Changes,
}

/// What a user may do in the repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Can at most read.
    Outsider,
    Writer,
    Admin,
}

/// The gate's state, from best to worst. The matching commit statuses are success, pending, failure
/// and error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Approved,
    Pending,
    Changes,
    Unknown,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Approved => "APPROVED",
            Self::Pending => "PENDING",
            Self::Changes => "CHANGES",
            Self::Unknown => "UNKNOWN",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    pub context: Context,
    pub state: State,
    /// ASCII, at most 140 characters.
    pub description: String,
    pub url: Option<String>,
}

/// The current status of one context, and who set it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PostedStatus {
    pub status: Status,
    pub creator: Option<Login>,
}

/// A commit that a merge queue made in order to test some pull requests together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueueEntry {
    pub commit: Oid,
    pub target: Branch,
    /// The pull requests in the commit, each with its head.
    pub members: Vec<(Subject, Oid)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thread {
    pub id: ThreadId,
    pub resolved: bool,
    /// Who resolved it, if the forge reports that.
    pub resolver: Option<Login>,
    /// False for a plain comment that is represented as a thread.
    pub resolvable: bool,
    /// The file, and its line if it has one. `None` for a thread about the whole change.
    pub place: Option<(RepoPath, Option<u32>)>,
    /// Oldest first.
    pub notes: Vec<Comment>,
}

/// A line that the diff shows, with its number on each side that has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiffLine {
    Added { new: u32 },
    Removed { old: u32 },
    Context { old: u32, new: u32 },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewThread {
    pub path: RepoPath,
    /// The same as `path`, unless the file was renamed.
    pub old_path: RepoPath,
    pub line: DiffLine,
    /// How many lines above `line` the thread also covers. They must be in the same hunk, on the
    /// new side.
    pub lines_above: u32,
    pub body: String,
}
