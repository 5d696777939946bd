//! Table tests of people's commands and votes.

mod authority;
mod renames;
mod skips;
mod tally;
