//! Table tests of the review.

mod disputes;
mod evidence;
mod findings;
mod merged;
mod rechecks;
mod rules;
mod seats;
