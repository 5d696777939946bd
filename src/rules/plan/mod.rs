//! What the engine does next for one subject, what it must look up, and what a sweep reads.

pub mod lease;
pub mod lost_commands;
pub mod needs;
mod next;
pub mod planner;
pub mod records;
mod reliance;
mod settle;
pub mod sweep;
#[cfg(test)]
mod tests;
pub mod versions;

pub use needs::Ancestry;
pub use next::{Guarded, Next, Plan};
pub use reliance::Reliance;
pub use sweep::{End, OpenPull, Shard};
