//! Table tests of the planner.

mod leasing;
mod order;
