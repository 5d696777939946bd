//! Reviewers, judges and triage agents that answer by what they are shown, and by nothing else.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::git::between;
use super::work::{SimChecker, SimImplementer};
use crate::agent::{self, Activity, Agents, Call, Task};
use crate::domain::brief::{Background, Case, JudgeBrief, ReviewBrief, TriageBrief};
use crate::domain::finding::{Axis, Failure, FailureKind, Usage};
use crate::policy::{AgentSpec, Checks};
use crate::sim::code::{Defect, Diff, PATHS};
use crate::sim::network::Connection;
use crate::sim::oracle::{calls, notes, text};
use crate::sim::story::{Agent, AgentFault, DefectKind, NoteKind};
use crate::sim::world::{self, Question};

struct Model {
    connection: Connection,
    agent: Agent,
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
            _ => Ok(Arc::new(Model { connection: self.clone(), agent })),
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

impl Connection {
    /// Takes the time of one call. Returns false if the answer will be malformed.
    pub async fn wait_for_answer(&self, agent: Agent, usage: &mut Usage) -> Result<bool, Failure> {
        usage.input += 100;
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
        let pr = background.title.trim_start_matches("Change ").parse().unwrap();
        let diff = between(&world, &background.base, &background.head);
        let id = world.evidence.calls.len();
        let (question, answer) = answer(diff, &text::call_tag(id));
        calls::asked(&mut world, self.connection.run, pr, self.agent, diff, question);
        (id, answer)
    }
}

fn review(agent: Agent, brief: &ReviewBrief, diff: Diff, tag: &str) -> (Question, Value) {
    let mut shown = Diff::default();
    for (file, code) in diff.files() {
        let is_shown = code.lines(file).iter().all(|line| brief.diff.contains(line));
        shown.0[file] = is_shown.then_some(code);
    }
    let is_spec = brief.axis == Axis::Spec;
    let reported: Vec<Defect> =
        shown.defects().filter(|defect| !is_spec && defect.kind.is_seen_by(agent)).collect();
    let finding = |defect: &Defect| {
        json!({
            "path": PATHS[defect.file], "line": 2, "quote": defect.line(), "body": "It can go wrong.",
            "severity": if defect.kind == DefectKind::Minor { "should" } else { "blocker" },
            // Other words for the same defect leave it to the judge to see the duplicate.
            "title": if agent == Agent::Bea { "Unsafe".into() } else { format!("{:?}", defect.kind) },
        })
    };
    let answer =
        json!({"summary": tag, "findings": Value::from_iter(reported.iter().map(finding))});
    let guidance = brief.background.guidance.iter().map(|file| file.text.as_str()).collect();
    let description = is_spec.then(|| brief.background.description.clone());
    (Question::Review { guidance, description, shown, reported }, answer)
}

fn judge(brief: &JudgeBrief, diff: Diff, tag: &str) -> (Question, Value) {
    let rule = |case: &Case| {
        let quote = &case.claim.at.quote;
        let Some(defect) = diff.defects().find(|defect| defect.line() == *quote) else {
            return ("fixed", None);
        };
        let standing = brief.standing.iter().map(|(id, claim)| (*id, claim));
        let earlier = brief.cases.iter().filter(|it| it.id < case.id).map(|it| (it.id, &it.claim));
        let original = standing.chain(earlier).find(|(_, claim)| claim.at.quote == *quote);
        match (defect.kind, original) {
            (DefectKind::FalseAlarm, _) => ("rejected", None),
            (DefectKind::Disputed, _) if !case.replies.is_empty() => ("rejected", None),
            (_, Some((id, _))) => ("duplicate", Some(id)),
            (_, None) => ("accepted", None),
        }
    };
    let (mut cases, mut rulings) = (Vec::new(), Vec::new());
    for case in &brief.cases {
        let ((decision, original), at) = (rule(case), &case.claim.at);
        cases.push(world::Case { finding: case.id.0, replies: case.replies.len(), decision });
        rulings.push(json!({
            "id": case.id, "decision": decision, "duplicateOf": original, "reason": tag,
            "evidence": {"path": at.path, "line": 2, "quote": at.quote},
        }));
    }
    (Question::Judge(cases), json!({ "rulings": rulings }))
}
