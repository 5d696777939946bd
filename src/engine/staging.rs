//! Adds to a snapshot the records that follow from it, before any of them is stored.

use crate::domain::fault::{Code, Fault, Result};
use crate::domain::record::Record;
use crate::render::English;
use crate::rules::input::{Input, Snapshot};
use crate::rules::plan::{Next, Plan, planner};
use crate::rules::publish::GateView;

const ROUNDS: usize = 10_000;

/// Plans until nothing more is to be recorded.
pub fn plan(snapshot: &mut Snapshot) -> Result<(Plan, GateView)> {
    for _ in 0..ROUNDS {
        match planner::next(snapshot, &English) {
            Next::Append(records) => snapshot.journal.records.extend(records),
            Next::Execute { plan, gate } => return Ok((plan, *gate)),
        }
    }
    Err(circling())
}

/// Adds what `next` gives, until it gives nothing.
pub fn add(snapshot: &mut Snapshot, next: impl Fn(&Input<'_>) -> Vec<Record>) -> Result<()> {
    for _ in 0..ROUNDS {
        match next(&Input::of(snapshot)) {
            records if records.is_empty() => return Ok(()),
            records => snapshot.journal.records.extend(records),
        }
    }
    Err(circling())
}

pub fn circling() -> Fault {
    let hint =
        "run again; if this repeats, raise `journal.lease`, and report it with `rallygate log`";
    Fault::new(Code::Conflict, "the run makes no headway", hint)
}
