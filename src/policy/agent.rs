//! One agent of the policy, checked and with its defaults filled in.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::domain::ids::{AgentName, Login, Model, Provider};
use crate::domain::money::Price;

/// The variables that can hold our forge token. No agent gets them.
pub const FORGE_SECRETS: [&str; 7] = [
    "RALLYGATE_TOKEN",
    "RALLYGATE_APP_KEY",
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "GITLAB_TOKEN",
    "GITEA_TOKEN",
    "CI_JOB_TOKEN",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AgentSpec {
    pub name: AgentName,
    pub model: Model,
    pub provider: Provider,
    pub kind: AgentKind,
    /// The time allowed for one task, with its retries and tool calls.
    pub timeout: Duration,
    /// The model's context. A change is split into parts that leave room for tools and the answer.
    pub context_tokens: Option<u32>,
    pub publish: Publish,
    /// `None` if unknown.
    pub price: Option<Price>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AgentKind {
    Api {
        api: Api,
        /// `None` is the vendor's own server.
        base_url: Option<Url>,
        /// `None` for a custom server that needs no key.
        key_env: Option<String>,
        /// Whether the model gets tools that read the repository.
        tools: bool,
        /// `None` leaves the answer's length to the default for that API.
        max_output_tokens: Option<u32>,
    },
    Cli {
        cli: Cli,
        base_url: Option<Url>,
        /// `None` is the CLI's usual variable or, failing that, its login.
        key_env: Option<String>,
        /// Variables to pass on.
        env: Vec<String>,
        /// Folders that it may read beyond the system's, such as toolchains. `~` is our home.
        read: Vec<String>,
    },
    Command {
        /// A relative path with a `/` is read from the default branch.
        program: String,
        args: Vec<String>,
        env: Vec<String>,
        read: Vec<String>,
        output: Output,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    Anthropic,
    OpenAi,
    Gemini,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Cli {
    Claude,
    Codex,
    Gemini,
    Opencode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Output {
    Json,
    Sarif,
}

/// Who posts a seat's marker comment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Publish {
    Rallygate,
    Itself { author: Login },
}

impl AgentSpec {
    pub fn is_model(&self) -> bool {
        !matches!(self.kind, AgentKind::Command { .. })
    }

    pub fn key_env(&self) -> Option<&str> {
        match &self.kind {
            AgentKind::Api { key_env, .. } | AgentKind::Cli { key_env, .. } => key_env.as_deref(),
            AgentKind::Command { .. } => None,
        }
    }

    /// A linter reads the whole tree at once, and its findings skip the judge.
    pub fn is_linter(&self) -> bool {
        matches!(self.kind, AgentKind::Command { output: Output::Sarif, .. })
    }
}
