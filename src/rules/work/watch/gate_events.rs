//! The events that the gate itself gives: its changes of state, overrides and a bypass.

use jiff::Timestamp;

use crate::domain::digest::TextDigest;
use crate::domain::facts::{PullState, State};
use crate::domain::record::{Event, GateAt, GateRecord, Record, Verb};
use crate::domain::text;
use crate::domain::watch::EventKind;
use crate::rules::input::{Input, Row};
use crate::rules::verdict::status_name;

/// All of them so far, in the order of the journal.
pub(super) fn all(input: &Input<'_>) -> Vec<Event> {
    let mut events: Vec<(usize, Event)> = overrides(input).collect();
    let mut last = None;
    for gate in input.journal.gates().filter(|gate| gate.pull == PullState::Open) {
        if last.replace(gate.state) != Some(gate.state) {
            events.push((gate.line, new_state(gate)));
        }
    }
    events.sort_by_key(|(line, _)| *line);
    events.into_iter().map(|(_, event)| event).chain(bypass(input)).collect()
}

/// Its key comes from a record's id or the head, so it is never edited.
fn event(kind: EventKind, id: &str, summary: &str, happened: Option<Timestamp>) -> Event {
    Event {
        key: kind.key(format!("{id:.12}")),
        kind,
        revision: 1,
        digest: TextDigest::of([id]),
        author: None,
        summary: text::gist(summary),
        happened,
        gate: None,
    }
}

fn of_record(kind: EventKind, record: &Record, summary: &str) -> Event {
    event(kind, record.id.as_ref(), summary, Some(record.at))
}

fn new_state(gate: Row<'_, GateRecord>) -> Event {
    let which = if gate.context.is_advisory() { "advisory gate" } else { "gate" };
    let summary = format!("the {which} is {} on {}", gate.state.name(), gate.head.short());
    let at = GateAt { state: gate.state, head: gate.head.clone() };
    Event { gate: Some(at), ..of_record(EventKind::Gate, gate.record, &summary) }
}

fn overrides(input: &Input<'_>) -> impl Iterator<Item = (usize, Event)> {
    input.journal.granted().filter_map(|intent| {
        let Verb::Override { reason, .. } = &intent.verb else { return None };
        let event = of_record(EventKind::Override, intent.record, reason);
        Some((intent.line, Event { author: Some(intent.actor.clone()), ..event }))
    })
}

/// Set if the pull request was merged into a gated branch without a pass on its head.
pub(super) fn bypass(input: &Input<'_>) -> Option<Event> {
    let pull = &input.pull;
    let state = input.journal.last_gate_of(pull).map(|gate| gate.state);
    if pull.state != PullState::Merged
        || state == Some(State::Approved)
        || !status_name::is_gated(input.valid_policy(), &input.repository, &pull.target)
    {
        return None;
    }
    let summary = match state {
        Some(state) => {
            format!("merged without a pass: the gate was {} on {}", state.name(), pull.head.short())
        }
        None => format!("merged without a pass: no run had seen {}", pull.head.short()),
    };
    let at = GateAt { state: state.unwrap_or(State::Pending), head: pull.head.clone() };
    Some(Event { gate: Some(at), ..event(EventKind::Bypass, pull.head.as_ref(), &summary, None) })
}
