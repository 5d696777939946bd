//! Parses and checks `.rallygate.toml`.

mod agent;
mod base;
mod check;
mod checked;
pub mod codeowners;
mod connection;
mod duration;
mod effort;
mod error;
mod file;
mod globs;
mod loosening;
#[cfg(test)]
mod manual;
mod overrides;
mod parse;
mod people;
mod prices;
mod program;
mod rule;
mod schema;
mod setting;
mod spanned;
#[cfg(test)]
mod tests;
mod work;

pub use agent::{AgentKind, AgentSpec, Api, Cli, FORGE_SECRETS, Output, Publish};
pub use base::Base;
pub use checked::{Guard, Judge, Panel, Policy, Restriction};
pub use connection::{Auth, Connection, HeaderValue, Protocol, RenewedKey};
pub use duration::duration;
pub use effort::Effort;
pub use globs::Globs;
pub use overrides::Overrides;
pub use parse::{FILE_NAME, PolicyFiles};
pub use program::{TRUSTED, interpreter};
pub use rule::Rule;
pub use schema::schema;
pub use work::{Checks, Triage};
