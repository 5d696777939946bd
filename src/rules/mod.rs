//! Every decision, as pure functions of a [`Snapshot`]: no I/O and no clock.

mod attempts;
pub mod briefs;
pub mod command;
mod findings;
mod gate;
mod history;
mod intents;
mod judge;
mod lease;
mod ledger;
pub mod marker;
pub mod needs;
mod plan;
mod pool;
mod rally;
mod receipts;
mod seats;
mod show;
mod snapshot;
pub mod status;
mod step;
pub mod sweep;
mod threads;
mod units;

pub use attempts::Setback;
pub use findings::{Finding, Human, Standing};
pub use gate::{Gate, Reason};
pub use lease::{parting, unsettle};
pub use plan::plan;
pub use seats::{Progress, Seat};
pub use snapshot::{Mode, Pinned, Places, Run, Sibling, Snapshot};
pub use step::{Effect, Guarded, Job, Plan, Step, Wording, Work};
