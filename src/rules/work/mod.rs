//! What rallygate owes beside the verdict: agent calls, triage, fixes, deliveries and the merge.

pub mod answer;
pub mod briefs;
pub mod costs;
pub mod fix;
pub mod job;
pub mod merge;
mod owed;
pub mod precedents;
mod review_jobs;
#[cfg(test)]
mod tests;
pub mod triage;
pub mod watch;

pub use answer::{Ended, JobAnswer};
pub use job::{CaseCode, FixOrder, FixTask, Job, JobOrder, JudgeOrder, ReviewOrder};
pub use merge::MergeState;
pub use owed::OwedWork;
