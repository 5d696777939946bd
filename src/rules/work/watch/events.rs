//! What happens on a watched pull request, recorded once.

use std::collections::{HashMap, HashSet};

use super::wanted;
use crate::domain::digest::TextDigest;
use crate::domain::facts::{PullState, Stance};
use crate::domain::ids::EventKey;
use crate::domain::merge::{CheckKind, CheckState};
use crate::domain::record::{Entry, Event, Record, Resolved};
use crate::domain::text;
use crate::domain::watch::EventKind;
use crate::rules::input::{ForgeNote, Input, JournalView};

/// An event in its newest revision, and what became of it.
#[derive(Clone, Copy, Debug)]
pub struct InboxEntry<'a> {
    pub event: &'a Event,
    pub resolved: Option<&'a Resolved>,
}

/// In the order in which they were first recorded.
pub fn inbox<'a>(journal: &JournalView<'a>) -> Vec<InboxEntry<'a>> {
    let resolved: HashMap<_, _> =
        journal.resolutions().rev().map(|it| (&it.it.key, it.it)).collect();
    let (mut all, mut places): (Vec<InboxEntry<'_>>, HashMap<&EventKey, usize>) =
        Default::default();
    for event in journal.events().map(|row| row.it) {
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

fn of_note(note: &ForgeNote<'_>) -> Event {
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
        digest: TextDigest::of([note.body]),
        author: Some(note.author.clone()),
        summary: text::gist(format!("{stance}{said}").trim_end().trim_end_matches(':')),
        happened: Some(note.at),
    }
}

fn plain(kind: EventKind, id: &str, summary: &str) -> Event {
    let (key, digest) = (kind.key(id), TextDigest::of([summary]));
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

pub(super) fn unrecorded(input: &Input<'_>) -> Vec<Record> {
    let wanted = wanted::kinds(input);
    // Without the policy every note would pass for confidential, so they wait for it while they can.
    if wanted.is_empty() || (input.policy.is_err() && input.pull.state == PullState::Open) {
        return Vec::new();
    }
    let checks = input.lookups.known_checks().iter().filter_map(|check| {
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
    let watches = input.journal.watches.len();
    let end = match input.pull.state {
        PullState::Open => None,
        PullState::Merged => Some(plain(EventKind::Merge, input.pull.head.short(), "merged")),
        PullState::Closed => Some(plain(EventKind::Close, &watches.to_string(), "closed")),
    };
    let known: HashMap<_, _> = input.journal.events().map(|it| (&it.it.key, it.it)).collect();
    let seen = input.notes.iter().map(of_note).chain(checks).chain(end);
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
        Record::new(&[&key, &revision], input.now, Entry::Event(event))
    };
    new.map(record).collect()
}
