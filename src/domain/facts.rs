//! What a forge says, in words that fit every forge.

use jiff::Timestamp;

use super::ids::{Branch, CommentId, Context, Login, Number, Oid, Subject, ThreadId};
use super::path::RepoPath;

#[derive(Clone, Debug)]
pub struct Repository {
    /// `acme/app`, at any depth.
    pub name: String,
    pub default_branch: Branch,
    /// Whom our comments and statuses appear from.
    pub me: Login,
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

/// What a forge can do, and how it spells things.
#[derive(Clone, Copy, Debug)]
pub struct Abilities {
    pub kind: ForgeKind,
    /// False on the local forge: it has no comments or statuses, and a person starts each run.
    pub hosted: bool,
    /// The character between a repository's name and a pull request's number.
    pub sigil: char,
    /// A pull request's head is `<pull_refs><number>/head`.
    pub pull_refs: &'static str,
    /// The most characters in a comment.
    pub body_chars: usize,
    /// Statuses are jobs of a pipeline: `error` reads back as `failure`, and the text of a pending
    /// status cannot change.
    pub pipeline_statuses: bool,
    pub suggestions: Suggestions,
}

/// The code fence that offers a one-click edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suggestions {
    Unsupported,
    /// `suggestion`, which replaces the lines that the thread spans.
    Spanned,
    /// `suggestion:-N+0`, which also replaces N lines above the thread's line.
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
    /// The branch that holds the head. `None` if that is in a fork, or is no branch.
    pub branch: Option<Branch>,
    pub target: Branch,
    /// The people whom the forge lists as asked to review it.
    pub reviewers: Vec<Login>,
    /// Where a merged pull request branched off, if the forge remembers.
    pub merged_from: Option<Oid>,
    pub updated_at: Timestamp,
    pub slot: Slot,
}

/// Where a pull request's status goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Slot {
    Commit(Oid),
    /// The head's pipeline, which may run on a temporary merge commit.
    Pipeline {
        id: u64,
        commit: Oid,
        git_ref: String,
    },
    /// The head has no pipeline yet, and a lone status would count as a whole one.
    NoPipeline,
    /// The head's pipeline lives in a fork, where we cannot post.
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

/// Who last put a label on an issue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Labelling {
    pub by: Login,
    pub at: Timestamp,
}

/// What was said at the top level of a pull request or an issue, in public. Oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Conversation {
    pub comments: Vec<Comment>,
    pub reviews: Vec<PeerReview>,
    /// Where they come in the same list, and so cost nothing.
    pub threads: Option<Vec<Thread>>,
}

/// A review that someone submitted in the forge's own way. Drafts are left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PeerReview {
    /// Unique among the reviews, and never the same for two acts of approving.
    pub id: CommentId,
    pub author: Login,
    /// `None` for one that only comments, and for a dismissed one whose stance the forge forgets.
    pub stance: Option<Stance>,
    /// Dismissed on the forge, or taken back by its author.
    pub dismissed: bool,
    /// The commit that the forge says it is about.
    pub commit: Option<Oid>,
    pub body: String,
    pub at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stance {
    Approve,
    Changes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Can at most read.
    Outsider,
    Writer,
    Admin,
}

/// The gate's state, from best to worst. As a status: success, pending, failure and error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Approved,
    Pending,
    Changes,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    pub context: Context,
    pub state: State,
    /// ASCII, at most 140 characters.
    pub description: String,
    pub url: Option<String>,
}

/// The status that counts for its context, and who set it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PostedStatus {
    pub status: Status,
    pub creator: Option<Login>,
}

/// A commit that a merge queue made, with the pull requests that it holds, each at its head.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueueEntry {
    pub commit: Oid,
    pub target: Branch,
    pub members: Vec<(Subject, Oid)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thread {
    pub id: ThreadId,
    pub resolved: bool,
    /// Who resolved it, where the forge tells.
    pub resolver: Option<Login>,
    /// False for a note that stands in for a thread.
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
    /// How many lines above `line`, in the same hunk and on the new side, the thread also spans.
    pub lines_above: u32,
    pub body: String,
}
