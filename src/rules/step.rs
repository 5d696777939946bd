//! What a plan asks the engine to do.

use jiff::Timestamp;

use super::findings::Finding;
use super::gate::Gate;
use super::job::Job;
use super::people::RoleStatus;
use super::snapshot::Snapshot;
use super::triage::{Response, TriagedNote};
use super::watch::DeliveryBatch;
use crate::domain::facts::{NewThread, Slot, Status, Thread};
use crate::domain::ids::{Branch, CommentId, Digest, Login, Number, Oid};
use crate::domain::merge::{Method, NewPull};
use crate::domain::record::{Drafted, Intent, Record, Review};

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

impl Plan {
    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.steps.iter().filter_map(|step| match step {
            Step::Job(job) => Some(&**job),
            _ => None,
        })
    }
}

#[derive(Clone, Debug)]
pub enum Step {
    Append(Box<Record>),
    Job(Box<Job>),
    Ensure(Effect),
    Guarded(Guarded),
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
    Reply {
        effect: Digest,
        thread: Thread,
        body: String,
    },
    React {
        effect: Digest,
        id: CommentId,
        in_thread: bool,
    },
    AskAgain {
        effect: Digest,
        reviewer: Login,
    },
    Propose(NewPull),
    MarkReady {
        effect: Digest,
    },
    CloseIssue {
        effect: Digest,
        issue: Number,
    },
    Deliver(DeliveryBatch),
}

impl Effect {
    /// Attempts are counted by this.
    pub fn key(&self) -> Digest {
        match self {
            Self::Status { slot, status } => Digest::of([format!("{slot:?} {status:?}")]),
            Self::Comment { body, .. } | Self::Note { body, .. } => Digest::of([body]),
            Self::Threads(threads) => Digest::of(threads.iter().map(|(effect, _)| effect.as_ref())),
            Self::Resolve { thread, resolved } => Digest::of([format!("{} {resolved}", thread.id)]),
            Self::Reply { effect, .. }
            | Self::React { effect, .. }
            | Self::AskAgain { effect, .. }
            | Self::MarkReady { effect }
            | Self::CloseIssue { effect, .. } => effect.clone(),
            Self::Propose(pull) => Digest::of(["propose", pull.branch.as_ref()]),
            Self::Deliver(it) => Digest::of(
                it.parcels.iter().map(|parcel| format!("{} {}", parcel.id, parcel.attempt)),
            ),
        }
    }

    pub(super) fn is_new_comment(&self) -> bool {
        matches!(self, Self::Comment { existing: None, .. })
    }

    /// Whether nobody is left without word if it is refused, so that the run need not fail.
    pub fn is_optional(&self) -> bool {
        !matches!(
            self,
            Self::Status { .. }
                | Self::Comment { .. }
                | Self::Reply { .. }
                | Self::Propose(_)
                | Self::MarkReady { .. }
        )
    }
}

/// A push or a merge that happens only if what it replaces is still what was observed.
#[derive(Clone, Debug)]
pub enum Guarded {
    /// Keeps the subject's journal under another name, and starts a new one.
    SetAside { opening: Vec<Record> },
    /// Moves the branch from `expected` to the last of `drafts`. `None` makes the branch.
    Push { branch: Branch, expected: Option<Oid>, drafts: Vec<Drafted> },
    /// Merges the head that was observed.
    Merge(Method),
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
    fn reminder(&self, snapshot: &Snapshot, owed: &[&RoleStatus]) -> String;
    /// The title and the description of the pull request for an issue.
    fn proposal(&self, snapshot: &Snapshot, draft: &Drafted) -> (String, String);
    /// The reply to a note.
    fn reply(&self, snapshot: &Snapshot, heard: &TriagedNote, response: &Response) -> String;
    /// Why a note is closed, in one line.
    fn closing(&self, response: &Response) -> String;
}
