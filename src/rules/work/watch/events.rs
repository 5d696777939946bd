//! Turns what happens on a watched pull request into event records, each exactly once.

use std::collections::{HashMap, HashSet};

use super::{gate_events, wanted};
use crate::domain::digest::TextDigest;
use crate::domain::facts::{PullState, Stance};
use crate::domain::ids::EventKey;
use crate::domain::merge::{CheckKind, CheckState};
use crate::domain::record::{Cause, Entry, Event, Intent, Record, Resolved, Verb};
use crate::domain::text;
use crate::domain::watch::EventKind;
use crate::rules::input::{ForgeNote, Input, JournalView, note_class};

/// An event in its newest revision, and its resolution if it has one.
#[derive(Clone, Copy, Debug)]
pub struct InboxEntry<'a> {
    pub event: &'a Event,
    pub resolved: Option<&'a Resolved>,
}

/// All events of the forge, in the order in which they were first recorded.
pub fn inbox<'a>(journal: &JournalView<'a>) -> Vec<InboxEntry<'a>> {
    let resolved: HashMap<_, _> =
        journal.resolutions().rev().map(|it| (&it.it.key, it.it)).collect();
    let (mut all, mut positions): (Vec<InboxEntry<'_>>, HashMap<&EventKey, usize>) =
        Default::default();
    for event in
        journal.events().map(|row| row.it).filter(|it| EventKind::OF_FORGE.contains(&it.kind))
    {
        let entry = InboxEntry { event, resolved: resolved.get(&event.key).copied() };
        match *positions.entry(&event.key).or_insert(all.len()) {
            at if at < all.len() => all[at] = entry,
            _ => all.push(entry),
        }
    }
    all
}

pub(super) fn is_end(event: &Event) -> bool {
    matches!(event.kind, EventKind::Merge | EventKind::Close)
}

/// Whether the event is an approval, or a command that was granted. Neither needs an answer.
pub(super) fn has_taken_effect(input: &Input<'_>, event: &Event) -> bool {
    let is_its = |intent: &Intent| match (&intent.cause, &intent.verb) {
        (Cause::Comment(id, _), _) => {
            event.kind != EventKind::Review && event.key == event.kind.key(id)
        }
        (Cause::Review(id), Verb::Approve { .. }) => event.key == EventKind::Review.key(id),
        _ => false,
    };
    // One that no role needs, or that came just before the end, has no record.
    let is_mere_approval = |it: &ForgeNote<'_>| {
        it.stance == Some(Stance::Approve) && note_class::prefix(it.body).is_none()
    };
    input.journal.granted().any(|it| event.author.as_ref() == Some(&it.actor) && is_its(&it))
        || input.notes.iter().any(|note| note.key == event.key && is_mere_approval(note))
}

fn of_note(note: &ForgeNote<'_>) -> Event {
    let stance = match note.stance {
        Some(Stance::Approve) => "approved: ",
        Some(Stance::Changes) => "requested changes: ",
        None => "",
    };
    let body = if note.is_confidential { "(confidential)" } else { note.body };
    Event {
        key: note.key.clone(),
        kind: note.kind,
        revision: 1,
        digest: TextDigest::of([note.body]),
        author: Some(note.author.clone()),
        summary: text::gist(format!("{stance}{body}").trim_end().trim_end_matches(':')),
        happened: Some(note.at),
        gate: None,
    }
}

fn without_author(kind: EventKind, id: &str, summary: &str) -> Event {
    let (key, digest) = (kind.key(id), TextDigest::of([summary]));
    Event {
        key,
        kind,
        revision: 1,
        digest,
        author: None,
        summary: text::gist(summary),
        happened: None,
        gate: None,
    }
}

pub(super) fn unrecorded(input: &Input<'_>) -> Vec<Record> {
    let wanted = wanted::kinds(input);
    // While the policy is broken, every note would count as confidential. So nothing is recorded
    // until it is repaired, or until the pull request ends.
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
        Some(without_author(kind, &check.id, &format!("{} {ending}", text::clip(&check.name, 100))))
    });
    // The number of watches makes each close a separate event, since a pull request can be closed,
    // reopened, watched again and closed again.
    let watches = input.journal.watches.len();
    let end = match input.pull.state {
        PullState::Open => None,
        PullState::Merged => {
            Some(without_author(EventKind::Merge, input.pull.head.short(), "merged"))
        }
        PullState::Closed => Some(without_author(EventKind::Close, &watches.to_string(), "closed")),
    };
    let known: HashMap<_, _> = input.journal.events().map(|it| (&it.it.key, it.it)).collect();
    let seen =
        input.notes.iter().map(of_note).chain(checks).chain(gate_events::all(input)).chain(end);
    // Keep one event for each key. Two different ones would each count as a new revision of the
    // other, forever.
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
