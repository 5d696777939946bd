//! Table tests of the review.

mod findings;
mod seats;
