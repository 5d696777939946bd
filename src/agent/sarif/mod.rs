//! Turns a linter's SARIF 2.1.0 report into a review of what a change causes.

mod find;
mod log;
mod place;
mod report;
mod review;
#[cfg(test)]
mod tests;

pub use report::{Problems, Report, unreadable};
pub use review::Review;
