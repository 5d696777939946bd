//! What every call to an agent has in common: its cost, its duration, and the oracle's checks.

use std::time::Duration;

use crate::agent::Workspace;
use crate::domain::brief::Background;
use crate::domain::finding::{Failure, FailureKind, Usage};
use crate::domain::path::RepoPath;
use crate::sim::code::{CALL_TOKENS, PATHS, RESTRICTED};
use crate::sim::network::Connection;
use crate::sim::oracle::{budget, restricted};
use crate::sim::story::{Agent, AgentFault, Pr};
use crate::sim::world::Object;

/// The pull request that a task is about, by its title.
pub fn pull_of(background: &Background) -> Pr {
    background.title.trim_start_matches("Change ").parse().unwrap()
}

impl Connection {
    pub fn start_job(&self, background: &Background) {
        let head = Object::of(background.head.as_ref()).1;
        budget::job_started(&mut self.shared.lock(), self.run, pull_of(background), head);
    }

    /// If the agent is barred, gives the oracle its prompt and the restricted files that its tools
    /// could read.
    pub async fn show(&self, agent: Agent, prompt: impl FnOnce() -> String, workspace: &Workspace) {
        if !restricted::is_barred(&self.shared.lock(), self.run, agent) {
            return;
        }
        let mut text = prompt();
        for file in RESTRICTED {
            if let Some(blob) = workspace.head.read(&RepoPath::parse(PATHS[file])).await.unwrap() {
                text.push_str(&String::from_utf8_lossy(&blob.bytes));
            }
        }
        restricted::shown(&mut self.shared.lock(), self.run, agent, &text);
    }

    /// Takes the time of one call. Returns false if the answer will be malformed.
    pub async fn wait_for_answer(&self, agent: Agent, usage: &mut Usage) -> Result<bool, Failure> {
        usage.input += CALL_TOKENS;
        let (agent_fault, time) =
            self.state(|it| (it.agent_fault(agent), it.delay(Duration::from_secs(10))));
        let longer = match agent_fault {
            Some(AgentFault::Hangs) => 3600,
            Some(AgentFault::Sluggish) => 150,
            _ => 0,
        };
        tokio::time::sleep(time + Duration::from_secs(longer)).await;
        match agent_fault {
            Some(AgentFault::Down) => {
                Err(Failure::new(FailureKind::Unavailable, "it answered 503"))
            }
            _ => Ok(agent_fault != Some(AgentFault::Malformed)),
        }
    }
}
