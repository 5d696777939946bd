//! Parses and checks `.rallygate.toml`.

mod agent;

pub use agent::{AgentKind, AgentSpec, Api, Cli, Output, Publish};
