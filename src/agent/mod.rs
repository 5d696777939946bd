//! Agents: model APIs, commands, and CLIs as presets of commands, behind one trait.

mod answer;
mod api;
mod attempt;
mod check;
mod cli;
mod command;
#[cfg(test)]
mod fixtures;
mod implement;
mod prompt;
mod sarif;
mod tools;
mod tree;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;

use async_trait::async_trait;

use self::attempt::{Fresh, Tries};
use crate::domain::brief::{FixBrief, JudgeBrief, ReviewBrief, TriageBrief};
use crate::domain::draft::{Draft, Objection};
use crate::domain::finding::{Failure, FailureKind, Report, Ruling, Usage};
use crate::domain::triage::Advice;
use crate::git::Files;
use crate::policy::{AgentKind, AgentSpec, Checks, Publish};

type Env = BTreeMap<OsString, OsString>;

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
    /// The default branch, which a command's relative program is read from.
    pub trusted: Arc<dyn Files>,
}

/// A task in words.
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
    fn joined(&self) -> String {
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
}

#[async_trait]
pub trait Agent: Send + Sync {
    /// The agent's final text, which the caller validates. Tokens are added to `usage` as they are
    /// spent, so that a failed call is counted too. Dropping the future ends all that it started.
    async fn ask(&self, call: &Call<'_>, usage: &mut Usage) -> Result<String, Failure>;
}

/// Makes agents from the policy's words.
pub trait Agents: Send + Sync {
    /// Cheap, and calls nobody. Fails with `Unready` when a key or a program is missing.
    fn get(&self, spec: &AgentSpec) -> Result<Arc<dyn Agent>, Failure>;

    /// A new conversation. As cheap as [`Agents::get`], and fails like it.
    fn implementer(&self, spec: &AgentSpec) -> Result<Box<dyn Implementer>, Failure>;

    fn checker(&self, checks: &Checks) -> Box<dyn Checker>;
}

/// One conversation with an agent that edits files. Each call is under the agent's timeout, and
/// dropping its future ends all that it started.
#[async_trait]
pub trait Implementer: Send {
    /// Works on the workspace's head. Earlier edits are gone, but the conversation goes on.
    async fn implement(&mut self, brief: &FixBrief, workspace: &Workspace) -> Attempt<Draft>;

    /// Goes on from its last draft. The new one is against the same head. Edits to the paths
    /// of [`Objection::Barred`], and to agent settings, are undone first.
    async fn mend(&mut self, objection: &Objection) -> Attempt<Draft>;

    /// Whether the next call will know of the earlier ones. Not so before the first.
    fn remembers(&self) -> bool;
}

/// Runs the policy's checks, confined and without our secrets.
#[async_trait]
pub trait Checker: Send {
    /// The first check that fails on the workspace's head. An error means that one could not run.
    async fn check(&mut self, workspace: &Workspace) -> Result<Option<Objection>, Failure>;
}

/// The real agents, with the keys and programs of one environment.
pub struct Installed {
    env: Env,
}

impl Installed {
    pub fn new(env: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        Self { env: env.into_iter().collect() }
    }
}

impl Agents for Installed {
    fn get(&self, spec: &AgentSpec) -> Result<Arc<dyn Agent>, Failure> {
        match spec.kind {
            AgentKind::Command { .. } => command::prepare(spec, &self.env),
            AgentKind::Cli { .. } => cli::prepare(spec, &self.env),
            AgentKind::Api { .. } => api::prepare(spec, &self.env),
        }
    }

    fn implementer(&self, spec: &AgentSpec) -> Result<Box<dyn Implementer>, Failure> {
        Ok(match spec.kind {
            AgentKind::Api { .. } => implement::implementer(spec, api::editor(spec, &self.env)?),
            AgentKind::Cli { .. } => implement::implementer(spec, cli::editor(spec, &self.env)?),
            AgentKind::Command { .. } => {
                implement::implementer(spec, command::editor(spec, &self.env)?)
            }
        })
    }

    fn checker(&self, checks: &Checks) -> Box<dyn Checker> {
        Box::new(check::Runner::new(checks, &self.env))
    }
}

fn unready(message: impl Into<String>) -> Failure {
    Failure::new(FailureKind::Unready, message)
}

/// How one task ended, and what it cost.
#[derive(Debug)]
pub struct Attempt<T> {
    pub result: Result<T, Failure>,
    pub usage: Usage,
}

/// Asks for a review under the agent's timeout.
pub async fn review(
    agent: &dyn Agent,
    spec: &AgentSpec,
    brief: &ReviewBrief,
    workspace: &Workspace,
) -> Attempt<Report> {
    let (prompt, schema) = (prompt::review(brief), answer::schema::review());
    let call = Call { task: Task::Review(brief), prompt: &prompt, schema: &schema, workspace };
    // Such a reviewer may have posted its comment already, and would post another.
    let tries =
        if matches!(spec.publish, Publish::Itself { .. }) { Tries::One } else { Tries::Two };
    attempt::settle(&mut Fresh { agent, call }, spec, tries, answer::report).await
}

/// Asks for one ruling on each case, under the agent's timeout.
pub async fn judge(
    agent: &dyn Agent,
    spec: &AgentSpec,
    brief: &JudgeBrief,
    workspace: &Workspace,
) -> Attempt<Vec<Ruling>> {
    let (prompt, schema) = (prompt::judge(brief), answer::schema::judge());
    let call = Call { task: Task::Judge(brief), prompt: &prompt, schema: &schema, workspace };
    let parse = |text: &str| answer::rulings(text, brief);
    attempt::settle(&mut Fresh { agent, call }, spec, Tries::Two, parse).await
}

/// Asks what to do about one note, under the agent's timeout. It only reads the code.
pub async fn triage(
    agent: &dyn Agent,
    spec: &AgentSpec,
    brief: &TriageBrief,
    workspace: &Workspace,
) -> Attempt<Advice> {
    let (prompt, schema) = (prompt::triage(brief), answer::schema::triage());
    let call = Call { task: Task::Triage(brief), prompt: &prompt, schema: &schema, workspace };
    let parse = |text: &str| answer::advice(text, brief.errand);
    attempt::settle(&mut Fresh { agent, call }, spec, Tries::Two, parse).await
}
