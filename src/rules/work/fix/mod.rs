//! rallygate's own commits: when an implementer works, and how its work reaches the branch.

pub mod chain;
pub mod edits;
mod history;
pub mod issue;
pub mod status;
pub mod steps;

pub use chain::{Chain, Push};
pub use status::{FixState, FixStatus, FixStop, Obstacle};
