//! The loop (observe, plan, execute, record) and its executors. It decides nothing itself.

mod audit;
mod branches;
mod commands;
mod deliver;
mod effects;
mod guidance;
mod jobs;
mod merge_queue;
mod observe;
mod outcome;
mod pin;
mod policy;
mod quotes;
mod services;
mod session;
mod source;
mod staging;
mod stop;
mod sweep;

pub use audit::{AuditScope, Auditor};
#[cfg(test)]
pub use branches::Branches;
pub use jobs::{Progress, Workers};
pub use observe::{Observer, PendingApprovals};
pub use outcome::{Outcome, Postponed};
pub use pin::owners;
pub use policy::{Bases, PolicyFile, PolicyReader, base_in};
pub use services::Engine;
#[cfg(test)]
pub use source::Source;
pub use source::Sources;
pub use stop::StopSignal;
pub use sweep::Survey;
