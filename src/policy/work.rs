//! The policy's settings for budgets, fixes, merges and triage.

use std::time::Duration;

use super::globs::Globs;
use crate::domain::ids::{AgentName, Login};
use crate::domain::merge::Method;
use crate::domain::money::Money;

#[derive(Clone, Copy, Debug, Default)]
pub struct Budget {
    pub tokens_per_change: Option<u64>,
    pub usd_per_change: Option<Money>,
    pub tokens_per_month: Option<u64>,
    pub usd_per_month: Option<Money>,
}

impl Budget {
    pub fn is_monthly(&self) -> bool {
        self.tokens_per_month.is_some() || self.usd_per_month.is_some()
    }
}

#[derive(Clone, Debug)]
pub struct Fix {
    /// `None` if nothing is to be fixed.
    pub agent: Option<AgentName>,
    pub always: bool,
    pub checks: Checks,
    pub max_rallies: u32,
    /// How often a draft goes back to its implementer in one rally.
    pub retries: u32,
    /// A writer who puts it on an issue asks for a pull request.
    pub label: String,
    /// What no fix may edit: the policy, CI files, CODEOWNERS, and what the policy adds.
    pub protected: Globs,
}

/// The commands that must pass on every commit that rallygate makes.
#[derive(Clone, Debug)]
pub struct Checks {
    /// A relative program with a `/` is read from the default branch.
    pub commands: Vec<Vec<String>>,
    /// Variables to pass on.
    pub env: Vec<String>,
    /// Folders that they may read beyond the system's, such as toolchains. `~` is our home.
    pub read: Vec<String>,
    /// The `key_file` of every agent in the policy. A check must not read them.
    pub key_files: Vec<String>,
    /// For each command.
    pub timeout: Duration,
}

#[derive(Clone, Debug)]
pub struct Merge {
    pub on_pass: bool,
    pub method: Method,
    /// Checks that must be present, beyond those that the pull request has shown before.
    pub checks: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Triage {
    pub agent: AgentName,
    /// Whether a note may lead to a commit.
    pub fixes: bool,
    pub review_bots: Vec<Login>,
    pub security_bots: Vec<Login>,
    pub operators: Vec<Login>,
}
