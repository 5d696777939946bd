//! The simulated reviewers, judge and triage agent, as the engine calls them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use serde_json::{Value, json};

use super::answers::{judge, review};
use super::calls::pull_of;
use super::git::between;
use super::work::{SimChecker, SimImplementer};
use crate::agent::{self, Activity, Agents, Call, Task};
use crate::domain::brief::{Background, TriageBrief};
use crate::domain::finding::{Failure, FailureKind, Usage};
use crate::policy::{AgentSpec, Checks};
use crate::sim::code::Diff;
use crate::sim::network::Connection;
use crate::sim::oracle::{calls, notes, text};
use crate::sim::story::{Agent, AgentFault, NoteKind};
use crate::sim::world::Question;

struct Model {
    connection: Connection,
    agent: Agent,
    /// It has been asked, so a further call is part of the same job.
    has_started: AtomicBool,
}

impl Agents for Connection {
    fn implementer(&self, spec: &AgentSpec) -> Result<Box<dyn agent::Implementer>, Failure> {
        self.get(spec)?;
        Ok(Box::new(SimImplementer::new(self.clone())))
    }

    fn checker(&self, _: &Checks) -> Box<dyn agent::Checker> {
        Box::new(SimChecker::new(self.clone()))
    }

    fn get(&self, spec: &AgentSpec) -> Result<Arc<dyn agent::Agent>, Failure> {
        let agent = Agent::named(spec.name.as_ref());
        match self.state(|state| state.agent_fault(agent)) {
            Some(AgentFault::NoKey) => {
                Err(Failure::new(FailureKind::Unready, "its key is not set"))
            }
            _ => Ok(Arc::new(Model {
                connection: self.clone(),
                agent,
                has_started: AtomicBool::new(false),
            })),
        }
    }
}

/// Tells the oracle when a call ends, also if it is cancelled.
struct Ongoing<'a>(&'a Connection, usize);

impl Drop for Ongoing<'_> {
    fn drop(&mut self) {
        self.0.shared.lock().evidence.calls[self.1].is_ongoing = false;
    }
}

#[async_trait]
impl agent::Agent for Model {
    async fn ask(&self, call: &Call<'_>, activity: &mut Activity) -> Result<String, Failure> {
        let usage = &mut activity.usage;
        self.connection.effect().await;
        let background = match call.task {
            Task::Review(brief) => &brief.background,
            Task::Judge(brief) => &brief.background,
            Task::Triage(brief) => &brief.background,
        };
        if !self.has_started.swap(true, Ordering::Relaxed) {
            self.connection.start_job(background);
        }
        self.connection.show(self.agent, || call.prompt.joined(), call.workspace).await;
        let (id, answer) = match call.task {
            Task::Review(brief) => self
                .record_call(&brief.background, |diff, tag| review(self.agent, brief, diff, tag)),
            Task::Judge(brief) => {
                self.record_call(&brief.background, |diff, tag| judge(brief, diff, tag))
            }
            Task::Triage(brief) => return self.advise(brief, usage).await,
        };
        let _ongoing = Ongoing(&self.connection, id);
        if !self.connection.wait_for_answer(self.agent, usage).await? {
            return Ok("Looks good to me!".into());
        }
        self.connection.shared.lock().evidence.calls[id].is_answered = true;
        Ok(answer.to_string())
    }
}

impl Model {
    async fn advise(&self, brief: &TriageBrief, usage: &mut Usage) -> Result<String, Failure> {
        let note = &brief.note;
        let id = text::tagged_notes(&note.thread[note.index].1)[0];
        let outcome =
            match notes::asked(&mut self.connection.shared.lock(), self.connection.run, id) {
                NoteKind::Suggestion => "fix",
                NoteKind::Thanks => "acknowledge",
                NoteKind::Unclear => "ask",
                _ => "answer",
            };
        let answer = json!({
            "outcome": outcome, "decision": "accepted", "reply": text::note_tag(id), "options": ["This.", "That."],
        });
        let is_sound = self.connection.wait_for_answer(self.agent, usage).await?;
        Ok(if is_sound { answer.to_string() } else { "Sure!".into() })
    }

    fn record_call(
        &self,
        background: &Background,
        answer: impl FnOnce(Diff, &str) -> (Question, Value),
    ) -> (usize, Value) {
        let mut world = self.connection.shared.lock();
        let pr = pull_of(background);
        let diff = between(&world, &background.base, &background.head);
        let id = world.evidence.calls.len();
        let (question, answer) = answer(diff, &text::call_tag(id));
        calls::asked(&mut world, self.connection.run, pr, self.agent, diff, question);
        (id, answer)
    }
}
