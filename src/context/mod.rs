//! The code around a change: what a reviewer is given of it, and whether that has changed since.

mod changed;
mod check;
mod definitions;
mod excerpts;
mod file_context;
mod fingerprint;
mod gather;
mod layout;
mod listing;
mod scan;
mod search;
mod sources;
#[cfg(test)]
mod tests;

pub use check::{Versions, check, new_uses};
pub use definitions::look_up as look_up_definitions;
pub use excerpts::Excerpts;
pub use gather::Surroundings;
pub use listing::{numbered, use_line, within};
pub use scan::{Found, Query, Sought, scan};
pub use sources::Sources;
