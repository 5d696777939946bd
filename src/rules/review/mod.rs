//! What reviewers and the judge have said: seats, parts, attempts, findings and rulings.

mod asked;
pub mod at_merge;
pub mod attempts;
pub mod blocking_notes;
mod duplicates;
mod finding;
mod findings;
mod judge;
pub mod late;
pub mod losses;
mod parts;
pub mod pin;
pub mod pool;
pub mod receipts;
pub mod recheck;
pub mod roster;
pub mod rulings;
mod sameness;
mod seats;
pub mod setup;
mod status;
#[cfg(test)]
mod tests;
mod withdrawal;

pub use attempts::RetryState;
pub use finding::{DisputeState, Finding, FindingState, LastRuling, WhyHuman};
pub use judge::{JudgeBatch, MOST_BATCH_BYTES};
pub use losses::Loss;
pub use parts::{OwedPart, Reading};
pub use seats::{Seat, SeatProgress};
pub use status::ReviewStatus;
