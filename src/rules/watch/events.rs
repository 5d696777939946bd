//! What happens on a watched pull request, recorded once.

use std::collections::{HashMap, HashSet};

use crate::domain::facts::{PullState, Stance};
use crate::domain::ids::{Digest, EventKey};
use crate::domain::merge::{CheckKind, CheckState};
use crate::domain::record::{Entry, Event, Journal, Record, Resolved};
use crate::domain::text;
use crate::domain::watch::EventKind;
use crate::rules::ledger::Ledger;
use crate::rules::notes::{self, Written};
use crate::rules::snapshot::Snapshot;

/// An event in its newest revision, and what became of it.
#[derive(Clone, Copy, Debug)]
pub struct InboxEntry<'a> {
    pub event: &'a Event,
    pub resolved: Option<&'a Resolved>,
}

/// In the order in which they were first recorded.
pub fn inbox(journal: &Journal) -> Vec<InboxEntry<'_>> {
    let ledger = Ledger(&journal.records);
    let resolved: HashMap<_, _> =
        ledger.resolutions().rev().map(|it| (&it.it.key, it.it)).collect();
    let (mut all, mut places): (Vec<InboxEntry<'_>>, HashMap<&EventKey, usize>) =
        Default::default();
    for event in ledger.events().map(|row| row.it) {
        let entered = InboxEntry { event, resolved: resolved.get(&event.key).copied() };
        match *places.entry(&event.key).or_insert(all.len()) {
            at if at < all.len() => all[at] = entered,
            _ => all.push(entered),
        }
    }
    all
}

pub(super) fn is_end(event: &Event) -> bool {
    matches!(event.kind, EventKind::Merge | EventKind::Close)
}

fn of_note(note: &Written<'_>) -> Event {
    let stance = match note.stance {
        Some(Stance::Approve) => "approved: ",
        Some(Stance::Changes) => "requested changes: ",
        None => "",
    };
    let said = if note.is_confidential { "(confidential)" } else { note.body };
    Event {
        key: note.key.clone(),
        kind: note.kind,
        revision: 1,
        digest: Digest::of([note.body]),
        author: Some(note.author.clone()),
        summary: text::gist(format!("{stance}{said}").trim_end().trim_end_matches(':')),
        happened: Some(note.at),
    }
}

fn plain(kind: EventKind, id: &str, summary: &str) -> Event {
    let (key, digest) = (kind.key(id), Digest::of([summary]));
    Event {
        key,
        kind,
        revision: 1,
        digest,
        author: None,
        summary: text::gist(summary),
        happened: None,
    }
}

pub(super) fn unrecorded(snapshot: &Snapshot) -> Vec<Record> {
    let wanted = super::wanted(snapshot);
    // Without the policy every note would pass for confidential, so they wait for it while they can.
    if wanted.is_empty() || (snapshot.policy.is_err() && snapshot.pull.state == PullState::Open) {
        return Vec::new();
    }
    let notes = notes::all(snapshot);
    let checks = snapshot.found.checks.iter().flatten().filter_map(|check| {
        let kind =
            if check.kind == CheckKind::Run { EventKind::CheckRun } else { EventKind::Status };
        let ending = match check.state {
            CheckState::Pending => return None,
            CheckState::Passed => "passed",
            CheckState::Failed => "failed",
        };
        Some(plain(kind, &check.id, &format!("{} {ending}", text::clip(&check.name, 100))))
    });
    // A pull request can be closed, reopened, watched again and closed again.
    let watches = super::all(&snapshot.journal).len();
    let end = match snapshot.pull.state {
        PullState::Open => None,
        PullState::Merged => Some(plain(EventKind::Merge, snapshot.pull.head.short(), "merged")),
        PullState::Closed => Some(plain(EventKind::Close, &watches.to_string(), "closed")),
    };
    let known: HashMap<_, _> = snapshot.ledger().events().map(|it| (&it.it.key, it.it)).collect();
    let seen = notes.iter().map(of_note).chain(checks).chain(end);
    // Of two with one key, each would be the other's next revision for ever.
    let mut keys = HashSet::new();
    let new = seen
        .filter(|event| wanted.contains(&event.kind) && keys.insert(event.key.clone()))
        .filter_map(|event| match known.get(&event.key) {
            Some(last) if last.digest == event.digest => None,
            Some(last) => {
                Some(Event { revision: last.revision.saturating_add(1), happened: None, ..event })
            }
            None => Some(event),
        });
    let record = |event: Event| {
        let (key, revision) = (event.key.to_string(), event.revision.to_string());
        Record::new(&[&key, &revision], snapshot.now, Entry::Event(event))
    };
    new.map(record).collect()
}
