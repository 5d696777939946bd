//! GitHub, hosted or Enterprise Server.
//!
//! Reads use GraphQL, which alone knows whether a comment was edited and which threads are
//! resolved. Writes use REST, which names the permission that a token lacks.

mod adapter;
mod address;
mod api;
mod app;
mod checks;
mod connect;
mod conversation;
mod graphql;
mod history;
mod inspect;
mod issues;
mod members;
mod merges;
mod observe;
mod organisation;
mod pulls;
mod pushes;
mod queue;
mod refusal;
mod rulesets;
mod setup;
mod threads;
mod transport;
mod wire;
mod write;

pub use adapter::GitHubAdapter;
