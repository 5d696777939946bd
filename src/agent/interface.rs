//! What every kind of agent implements, and what it is given for one task.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;

use async_trait::async_trait;

use crate::domain::brief::{FixBrief, JudgeBrief, ReviewBrief, TriageBrief};
use crate::domain::draft::{Draft, DraftProblem};
use crate::domain::finding::{Failure, FailureKind, LostAbility, Usage};
use crate::git::Files;
use crate::policy::{AgentSpec, Checks, Effort};

/// Environment variables, by name.
pub type Env = BTreeMap<OsString, OsString>;

#[derive(Clone, Copy, Debug)]
pub enum Task<'a> {
    Review(&'a ReviewBrief),
    Judge(&'a JudgeBrief),
    Triage(&'a TriageBrief),
}

/// The code that an agent may see.
#[derive(Clone)]
pub struct Workspace {
    /// The pinned head, without the paths that are barred to this agent.
    pub head: Arc<dyn Files>,
    /// The files before the change, without the same paths. A linter's report is compared with theirs.
    pub base: Arc<dyn Files>,
    /// The default branch, which a command's relative program is read from.
    pub trusted: Arc<dyn Files>,
}

/// The text that tells a model its task, in three parts from the most stable to the least.
#[derive(Clone, Debug)]
pub struct Prompt {
    /// Fixed text: the same for every change, so that providers can cache it.
    pub instructions: String,
    /// Guidance and description: the same for each part of one review.
    pub background: String,
    /// The diff or the cases.
    pub material: String,
}

impl Prompt {
    pub fn bytes(&self) -> usize {
        self.instructions.len() + self.background.len() + self.material.len()
    }

    pub fn joined(&self) -> String {
        [&*self.instructions, &self.background, &self.material].join("\n\n")
    }
}

/// One question, in a fresh session.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub task: Task<'a>,
    pub prompt: &'a Prompt,
    /// The JSON Schema of the answer.
    pub schema: &'a serde_json::Value,
    pub workspace: &'a Workspace,
    pub effort: Option<Effort>,
}

#[async_trait]
pub trait Agent: Send + Sync {
    /// The agent's final text, which the caller validates. Tokens are added to `activity` as they are
    /// spent, so that a failed call is counted too. Dropping the future ends all that it started.
    async fn ask(&self, call: &Call<'_>, activity: &mut Activity) -> Result<String, Failure>;
}

/// Makes agents from their settings in the policy.
pub trait Agents: Send + Sync {
    /// Does no network call and starts no program. Fails with `Unready` when a key or a program is missing.
    fn get(&self, spec: &AgentSpec) -> Result<Arc<dyn Agent>, Failure>;

    /// Starts a new conversation. Like [`Agents::get`], it only checks for keys and programs.
    fn implementer(&self, spec: &AgentSpec) -> Result<Box<dyn Implementer>, Failure>;

    fn checker(&self, checks: &Checks) -> Box<dyn Checker>;
}

/// One conversation with an agent that edits files. Each call is under the agent's timeout, and
/// dropping its future ends all that it started.
#[async_trait]
pub trait Implementer: Send {
    /// Works on the workspace's head. Earlier edits are gone, but the conversation goes on.
    async fn implement(&mut self, brief: &FixBrief, workspace: &Workspace) -> Attempt<Draft>;

    /// Revises its last draft, against the same head, to correct a problem. Edits to the paths
    /// of [`DraftProblem::Barred`], and to agent settings, are undone first.
    async fn mend(&mut self, problem: &DraftProblem) -> Attempt<Draft>;

    /// Whether the next call continues an earlier conversation.
    fn remembers(&self) -> bool;
}

/// Runs the policy's checks, confined and without our secrets.
#[async_trait]
pub trait Checker: Send {
    /// The first check that fails on the workspace's head. An error means that one could not run.
    async fn check(&mut self, workspace: &Workspace) -> Result<Option<DraftProblem>, Failure>;
}

/// A failure before anything was asked, such as a missing key or program.
pub fn unready(message: impl Into<String>) -> Failure {
    Failure::new(FailureKind::Unready, message)
}

/// How one task ended, and what it cost.
#[derive(Debug)]
pub struct Attempt<T> {
    pub result: Result<T, Failure>,
    pub activity: Activity,
}

/// What an agent did for one task, beside its answer.
#[derive(Clone, Debug, Default)]
pub struct Activity {
    pub usage: Usage,
    /// The effort that it was given in the end.
    pub effort: Option<Effort>,
    /// Known only for a model API.
    pub tool_calls: usize,
    pub lost: Vec<LostAbility>,
}

#[cfg(test)]
impl From<Usage> for Activity {
    fn from(usage: Usage) -> Self {
        Self { usage, ..Self::default() }
    }
}
