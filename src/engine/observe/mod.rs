//! Reads the forge, the journal and the code into a snapshot. It can write nothing.

mod cache;
mod grounds;
mod issues;
mod lookups;
mod monthly_spending;
mod observer;
mod pending_approvals;
mod policy;
mod read;
mod reports;
mod snapshot;
mod view;

pub(super) use cache::ObserveCache;
pub(super) use observer::Observation;
pub use observer::Observer;
pub use pending_approvals::PendingApprovals;
