//! What is recorded about a call to an agent, and about its failure.

use std::time::Duration;

use crate::domain::digest::{Identity, JobId};
use crate::domain::finding::{Failure, LostAbility, Usage};
use crate::domain::ids::{AgentName, Model, Provider, RunId};
use crate::domain::money::Money;

/// One call to an agent: who answered, and what it cost.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AgentCall {
    pub agent: AgentName,
    pub model: Model,
    pub provider: Provider,
    pub usage: Usage,
    /// The cost at the price that the policy gave at the time. `None` if it gave none.
    pub cost: Option<Money>,
    pub time: Duration,
    /// What the agent had to do without.
    pub lost: Vec<LostAbility>,
}

/// An agent gave no valid answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failed {
    pub by: AgentCall,
    pub run: RunId,
    pub job: JobId,
    pub task_kind: TaskKind,
    pub identity: Identity,
    /// The size in bytes of the diff and background that the agent was given.
    pub size: usize,
    pub failure: Failure,
}

/// The kind of task that an agent was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskKind {
    Review,
    Judge,
    Fix,
    Triage,
}
