//! Works out which repository and which targets a command is about, and connects to them.

mod bases;
mod checkout;
mod ci_event;
mod ci_job;
mod connection;
mod location;
mod many;
mod project;
mod selection;
mod target;

pub use ci_job::read_ci_variables;
pub use location::Location;
pub use many::{OrgArg, Visited};
pub use project::{Project, policy_file};
pub use selection::{ForgeChoice, Selection, given_forge, given_repo};
