//! What a plan asks the engine to do.

use std::sync::Arc;

use jiff::Timestamp;

use super::briefs::{JudgeOrder, ReviewOrder};
use super::findings::Finding;
use super::gate::Gate;
use super::snapshot::{Pinned, Snapshot};
use crate::domain::brief::Background;
use crate::domain::facts::{NewThread, Slot, Status, Thread};
use crate::domain::ids::{CommentId, Digest};
use crate::domain::record::{Duty, Intent, Record, Review};
use crate::policy::{AgentSpec, Globs};

#[derive(Debug)]
pub struct Plan {
    /// Either appends alone, which must be stored before anything is done that follows from them,
    /// or all that is owed on the journal as it stands. A job that is not listed is not wanted.
    pub steps: Vec<Step>,
    /// When to plan again, if nothing else happens first.
    pub wake_at: Option<Timestamp>,
    /// When our lease ends. No post may still be under way then.
    pub lease_until: Option<Timestamp>,
    /// Another run holds the lease, and does what is owed.
    pub standing_by: bool,
    pub gate: Gate,
}

#[derive(Clone, Debug)]
pub enum Step {
    Append(Box<Record>),
    Job(Box<Job>),
    Ensure(Effect),
    Guarded(Guarded),
}

/// One agent call.
#[derive(Clone, Debug)]
pub struct Job {
    /// The same for every attempt at the same work.
    pub id: Digest,
    pub agent: AgentSpec,
    /// The paths that it must not see.
    pub hidden: Vec<Globs>,
    pub pinned: Arc<Pinned>,
    /// Without the linked issues, which the executor looks up.
    pub background: Arc<Background>,
    /// The bytes of diff that it can take.
    pub budget: usize,
    /// The bytes that it is given, at most `budget`.
    pub size: usize,
    pub work: Work,
}

#[derive(Clone, Debug)]
pub enum Work {
    Review(ReviewOrder),
    Judge(JudgeOrder),
}

impl Job {
    pub fn duty(&self) -> Duty {
        match self.work {
            Work::Review(_) => Duty::Review,
            Work::Judge(_) => Duty::Judge,
        }
    }
}

/// Something on the forge that is not yet as it should be.
#[derive(Clone, Debug)]
pub enum Effect {
    Status {
        slot: Slot,
        status: Status,
    },
    /// Edits `existing`, or posts anew if there is none or it was deleted.
    Comment {
        effect: Digest,
        existing: Option<CommentId>,
        body: String,
    },
    /// Each with its effect id.
    Threads(Vec<(Digest, NewThread)>),
    Note {
        id: CommentId,
        body: String,
    },
    Resolve {
        thread: Thread,
        resolved: bool,
    },
}

impl Effect {
    /// Attempts are counted by this.
    pub fn key(&self) -> Digest {
        match self {
            Self::Status { slot, status } => Digest::of([format!("{slot:?} {status:?}")]),
            Self::Comment { body, .. } | Self::Note { body, .. } => Digest::of([body]),
            Self::Threads(threads) => Digest::of(threads.iter().map(|(effect, _)| effect.as_ref())),
            Self::Resolve { thread, resolved } => Digest::of([format!("{} {resolved}", thread.id)]),
        }
    }

    pub(super) fn is_new_comment(&self) -> bool {
        matches!(self, Self::Comment { existing: None, .. })
    }

    /// Whether the summary says all that this would, so that a refusal need not fail the run.
    pub fn is_optional(&self) -> bool {
        !matches!(self, Self::Status { .. } | Self::Comment { .. })
    }
}

/// A push that happens only if what it replaces is still what was observed.
#[derive(Clone, Debug)]
pub enum Guarded {
    /// Keeps the subject's journal under another name, and starts a new one.
    SetAside { opening: Vec<Record> },
}

/// The words of what we post. `room` is the most characters that the text may have.
pub trait Wording: Send + Sync {
    /// ASCII, at most 140 characters.
    fn status(&self, snapshot: &Snapshot, gate: &Gate) -> String;
    /// For a success that this pull request no longer stands behind.
    fn withdrawn(&self, snapshot: &Snapshot) -> String;
    fn summary(&self, snapshot: &Snapshot, gate: &Gate, room: usize) -> String;
    /// What follows the first line of a seat's comment.
    fn receipt(&self, reviews: &[&Review], superseded: bool) -> String;
    /// The reply to the commands of one comment.
    fn answer(&self, snapshot: &Snapshot, gate: &Gate, intents: &[&Intent]) -> String;
    /// `suggest` is how many lines above the thread's own a suggestion replaces, if one can be made.
    fn thread(&self, snapshot: &Snapshot, finding: &Finding, suggest: Option<u32>) -> String;
}
