//! Every decision, as pure functions of a snapshot: no I/O and no clock.
//!
//! Each layer uses only those above it in this list:
//!
//! | layer | gives |
//! |---|---|
//! | [`input`] | the snapshot, with its journal folded once |
//! | [`review`], [`people`] | what models and people have said |
//! | [`verdict`] | a proof that the change may merge, or what blocks it |
//! | [`work`] | the agent calls, pushes and merges that are owed |
//! | [`publish`] | the statuses, comments and threads that show all this |
//! | [`plan`] | what the engine does next |
//! | [`audit`] | whether what landed on a branch had passed |

pub mod audit;
pub mod input;
pub mod people;
pub mod plan;
pub mod publish;
pub mod review;
#[cfg(test)]
pub mod testing;
pub mod verdict;
pub mod work;
