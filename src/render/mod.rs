//! Every sentence that is posted or printed, and the escaping of untrusted text.

pub mod abilities;
mod actions;
mod answers;
mod audience;
pub mod ci_summary;
mod comments;
pub mod commits;
pub mod cost;
pub mod deliveries;
pub mod doctor;
pub mod drill;
mod english;
pub mod escape;
mod findings;
mod fix;
mod grammar;
pub mod inbox;
pub mod init;
mod markdown;
mod merge;
mod names;
mod notices;
mod panel;
pub mod people;
mod phrases;
pub mod proof;
pub mod push_rules;
mod reasons;
pub mod records;
mod replies;
pub mod stats;
mod status;
mod summary;
pub mod terminal;
#[cfg(test)]
mod tests;

pub use actions::{Action, job_label};
pub use answers::refused_command;
pub use audience::Audience;
pub use english::English;
pub use grammar::list;
pub use names::{finding_state_name, full_name, state_name, stop_kind_name, subject_name};
pub use panel::panel;
pub use status::unreadable_status;
