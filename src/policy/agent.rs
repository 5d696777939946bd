//! One agent of the policy, checked and with its defaults filled in.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::connection::Connection;
use super::effort::Effort;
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

/// With a lower limit on its output or its context, a model that thinks hard would be cut off.
const THINKING_OUTPUT_TOKENS: u32 = 16_000;
const THINKING_CONTEXT_TOKENS: u32 = 64_000;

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
    /// As the policy sets it. `None` leaves it to our defaults.
    pub effort: Option<Effort>,
    /// Whether the gate can go on without this agent, as with a fallback. If so, it waits only
    /// briefly for a server that is down. The rules set it for each job.
    pub is_replaceable: bool,
    /// The `key_file` of every agent in the policy. A child process must not read them.
    pub key_files: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AgentKind {
    Api {
        api: Api,
        /// `None` is the vendor's own server.
        base_url: Option<Url>,
        /// `None` if the key is renewed, or a custom server needs none.
        key_env: Option<String>,
        /// Whether the model gets tools that read the repository.
        tools: bool,
        /// `None` leaves the answer's length to the default for that API.
        max_output_tokens: Option<u32>,
        connection: Box<Connection>,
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

    pub fn connection(&self) -> Option<&Connection> {
        match &self.kind {
            AgentKind::Api { connection, .. } => Some(connection),
            AgentKind::Cli { .. } | AgentKind::Command { .. } => None,
        }
    }

    /// Whether a variable holds this agent's key, or the value of one of its headers.
    pub fn has_secret_in(&self, variable: &str) -> bool {
        self.key_env() == Some(variable)
            || self.connection().is_some_and(|it| it.header_variables().any(|it| it == variable))
    }

    /// The effort that the policy asks for. To go without it is a loss that must be reported.
    pub fn asked_effort(&self) -> Option<Effort> {
        self.effort.filter(|effort| *effort != Effort::Auto)
    }

    /// The effort for a review or a ruling. It defaults to high, if the limits leave room to think.
    pub fn review_effort(&self) -> Option<Effort> {
        if self.effort.is_some() || !self.is_model() {
            return self.asked_effort();
        }
        let has_short_output = matches!(
            self.kind,
            AgentKind::Api { max_output_tokens: Some(..THINKING_OUTPUT_TOKENS), .. }
        );
        let has_short_context = matches!(self.context_tokens, Some(..THINKING_CONTEXT_TOKENS));
        (!has_short_output && !has_short_context).then_some(Effort::High)
    }

    /// A linter reads the whole tree at once, and its findings skip the judge.
    pub fn is_linter(&self) -> bool {
        matches!(self.kind, AgentKind::Command { output: Output::Sarif, .. })
    }
}
