//! A writer's `blocking:` note, as a finding. It does not depend on a watch, so pausing triage
//! cannot open the gate.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::finding::{DisputeState, Finding, FindingState};
use crate::domain::anchor::Place;
use crate::domain::brief::QuoteIs;
use crate::domain::digest::EffectId;
use crate::domain::finding::{Citation, Claim, Severity};
use crate::domain::ids::{AgentName, FindingId};
use crate::domain::path::RepoPath;
use crate::domain::record::{BlockingNote, Entry, Record, Verb};
use crate::domain::text;
use crate::rules::input::{ForgeNote, Input, NoteClass, Row, note_class};

/// The `blocking:` notes that no record holds, whoever wrote them.
pub fn unrecorded_notes<'a>(input: &'a Input<'a>) -> Vec<&'a ForgeNote<'a>> {
    if !input.reads_notes() {
        return Vec::new();
    }
    let recorded: HashSet<_> = input.journal.blocking_notes().map(|it| &it.it.key).collect();
    let is_new = |note: &&ForgeNote<'_>| {
        note_class::prefix(note.body).is_some()
            && input.class_of(note) == Some(NoteClass::Blocking)
            && !recorded.contains(&note.key)
    };
    input.notes.iter().filter(is_new).collect()
}

/// Gives each new `blocking:` note of a writer a finding's id.
pub fn unrecorded(input: &Input<'_>) -> Vec<Record> {
    let notes = unrecorded_notes(input).into_iter().filter(|note| input.is_writer(note.author));
    let record = |(id, note): (u32, &ForgeNote<'_>)| {
        let place = note.thread.and_then(|thread| thread.place.clone());
        // Resolving the thread withdraws the note, if that surely came after it. No forge tells when
        // a thread was resolved, but it cannot have been before its first note.
        let resolvable = note.thread.is_some_and(|thread| {
            let is_first = thread.notes.first().is_some_and(|it| it.id == note.id);
            thread.resolvable && (!thread.resolved || (is_first && !note.edited))
        });
        let raised = BlockingNote {
            resolvable,
            finding: FindingId(id),
            key: note.key.clone(),
            by: note.author.clone(),
            // An edit may have added the prefix after an approval.
            written: if note.edited { input.now } else { note.at },
            title: text::gist(text_of(note)),
            line: place.as_ref().and_then(|(_, line)| *line),
            path: place.map(|(path, _)| path),
        };
        Record::new(&[note.key.as_ref()], input.now, Entry::BlockingNote(raised))
    };
    (input.journal.last_finding().0.saturating_add(1)..).zip(notes).map(record).collect()
}

/// What a note says after its prefix.
fn text_of<'a>(note: &ForgeNote<'a>) -> &'a str {
    if note.is_confidential {
        return "A note about a security bot's report";
    }
    note_class::prefix(note.body).map_or(note.body, |(_, rest)| rest)
}

pub(super) fn findings(input: &Input<'_>) -> Vec<Finding> {
    let mut recorded = input.journal.blocking_notes().peekable();
    if recorded.peek().is_none() {
        return Vec::new();
    }
    let notes: HashMap<_, _> = input.notes.iter().map(|note| (&note.key, note)).collect();
    recorded.map(|raised| finding(input, raised, notes.get(&raised.key).copied())).collect()
}

/// `note` is `None` if it was deleted.
fn finding(
    input: &Input<'_>,
    raised: Row<'_, BlockingNote>,
    note: Option<&ForgeNote<'_>>,
) -> Finding {
    let waives = |verb: &Verb| matches!(verb, Verb::Waive { finding, .. } if *finding == Some(raised.finding));
    let waiver =
        input.journal.granted().find(|it| waives(&it.verb) && it.target == input.pull.target);
    let state = match waiver {
        Some(_) => FindingState::Waived,
        None if is_withdrawn(input, raised, note) => FindingState::Fixed,
        None => FindingState::Open,
    };
    let path = raised.path.clone().unwrap_or(RepoPath::from_bytes([]));
    let line = raised.it.line.unwrap_or(0);
    let body = note.map(text_of).filter(|body| *body != raised.title);
    Finding {
        id: raised.finding,
        claim: Claim {
            at: Citation { path: path.clone(), line, quote: String::new() },
            severity: Severity::Blocker,
            title: raised.title.clone(),
            body: body.unwrap_or_default().into(),
            suggestion: None,
            related: Vec::new(),
        },
        place: Place { quote: QuoteIs::AtHead, ..Place::missing(path, line) },
        reviewers: BTreeSet::from([AgentName::new(raised.by.as_ref())]),
        providers: BTreeSet::new(),
        person: Some(raised.by.clone()),
        state,
        needs_human: None,
        awaits_judge: false,
        upheld: true,
        late: false,
        block_on: Severity::Blocker,
        could_block: true,
        ruling: None,
        dispute: DisputeState::NotForTheJudge,
        waiver: waiver.map(|it| it.it.clone()),
        has_left: false,
        thread: EffectId::of([raised.key.as_ref()]),
        line: raised.line,
    }
}

/// Whether the note's writer has resolved its thread, or has approved since.
fn is_withdrawn(
    input: &Input<'_>,
    raised: Row<'_, BlockingNote>,
    note: Option<&ForgeNote<'_>>,
) -> bool {
    let thread = note.and_then(|note| note.thread);
    let has_resolved = raised.resolvable
        && thread.is_some_and(|it| it.resolved && it.resolver.as_ref() == Some(&raised.by));
    let has_approved = input.journal.granted().any(|it| {
        let is_later = (it.given.as_second(), it.line) > (raised.written.as_second(), raised.line);
        matches!(it.verb, Verb::Approve { .. }) && it.actor == raised.by && is_later
    });
    has_resolved || has_approved
}
