//! Watches: which there are, what they have heard, and what is still to be sent.

mod deliveries;
mod events;
mod orders;

pub use deliveries::{DeliveryBatch, Parcel};
pub(super) use deliveries::{due as deliveries_due, next_at as next_delivery_at};
pub use events::{InboxEntry, inbox};
pub use orders::{Order, Selector, Start, event, pull, resolution, start, switch};

use jiff::Timestamp;

use super::snapshot::Snapshot;
use crate::domain::facts::PullState;
use crate::domain::ids::{Digest, EventKey, Login, TargetName, WatchId};
use crate::domain::record::{Entry, Journal, Record, Verb, Watch, WatchMove, WatchStop};
use crate::domain::watch::{Destination, EventKind, WatchEnd};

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

/// A watch as it stands.
#[derive(Clone, Debug)]
pub struct WatchState {
    pub watch: Watch,
    pub status: WatchStatus,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// The note that paused it.
    pub escalation: Option<EventKey>,
    /// What was still pending when it stopped.
    pub left: Vec<EventKey>,
    /// The journal lines from its start to its stop.
    lines: std::ops::Range<usize>,
}

impl WatchState {
    pub fn is_live(&self) -> bool {
        self.status.end().is_none()
    }

    pub fn is_inbox(&self) -> bool {
        self.watch.destination == Destination::Inbox
    }
}

/// Oldest first.
pub fn all(journal: &Journal) -> Vec<WatchState> {
    let mut all: Vec<WatchState> = Vec::new();
    for (line, record) in journal.records.iter().enumerate() {
        let mut live = all.iter_mut().filter(|it| it.is_live());
        let (it, status, note) = match &record.entry {
            Entry::WatchStart(watch) => {
                all.push(WatchState {
                    watch: watch.clone(),
                    status: WatchStatus::Active,
                    created_at: record.at,
                    updated_at: record.at,
                    escalation: None,
                    left: Vec::new(),
                    lines: line..usize::MAX,
                });
                continue;
            }
            Entry::WatchMove(moved) => {
                let status = if moved.paused { WatchStatus::Paused } else { WatchStatus::Active };
                (live.find(|it| it.watch.id == moved.watch), status, moved.note.clone())
            }
            Entry::WatchStop(stop) => {
                let mut it = live.find(|it| it.watch.id == stop.watch);
                if let Some(it) = &mut it {
                    (it.lines.end, it.left) = (line, stop.pending.clone());
                }
                (it, WatchStatus::Stopped(stop.why), None)
            }
            Entry::Intent(intent) if intent.verb == Verb::Resume && intent.refusal.is_none() => {
                (live.find(|it| it.is_inbox()), WatchStatus::Active, None)
            }
            _ => continue,
        };
        if let Some(it) = it {
            (it.status, it.updated_at, it.escalation) = (status, record.at, note);
        }
    }
    all
}

pub(super) fn live_inbox(snapshot: &Snapshot) -> Option<WatchState> {
    all(&snapshot.journal).into_iter().find(|it| it.is_inbox() && it.is_live())
}

pub(super) fn is_inbox_paused(snapshot: &Snapshot) -> bool {
    live_inbox(snapshot).is_some_and(|it| it.status == WatchStatus::Paused)
}

/// Whether the policy's triage has yet to start its watch. One that was stopped stays so.
fn is_inbox_due(snapshot: &Snapshot) -> bool {
    snapshot.abilities.hosted
        && snapshot.is_change()
        && snapshot.pull.state == PullState::Open
        && snapshot.valid_policy().is_some_and(|policy| policy.triage.is_some())
        && !all(&snapshot.journal).iter().any(WatchState::is_inbox)
}

pub(super) fn wanted_by_new_inbox(snapshot: &Snapshot) -> Vec<EventKind> {
    if is_inbox_due(snapshot) { EventKind::ALL.into() } else { Vec::new() }
}

/// The kinds of event that are recorded now.
pub(super) fn wanted(snapshot: &Snapshot) -> Vec<EventKind> {
    let watches = all(&snapshot.journal);
    let is_last_call = snapshot.pull.state != PullState::Open;
    let listens =
        |it: &&WatchState| it.status == WatchStatus::Active || (is_last_call && it.is_live());
    let mut kinds = EventKind::ALL.to_vec();
    if !is_inbox_due(snapshot) {
        kinds
            .retain(|kind| watches.iter().filter(listens).any(|it| it.watch.events.contains(kind)));
    }
    kinds
}

fn begin(snapshot: &Snapshot, start: Start, destination: Destination) -> Record {
    let number = all(&snapshot.journal).len().to_string();
    let (subject, at) = (snapshot.subject.to_string(), snapshot.now.to_string());
    let id = Digest::of([&snapshot.repository.name, &subject, &number, &at]);
    let Start { target, events, note, labels, notify } = start;
    let (id, by) = (WatchId::new(format!("w_{id:.12}")), snapshot.repository.me.clone());
    snapshot.decide(Entry::WatchStart(Watch {
        id,
        target,
        destination,
        events,
        note,
        labels,
        notify,
        by,
    }))
}

fn end(snapshot: &Snapshot, it: &WatchState, why: WatchEnd) -> Record {
    let pending = match it.is_inbox() {
        true => {
            let open = inbox(&snapshot.journal).into_iter().filter(|it| it.resolved.is_none());
            open.filter(|it| !events::is_end(it.event)).map(|it| it.event.key.clone()).collect()
        }
        false => deliveries::unsent(snapshot.ledger(), it),
    };
    let (watch, by) = (it.watch.id.clone(), snapshot.repository.me.clone());
    let entry = Entry::WatchStop(WatchStop { watch, why, by, pending });
    Record::new(&[it.watch.id.as_ref()], snapshot.now, entry)
}

pub(super) fn pause(snapshot: &Snapshot, watch: WatchId, by: Login, note: EventKey) -> Record {
    snapshot.decide(Entry::WatchMove(WatchMove { watch, paused: true, by, note: Some(note) }))
}

/// The next records: the policy's own watch, new events, and the stops that an end brings.
pub(super) fn records(snapshot: &Snapshot) -> Vec<Record> {
    if is_inbox_due(snapshot) {
        let start = Start {
            target: TargetName::new(TargetName::INBOX),
            events: EventKind::ALL.into(),
            note: None,
            labels: Vec::new(),
            notify: Vec::new(),
        };
        return vec![begin(snapshot, start, Destination::Inbox)];
    }
    let mut events = events::unrecorded(snapshot);
    events.extend(super::triage::invitations(snapshot));
    let why = match snapshot.pull.state {
        PullState::Merged if events.is_empty() => WatchEnd::Merged,
        PullState::Closed if events.is_empty() => WatchEnd::Closed,
        _ => return events,
    };
    all(&snapshot.journal)
        .iter()
        .filter(|it| it.is_live())
        .map(|it| end(snapshot, it, why))
        .collect()
}
