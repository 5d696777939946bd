//! What people have said: their requests, who may give which, roles, and the tally of votes.

mod approvals;
mod authority;
pub mod document;
pub mod intents;
mod objections;
pub mod outsiders;
pub mod pushers;
pub mod requests;
pub mod roles;
mod seen;
mod sign_off;
mod tally;
#[cfg(test)]
mod tests;
mod votes;

pub use approvals::Lapse;
pub use objections::Objection;
pub use requests::Request;
pub use roles::{Need, Role};
pub use sign_off::SignOff;
pub use tally::{RoleStatus, StaleApproval, Tally};
