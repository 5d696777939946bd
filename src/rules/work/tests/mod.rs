//! Table tests of the work that is owed.

mod budget;
mod merging;
