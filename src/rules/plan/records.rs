//! The records that follow from what people said, from agents' answers and from the verdict.

use std::cell::LazyCell;

use crate::domain::digest::InputsDigest;
use crate::domain::facts::{PullState, State};
use crate::domain::ids::Subject;
use crate::domain::record::Refusal;
use crate::domain::record::{Entry, GateRecord, MergeAttempt, Record, Sealed};
use crate::rules::input::{Input, Rally, stored_ids};
use crate::rules::people::{document, intents, pushers};
use crate::rules::review::Finding;
use crate::rules::review::{ReviewStatus, blocking_notes, pool, receipts};
use crate::rules::verdict::{Assessment, Blocker};
use crate::rules::work::merge;

/// The next records of what people have said. A report counts them too, though it stores nothing.
pub fn new_intents(input: &Input<'_>) -> Vec<Record> {
    let (Some(identity), None) = (input.identity(), &input.damage) else { return Vec::new() };
    if matches!(input.subject, Subject::Document(_))
        && let Some(record) = document::unrecorded(input).or_else(|| seal(input))
    {
        return vec![record];
    }
    let findings = LazyCell::new(|| Rally::of(input).map(|it| ReviewStatus::of(&it).findings));
    let disputes = |id| {
        let finding = findings.iter().flatten().find(|it| it.id == id);
        finding.map_or(Some(Refusal::UnknownFinding), Finding::dispute_refusal)
    };
    match intents::unrecorded(input, identity, &disputes) {
        none if none.is_empty() => blocking_notes::unrecorded(input),
        records => records,
    }
}

/// [`new_intents`], and then the state that follows, for a command that does no more than that.
pub fn new_intents_and_gate(input: &Input<'_>) -> Vec<Record> {
    let mut records = new_intents(input);
    if records.is_empty() {
        let rally = Rally::of(input);
        records.extend(gate(input, rally.as_ref(), &Assessment::of(input, rally.as_ref())));
    }
    records
}

/// A document that has passed is approved for good.
fn seal(input: &Input<'_>) -> Option<Record> {
    if input.journal.document_request().is_none() || input.journal.seal().is_some() {
        return None;
    }
    let Assessment { verdict, tally, overridden, .. } = Assessment::of(input, None);
    verdict.proof().ok()?;
    let roles = tally.roles.iter().map(|it| it.role.name.clone()).collect();
    let approvers = tally.approvers().into_iter().chain(overridden.map(|it| it.actor)).collect();
    Some(Record::new(&[], input.now, Entry::Sealed(Sealed { roles, approvers })))
}

/// The next record that follows from the answers so far: findings' ids, a missing key, a receipt.
pub(super) fn review_progress(rally: &Rally<'_>, assessment: &Assessment) -> Option<Record> {
    let ReviewStatus { seats, judge, .. } = &assessment.review;
    let mut missing_keys = (seats.iter().map(|seat| &seat.unrecorded))
        .chain(judge.iter().map(|judge| &judge.unrecorded))
        .flatten();
    pool::unrecorded(rally)
        .or_else(|| if assessment.is_busy() { missing_keys.next().cloned() } else { None })
        .or_else(|| receipts::unrecorded(rally, seats))
}

/// The record of the gate's state, unless the last one says the same.
pub(super) fn gate(
    input: &Input<'_>,
    rally: Option<&Rally<'_>>,
    assessment: &Assessment,
) -> Option<Record> {
    let pull = &input.pull;
    let is_skip_used = input.is_change() && assessment.overridden.is_none();
    let (state, blockers) = (assessment.verdict.state(), assessment.verdict.blockers());
    let is_pending = state == State::Pending && pull.state == PullState::Open;
    let record = GateRecord {
        head: pull.head.clone(),
        identity: input.identity().cloned(),
        target: pull.target.clone(),
        context: assessment.context.clone(),
        pull: pull.state,
        state,
        parts: assessment.tally.parts(),
        owed: assessment.owed().map(|it| it.role.name.clone()).collect(),
        approvers: assessment.verdict.proof().is_ok().then(|| assessment.tally.approvers()),
        pushers: pushers::all(input),
        skipped: if is_skip_used { rally.and_then(|rally| rally.skip.clone()) } else { None },
        inputs: inputs(input, assessment),
        awaits_person: is_pending.then(|| blockers.iter().all(Blocker::awaits_person)),
    };
    let is_news = input.journal.gates().next_back().is_none_or(|last| {
        // That an older record lacks these fields is no news.
        let awaits_person = last.awaits_person.or(record.awaits_person);
        let approvers = last.approvers.clone().or_else(|| record.approvers.clone());
        GateRecord { awaits_person, approvers, ..last.it.clone() } != record
    });
    is_news.then(|| input.decide(Entry::Gate(record)))
}

/// A run that finds these changed appends a `gate` record, which makes the lease's holder look again.
fn inputs(input: &Input<'_>, assessment: &Assessment) -> InputsDigest {
    if input.pinned.is_none() {
        return InputsDigest::of([""; 0]);
    }
    let (pull, policy) = (&input.pull, input.valid_policy().map_or("", |it| it.digest.as_ref()));
    // A reply in a thread leaves no record of its own, but it makes the judge busy.
    let (rally, is_busy) = (assessment.review.rally, assessment.is_busy());
    let work = format!("{rally} {} {} {is_busy}", pull.draft, stored_ids::slot(&pull.slot));
    InputsDigest::of([pull.title.trim(), pull.description.trim(), policy, &work])
}

/// The record that this run is about to merge, unless the journal has it.
pub(super) fn merge_attempt(input: &Input<'_>) -> Option<Record> {
    let (head, run) = (input.pull.head.clone(), input.run.id.clone());
    let is_recorded = merge::attempts(input).iter().any(|it| it.run == run);
    (!is_recorded).then(|| input.decide(Entry::Merge(MergeAttempt { head, run, result: None })))
}
