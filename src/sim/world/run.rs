//! The state of one run of the engine: what it has read, and the faults that are planned for it.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use tokio::task::AbortHandle;

use super::forge::Journals;
use super::time::Time;
use crate::domain::ids::Oid;
use crate::engine::StopSignal;
use crate::forge::REQUEST_TIMEOUT;
use crate::sim::story::{Agent, AgentFault, Condition, EffectKind, Injection};

pub struct RunState {
    pub conditions: Vec<Condition>,
    pub injections: Vec<(u32, Injection)>,
    /// Faults that wait for the run's first effect of a kind, and then join `injections`.
    pub aimed_injections: Vec<(EffectKind, Injection)>,
    pub started: Time,
    pub is_over: bool,
    /// The run was killed or slowed, or one of its requests failed.
    pub has_met_fault: bool,
    /// By pull request: when the run last began to read it, and how many journal lines it has read.
    pub read_at: [Time; 4],
    pub lines_known: [usize; 4],
    /// The number of the last push to the journal branch that the run has fetched, and the files
    /// then.
    pub copy: (usize, Journals),
    pub fetched: BTreeSet<Oid>,
    pub stop: StopSignal,
    pub task: AbortHandle,
    pub rng: Option<Rng>,
    pub effects: u32,
    pub is_cut_off: bool,
    /// How many reads pass before one fails.
    pub good_reads: Option<u8>,
}

impl RunState {
    pub fn add(&mut self, condition: Condition) {
        self.conditions.push(condition);
        self.has_met_fault |= condition == Condition::Slow;
        if let Condition::Jitter(seed) = condition {
            self.rng = Some(Rng::with_seed(seed.into()));
        }
    }

    pub fn agent_fault(&self, agent: Agent) -> Option<AgentFault> {
        self.conditions.iter().find_map(|condition| match condition {
            Condition::Failing(failing, agent_fault) if *failing == agent => Some(*agent_fault),
            _ => None,
        })
    }

    /// A random time up to `most` if the run has jitter, and otherwise half of `most`.
    pub fn delay(&mut self, most: Duration) -> Duration {
        let most = most.as_millis() as u64;
        Duration::from_millis(self.rng.as_mut().map_or(most / 2, |rng| rng.u64(1..=most)))
    }

    pub fn latency(&mut self) -> Duration {
        let is_slow = self.conditions.contains(&Condition::Slow) && self.coin_flip();
        self.delay(if is_slow { REQUEST_TIMEOUT } else { Duration::from_millis(400) })
    }

    pub fn coin_flip(&mut self) -> bool {
        self.rng.as_mut().is_none_or(Rng::bool)
    }

    pub fn kill(&mut self) {
        (self.is_over, self.has_met_fault) = (true, true);
        self.task.abort();
    }
}
