//! GitLab, hosted or self-managed.

mod adapter;
mod address;
mod api;
mod checks;
mod ci;
mod connect;
mod edits;
mod heading;
mod history;
mod inspect;
mod issues;
mod locate;
mod members;
mod memo;
mod merge_requests;
mod merges;
mod moves;
mod notes;
mod observe;
mod organisation;
mod pulls;
mod push_rules;
mod pushes;
mod quick_actions;
mod reviews;
mod statuses;
mod threads;
mod topic;
mod wire;

pub use adapter::GitLabAdapter;
