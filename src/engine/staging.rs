//! Adds to a snapshot the records that follow from it, before any of them is stored.

use crate::domain::fault::{Code, Fault, Result};
use crate::domain::record::Record;
use crate::render::English;
use crate::rules::{self, Plan, Snapshot, Step};

const ROUNDS: usize = 10_000;

/// Plans until the plan is more than appends.
pub fn plan(snapshot: &mut Snapshot) -> Result<Plan> {
    for _ in 0..ROUNDS {
        let plan = rules::plan(snapshot, &English);
        if !matches!(plan.steps.first(), Some(Step::Append(_))) {
            return Ok(plan);
        }
        snapshot.journal.records.extend(plan.steps.into_iter().filter_map(|step| match step {
            Step::Append(record) => Some(*record),
            _ => None,
        }));
    }
    Err(circling())
}

/// Adds what `next` gives, until it gives nothing.
pub fn add(snapshot: &mut Snapshot, next: impl Fn(&Snapshot) -> Vec<Record>) -> Result<()> {
    for _ in 0..ROUNDS {
        match next(snapshot) {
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
