//! Table tests of people's commands and votes.

mod authority;
mod doubt;
mod renames;
mod seen;
mod skips;
mod tally;
