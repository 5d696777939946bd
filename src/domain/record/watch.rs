//! Records of watches, their events, and how each event was handled.

use jiff::Timestamp;

use super::call::AgentCall;
use crate::domain::digest::{DeliveryId, TextDigest};
use crate::domain::facts::State;
use crate::domain::ids::Oid;
use crate::domain::ids::{CommentId, EventKey, FindingId, Login, RunId, TargetName, WatchId};
use crate::domain::path::RepoPath;
use crate::domain::triage::{Advice, Handling, Resolution};
use crate::domain::watch::{Destination, EventKind, WatchEnd};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Watch {
    pub id: WatchId,
    pub target: TargetName,
    /// Where the target pointed when the watch started.
    pub destination: Destination,
    pub events: Vec<EventKind>,
    pub note: Option<String>,
    pub labels: Vec<String>,
    pub notify: Vec<Login>,
    /// Whether its target watches every pull request.
    pub is_by_policy: bool,
    pub by: Login,
}

/// A watch was paused or resumed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WatchMove {
    pub watch: WatchId,
    pub paused: bool,
    pub by: Login,
    /// The `escalate:` note that paused it, if one did.
    pub note: Option<EventKey>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WatchStop {
    pub watch: WatchId,
    pub why: WatchEnd,
    pub by: Login,
    /// The events that were neither resolved nor delivered.
    pub pending: Vec<EventKey>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub key: EventKey,
    pub kind: EventKind,
    /// Starts at 1, and goes up with each edit.
    pub revision: u32,
    /// The digest of the event's text, by which an edit is noticed.
    pub digest: TextDigest,
    pub author: Option<Login>,
    /// At most 120 characters. It never quotes a security bot.
    pub summary: String,
    /// When it happened, if the forge reports that.
    pub happened: Option<Timestamp>,
    /// Set for the gate's changes of state, and for a bypass.
    pub gate: Option<GateAt>,
}

/// The gate's state for one head.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GateAt {
    pub state: State,
    pub head: Oid,
}

/// A `blocking:` note by someone with write access became a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlockingNote {
    pub finding: FindingId,
    pub key: EventKey,
    pub by: Login,
    pub written: Timestamp,
    pub title: String,
    pub path: Option<RepoPath>,
    pub line: Option<u32>,
    /// Whether resolving the note's thread closes the finding. False if the note is in no thread,
    /// or if the thread may have been resolved before the note was written.
    pub resolvable: bool,
}

/// The triage agent's answer about one note.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Triaged {
    pub by: AgentCall,
    pub run: RunId,
    pub key: EventKey,
    pub advice: Advice,
}

/// Closes an event, in all its revisions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resolved {
    pub key: EventKey,
    pub decision: Resolution,
    pub reason: String,
    pub reply: Option<CommentId>,
    pub by: Login,
    pub run: RunId,
    /// What triage did with it. `None` if a person resolved it.
    pub handling: Option<Handling>,
}

/// One attempt to send one revision of an event to a watch's target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeliveryAttempt {
    /// The same for every attempt, so that the receiver can drop duplicates.
    pub id: DeliveryId,
    pub watch: WatchId,
    pub key: EventKey,
    pub run: RunId,
    pub error: Option<String>,
}
