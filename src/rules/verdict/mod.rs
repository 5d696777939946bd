//! Whether the change may merge. Start reading at `proof.rs`.

mod assessment;
mod blocker;
mod decision;
mod files;
mod findings;
mod proof;
pub mod queue;
mod roles;
mod seats;
pub mod status_name;
#[cfg(test)]
mod tests;

pub use assessment::Assessment;
pub use blocker::{Blocker, Shut};
pub use decision::Verdict;
pub use files::{Cover, CoveredFile};
pub use findings::Closure;
pub use proof::{Basis, Proof};
pub use queue::QueueMember;
pub use roles::ApprovedRole;
