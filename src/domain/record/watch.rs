//! Records of watches, their events, and what became of those.

use jiff::Timestamp;

use super::AgentCall;
use crate::domain::ids::{
    CommentId, Digest, EventKey, FindingId, Login, RunId, TargetName, WatchId,
};
use crate::domain::path::RepoPath;
use crate::domain::triage::{Advice, Handling, Resolution};
use crate::domain::watch::{Destination, EventKind, WatchEnd};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Watch {
    pub id: WatchId,
    pub target: TargetName,
    /// As the target was when the watch started.
    pub destination: Destination,
    pub events: Vec<EventKind>,
    pub note: Option<String>,
    pub labels: Vec<String>,
    pub notify: Vec<Login>,
    pub by: Login,
}

/// A pause, or its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WatchMove {
    pub watch: WatchId,
    pub paused: bool,
    pub by: Login,
    /// The `escalate:` note that caused it.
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
    /// From 1. An edit makes the next.
    pub revision: u32,
    /// Of its text.
    pub digest: Digest,
    pub author: Option<Login>,
    /// At most 120 characters, and never a security bot's words.
    pub summary: String,
    /// When it happened, where the forge tells.
    pub happened: Option<Timestamp>,
}

/// A writer's `blocking:` note, as a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Raised {
    pub finding: FindingId,
    pub key: EventKey,
    pub by: Login,
    pub written: Timestamp,
    pub title: String,
    pub path: Option<RepoPath>,
    pub line: Option<u32>,
    /// False outside a thread, and in one that may have been resolved before the note was written.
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
    /// What triage did. `None` where a person resolved it.
    pub handling: Option<Handling>,
}

/// One attempt to send one revision of an event to a watch's target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delivery {
    /// The same in every attempt.
    pub id: Digest,
    pub watch: WatchId,
    pub key: EventKey,
    pub run: RunId,
    pub error: Option<String>,
}
