//! The state of each watch, folded from the records that start, pause and stop it.

use std::ops::Range;

use jiff::Timestamp;

use crate::domain::ids::EventKey;
use crate::domain::record::{Entry, Record, Verb, Watch};
use crate::domain::watch::{Destination, WatchEnd};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WatchStatus {
    Active,
    Paused,
    Stopped(WatchEnd),
}

impl WatchStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Paused => "paused",
            Self::Stopped(_) => "stopped",
        }
    }

    pub fn end(self) -> Option<WatchEnd> {
        match self {
            Self::Stopped(why) => Some(why),
            Self::Active | Self::Paused => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct WatchState {
    pub watch: Watch,
    pub status: WatchStatus,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// The `escalate:` note that paused it.
    pub escalation: Option<EventKey>,
    /// The events that were still pending when it stopped.
    pub left: Vec<EventKey>,
    /// The journal's lines from its start to its stop.
    pub lines: Range<usize>,
}

impl WatchState {
    /// Whether it is active or paused.
    pub fn is_live(&self) -> bool {
        self.status.end().is_none()
    }

    /// Whether it feeds triage, as opposed to sending events elsewhere.
    pub fn is_inbox(&self) -> bool {
        self.watch.destination == Destination::Inbox
    }

    fn set(&mut self, status: WatchStatus, at: Timestamp, escalation: Option<EventKey>) {
        (self.status, self.updated_at, self.escalation) = (status, at, escalation);
    }
}

/// Brings `watches` up to date with the record on this line.
pub(super) fn apply(watches: &mut Vec<WatchState>, line: usize, record: &Record) {
    let mut live = watches.iter_mut().filter(|it| it.is_live());
    match &record.entry {
        Entry::WatchStart(watch) => watches.push(WatchState {
            watch: watch.clone(),
            status: WatchStatus::Active,
            created_at: record.at,
            updated_at: record.at,
            escalation: None,
            left: Vec::new(),
            lines: line..usize::MAX,
        }),
        Entry::WatchMove(moved) => {
            if let Some(it) = live.find(|it| it.watch.id == moved.watch) {
                let status = if moved.paused { WatchStatus::Paused } else { WatchStatus::Active };
                it.set(status, record.at, moved.note.clone());
            }
        }
        Entry::WatchStop(stop) => {
            if let Some(it) = live.find(|it| it.watch.id == stop.watch) {
                it.set(WatchStatus::Stopped(stop.why), record.at, None);
                (it.lines.end, it.left) = (line, stop.pending.clone());
            }
        }
        Entry::Intent(intent) if intent.verb == Verb::Resume && intent.refusal.is_none() => {
            if let Some(inbox) = live.find(|it| it.is_inbox()) {
                inbox.set(WatchStatus::Active, record.at, None);
            }
        }
        _ => {}
    }
}
