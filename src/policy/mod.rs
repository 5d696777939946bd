//! Parses and checks `.rallygate.toml`.

mod agent;
mod check;
pub mod codeowners;
mod error;
mod file;
mod globs;
#[cfg(test)]
mod manual;
mod overrides;
mod people;
#[cfg(test)]
mod tests;
mod work;

use std::collections::BTreeMap;
use std::time::Duration;

pub use agent::{AgentKind, AgentSpec, Api, Cli, FORGE_SECRETS, Output, Publish};
pub use file::duration;
pub use globs::Globs;
pub use overrides::Overrides;
pub use people::{Role, Skip};
pub use work::{Budget, Checks, Fix, Merge, Triage};

use crate::domain::fault::Result;
use crate::domain::finding::{Axis, Severity};
use crate::domain::ids::{AgentName, Branch, Digest, Login, Provider, TargetName};
use crate::domain::text;
use crate::domain::watch::Destination;

pub const FILE_NAME: &str = ".rallygate.toml";
pub const SCHEMA: &str = include_str!("schema.json");

#[derive(Clone, Debug)]
pub struct Policy {
    /// Of the file's text.
    pub digest: Digest,
    pub language: String,
    /// `None` means the repository's admins.
    pub maintainers: Option<Vec<Login>>,
    /// In the file's order.
    pub agents: Vec<AgentSpec>,
    pub panel: Panel,
    /// Bonus seats that one run adds.
    pub guests: Vec<AgentName>,
    pub judge: Judge,
    pub fallback: BTreeMap<AgentName, Vec<AgentName>>,
    pub axes: Vec<Axis>,
    pub block_on: Severity,
    pub ignore: Globs,
    /// File names, looked for in every folder above a changed file.
    pub guidance: Vec<String>,
    pub review_drafts: bool,
    pub review_outsiders: bool,
    pub restrictions: Vec<Restriction>,
    /// The targets whose status is plain `rallygate`. `None` means the default branch.
    pub gated_branches: Option<Vec<Branch>>,
    /// In the file's order.
    pub roles: Vec<Role>,
    /// Whether each CODEOWNERS rule that a change touches is a role.
    pub codeowners: bool,
    /// How long a verdict may be owed before a sweep reminds of it, and again.
    pub remind_after: Option<Duration>,
    pub skips: Vec<Skip>,
    pub budget: Budget,
    pub fix: Fix,
    pub merge: Merge,
    pub triage: Option<Triage>,
    pub targets: BTreeMap<TargetName, Destination>,
    pub lease: Duration,
    /// How long a closed pull request's journal stays on the journal branch.
    pub archive_after: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Panel {
    Named {
        required: Vec<AgentName>,
        bonus: Vec<AgentName>,
    },
    /// Two providers are required, as far as keys allow. `bonus` are never among them; where it is
    /// `None`, every other agent that has its key is a bonus seat.
    FromKeys {
        bonus: Option<Vec<AgentName>>,
    },
    /// The policy names no agent: one built-in agent for each provider that has its key.
    BuiltIn,
    /// People alone decide.
    Nobody,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Judge {
    /// The first required agent that is a model.
    Default,
    Named(AgentName),
    None,
}

#[derive(Clone, Debug)]
pub struct Restriction {
    pub paths: Globs,
    pub allow: Vec<Provider>,
}

impl Policy {
    /// Reads a policy file. `name` is what errors call it. An empty file gives the defaults.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let text = text::from_utf16(bytes);
        let text = match &text {
            Some(text) => text.as_str(),
            None => std::str::from_utf8(bytes).map_err(|at| error::not_text(name, bytes, at))?,
        };
        let text = text.trim_start_matches('\u{feff}');
        let text = &*text.replace("\r\n", "\n").replace('\r', "\n");
        let file = toml::from_str(text).map_err(|error| error::from_toml(&error, text));
        file.and_then(|file| check::policy(file, Digest::of([text])))
            .map_err(|mistake| mistake.into_fault(name, text))
    }

    pub fn agent(&self, name: &AgentName) -> Option<&AgentSpec> {
        self.agents.iter().find(|agent| agent.name == *name)
    }
}
