//! Whether each commit on a gated branch had passed the gate when it landed.

pub mod causes;
pub mod line;
pub mod local;
mod recorded;
mod report;
#[cfg(test)]
mod tests;

pub use recorded::{Decided, Recorded};
pub use report::{Audit, AuditVerdict, AuditedCommit, BeforeGate, Comparison, Landing, NoPass};
