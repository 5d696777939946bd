//! Table tests of people's commands and votes.

mod authority;
mod doubt;
mod pushers;
mod renames;
mod seen;
mod skips;
mod tally;
