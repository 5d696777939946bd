//! A writer's `blocking:` note, as a finding. It needs no watch, so that no pause opens the gate.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::class::{self, Class};
use crate::domain::anchor::Place;
use crate::domain::brief::QuoteIs;
use crate::domain::finding::{Citation, Claim, Severity};
use crate::domain::ids::{AgentName, Digest, FindingId};
use crate::domain::path::RepoPath;
use crate::domain::record::{Entry, Raised, Record, Verb};
use crate::domain::text;
use crate::rules::findings::{Finding, FindingState};
use crate::rules::ledger::Row;
use crate::rules::notes::{self, Written};
use crate::rules::snapshot::Snapshot;

/// The `blocking:` notes that no record holds, whoever wrote them.
pub fn unrecorded(snapshot: &Snapshot) -> Vec<Written<'_>> {
    if !super::is_listening(snapshot) {
        return Vec::new();
    }
    let mut notes = notes::all(snapshot);
    let raised: HashSet<_> = snapshot.ledger().blocking_notes().map(|it| &it.it.key).collect();
    notes.retain(|note| {
        class::prefix(note.body).is_some()
            && super::class_of(snapshot, note) == Some(Class::Blocking)
            && !raised.contains(&note.key)
    });
    notes
}

pub fn records(snapshot: &Snapshot) -> Vec<Record> {
    let notes = unrecorded(snapshot).into_iter().filter(|note| snapshot.is_writer(note.author));
    let record = |(id, note): (u32, Written<'_>)| {
        let place = note.thread.and_then(|thread| thread.place.clone());
        // No forge tells when a thread was resolved, but it cannot have been before its first note.
        let resolvable = note.thread.is_some_and(|thread| {
            let is_first = thread.notes.first().is_some_and(|it| it.id == note.id);
            thread.resolvable && (!thread.resolved || (is_first && !note.edited))
        });
        let raised = Raised {
            resolvable,
            finding: FindingId(id),
            key: note.key.clone(),
            by: note.author.clone(),
            // An edit may have added the prefix after an approval.
            written: if note.edited { snapshot.now } else { note.at },
            title: text::gist(said(&note)),
            line: place.as_ref().and_then(|(_, line)| *line),
            path: place.map(|(path, _)| path),
        };
        Record::new(&[note.key.as_ref()], snapshot.now, Entry::Raised(raised))
    };
    (snapshot.ledger().last_finding().0.saturating_add(1)..).zip(notes).map(record).collect()
}

fn said<'a>(note: &Written<'a>) -> &'a str {
    match class::prefix(note.body) {
        _ if note.is_confidential => "A note about a security bot's report",
        Some((_, rest)) => rest,
        None => note.body,
    }
}

pub fn findings(snapshot: &Snapshot) -> Vec<Finding> {
    let ledger = snapshot.ledger();
    let notes =
        if ledger.blocking_notes().next().is_some() { notes::all(snapshot) } else { Vec::new() };
    let notes: HashMap<_, _> = notes.iter().map(|note| (&note.key, note)).collect();
    let granted: Vec<_> = ledger.granted().collect();
    let finding = |raised: Row<'_, Raised>| {
        let note = notes.get(&raised.key).copied();
        let thread = note.and_then(|note| note.thread).filter(|_| raised.resolvable);
        let is_resolved =
            thread.is_some_and(|it| it.resolved && it.resolver.as_ref() == Some(&raised.by));
        let has_approved = granted.iter().any(|it| {
            let is_later =
                (it.given.as_second(), it.line) > (raised.written.as_second(), raised.line);
            matches!(it.verb, Verb::Approve { .. }) && it.actor == raised.by && is_later
        });
        let waiver = granted.iter().find(
            |it| matches!(it.verb, Verb::Waive { finding, .. } if finding == Some(raised.finding)),
        );
        let standing = match waiver {
            Some(_) => FindingState::Waived,
            None if is_resolved || has_approved => FindingState::Fixed,
            None => FindingState::Open,
        };
        let (path, line) =
            (raised.path.clone().unwrap_or(RepoPath::from_bytes([])), raised.it.line.unwrap_or(0));
        let body = note.map(|note| said(note)).filter(|body| *body != raised.title);
        Finding {
            id: raised.finding,
            claim: Claim {
                at: Citation { path: path.clone(), line, quote: String::new() },
                severity: Severity::Blocker,
                title: raised.title.clone(),
                body: body.unwrap_or_default().into(),
                suggestion: None,
            },
            place: Place { path, lines: (line, line), quote: QuoteIs::AtHead, whole_lines: false },
            reviewers: BTreeSet::from([AgentName::new(raised.by.as_ref())]),
            standing,
            human: None,
            unjudged: false,
            upheld: true,
            late: false,
            blocks: standing == FindingState::Open,
            ruling: None,
            waiver: waiver.map(|it| it.it.clone()),
            person: Some(raised.by.clone()),
            effect: Digest::of([raised.key.as_ref()]),
            line: raised.line,
            providers: BTreeSet::new(),
        }
    };
    ledger.blocking_notes().map(finding).collect()
}
