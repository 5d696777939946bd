//! Stages records: adds them to a snapshot's journal in memory, so that later decisions see them
//! before they are stored.

use crate::domain::fault::{Code, Fault, Result};
use crate::domain::record::Record;
use crate::render::English;
use crate::rules::input::{Input, Snapshot};
use crate::rules::plan::{Next, Plan, planner};
use crate::rules::publish::GateView;

/// Guards against rules that never stop producing records.
const MAX_ROUNDS: usize = 10_000;

/// Stages the records that the planner asks for, until it gives a plan to execute.
pub fn plan(snapshot: &mut Snapshot) -> Result<(Plan, GateView)> {
    for _ in 0..MAX_ROUNDS {
        match planner::next(snapshot, &English) {
            Next::Append(records) => snapshot.journal.records.extend(records),
            Next::Execute { plan, gate } => return Ok((plan, *gate)),
        }
    }
    Err(no_progress())
}

/// Stages the records that `next` returns, until it returns none.
pub fn add(snapshot: &mut Snapshot, next: impl Fn(&Input<'_>) -> Vec<Record>) -> Result<()> {
    for _ in 0..MAX_ROUNDS {
        match next(&Input::of(snapshot)) {
            records if records.is_empty() => return Ok(()),
            records => snapshot.journal.records.extend(records),
        }
    }
    Err(no_progress())
}

/// The error for a loop that has reached its limit without finishing.
pub fn no_progress() -> Fault {
    let hint =
        "run again; if this repeats, raise `journal.lease`, and report it with `rallygate log`";
    Fault::new(Code::Conflict, "the run makes no headway", hint)
}
