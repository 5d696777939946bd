//! Executes jobs: one agent call each, whose answer or failure becomes a record.

mod call;
mod code;
mod fix;
mod implementer;
mod workers;

pub use implementer::ImplementerSession;
pub use workers::{Progress, Workers};
