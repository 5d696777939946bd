//! Turns requests into the journal's `intent` records.

use super::requests::Request;
use super::{authority, outsiders, requests};
use crate::domain::digest::Identity;
use crate::domain::ids::Subject;
use crate::domain::record::{Cause, Entry, Intent, Record, Verb};
use crate::rules::input::{Input, Row, Snapshot, marker};

/// The records of the new requests.
pub fn unrecorded(
    input: &Input<'_>,
    identity: &Identity,
    disputes: authority::DisputeCheck<'_>,
) -> Vec<Record> {
    let is_document = matches!(input.subject, Subject::Document(_));
    let mut records = Vec::new();
    let admission = outsiders::admit(input, requests::unrecorded(input));
    let mut requests = admission.admitted.into_iter().peekable();
    while let Some(request) = requests.next() {
        let intent = authority::authorize(input, identity, &request, disputes);
        // A granted reset is recorded only in the journal that it starts.
        if intent.refusal.is_some() || !matches!(intent.verb, Verb::Reset { .. }) {
            records.push(record(input, intent));
        }
        // An approval may settle a document for good, so its comments are recorded one at a time.
        let is_comment_done = requests.peek().is_none_or(|next| !next.continues_a_comment());
        if is_document && is_comment_done && !records.is_empty() {
            break;
        }
    }
    records
}

/// Whether a command of someone without write access gets no record, as there were too many.
pub fn is_any_passed_over(input: &Input<'_>) -> bool {
    outsiders::admit(input, requests::unrecorded(input)).is_any_over_the_limit
}

/// If a granted `/rally reset` has not been carried out: the first records of the new journal.
pub fn reset(input: &Input<'_>, identity: &Identity) -> Option<Vec<Record>> {
    let is_answered = |request: &Request<'_>| {
        marker::answer(&request.cause).is_some_and(|effect| input.comment_for(&effect).is_some())
    };
    let requests = requests::unrecorded(input);
    let resets =
        requests.iter().filter(|it| matches!(it.verb, Verb::Reset { .. }) && !is_answered(it));
    let intent = resets
        .map(|request| authority::authorize(input, identity, request, &|_| None))
        .rfind(|intent| intent.refusal.is_none())?;
    let seen = input.comment_for(&marker::summary()).and_then(|(_, marker)| marker.seen);
    let intent = record(input, intent);
    let restart = Record::new(&[intent.id.as_ref()], input.now, Entry::Restart(seen));
    Some(vec![restart, intent])
}

fn record(snapshot: &Snapshot, intent: Intent) -> Record {
    let cause = match &intent.cause {
        Cause::Comment(id, index) => format!("{id}/{index}"),
        Cause::CommandLine(run) => run.to_string(),
        Cause::Review(id) => format!("review {id}"),
        Cause::Label(at) => format!("label {at}"),
    };
    Record::new(&[&cause], snapshot.now, Entry::Intent(intent))
}

/// The overrides that were given for this version of the change, into any target. Oldest first.
pub fn overrides<'a>(
    input: &Input<'a>,
    identity: &Identity,
) -> impl DoubleEndedIterator<Item = Row<'a, Intent>> {
    input.journal.granted().filter(move |intent| {
        matches!(intent.verb, Verb::Override { .. }) && intent.identity == *identity
    })
}

/// The override that is in force for this version of the change, into its present target.
pub fn last_override<'a>(input: &Input<'a>, identity: &Identity) -> Option<Row<'a, Intent>> {
    overrides(input, identity).rfind(|it| it.target == input.pull.target || !input.is_change())
}
