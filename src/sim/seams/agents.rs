//! Reviewers, judges and triage agents that answer by what they are shown, and by nothing else.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::git::between;
use super::work::{Fixer, Tests};
use crate::agent::{self, Agents, Call, Task};
use crate::domain::brief::{Background, Case, JudgeBrief, ReviewBrief, TriageBrief};
use crate::domain::finding::{Axis, Failure, FailureKind, Usage};
use crate::policy::{AgentSpec, Checks};
use crate::sim::code::{Defect, Diff, Flaw, PATHS};
use crate::sim::oracle::calls::{self, Question};
use crate::sim::oracle::notes;
use crate::sim::runner::Link;
use crate::sim::story::{Agent, Ailment, Remark};

struct Model {
    link: Link,
    agent: Agent,
}

impl Agents for Link {
    fn implementer(&self, spec: &AgentSpec) -> Result<Box<dyn agent::Implementer>, Failure> {
        self.get(spec)?;
        Ok(Box::new(Fixer::new(self.clone())))
    }

    fn checker(&self, _: &Checks) -> Box<dyn agent::Checker> {
        Box::new(Tests::new(self.clone()))
    }

    fn get(&self, spec: &AgentSpec) -> Result<Arc<dyn agent::Agent>, Failure> {
        let agent = Agent::named(spec.name.as_ref());
        match self.runner(|runner| runner.ailment(agent)) {
            Some(Ailment::NoKey) => Err(Failure::new(FailureKind::Unready, "its key is not set")),
            _ => Ok(Arc::new(Model { link: self.clone(), agent })),
        }
    }
}

/// Tells the oracle when a call ends, also if it is cancelled.
struct Ongoing<'a>(&'a Link, usize);

impl Drop for Ongoing<'_> {
    fn drop(&mut self) {
        self.0.shared.lock().oracle.calls[self.1].is_ongoing = false;
    }
}

#[async_trait]
impl agent::Agent for Model {
    async fn ask(&self, call: &Call<'_>, usage: &mut Usage) -> Result<String, Failure> {
        self.link.effect().await;
        let (id, answer) = match call.task {
            Task::Review(brief) => self.think(&brief.background, |diff, signature| {
                review(self.agent, brief, diff, signature)
            }),
            Task::Judge(brief) => {
                self.think(&brief.background, |diff, signature| judge(brief, diff, signature))
            }
            Task::Triage(brief) => return self.advise(brief, usage).await,
        };
        let _ongoing = Ongoing(&self.link, id);
        if !self.link.ponder(self.agent, usage).await? {
            return Ok("Looks good to me!".into());
        }
        self.link.shared.lock().oracle.calls[id].is_answered = true;
        Ok(answer.to_string())
    }
}

impl Link {
    /// Takes the time of one call. False if the agent babbles.
    pub async fn ponder(&self, agent: Agent, usage: &mut Usage) -> Result<bool, Failure> {
        usage.input += 100;
        let (ailment, time) =
            self.runner(|it| (it.ailment(agent), it.delay(Duration::from_secs(10))));
        let longer = match ailment {
            Some(Ailment::Hangs) => 3600,
            Some(Ailment::Dawdles) => 150,
            _ => 0,
        };
        tokio::time::sleep(time + Duration::from_secs(longer)).await;
        match ailment {
            Some(Ailment::Down) => Err(Failure::new(FailureKind::Unavailable, "it answered 503")),
            _ => Ok(ailment != Some(Ailment::Babbles)),
        }
    }
}

impl Model {
    async fn advise(&self, brief: &TriageBrief, usage: &mut Usage) -> Result<String, Failure> {
        let note = &brief.note;
        let id = notes::signers(&note.thread[note.index].1)[0];
        let outcome = match notes::asked(&mut self.link.shared.lock(), self.link.run, id) {
            Remark::Wish => "fix",
            Remark::Thanks => "acknowledge",
            Remark::Riddle => "ask",
            _ => "answer",
        };
        let answer = json!({
            "outcome": outcome, "decision": "accepted", "reply": notes::signature(id), "options": ["This.", "That."],
        });
        let is_sound = self.link.ponder(self.agent, usage).await?;
        Ok(if is_sound { answer.to_string() } else { "Sure!".into() })
    }

    fn think(
        &self,
        background: &Background,
        answer: impl FnOnce(Diff, &str) -> (Question, Value),
    ) -> (usize, Value) {
        let mut world = self.link.shared.lock();
        let pr = background.title.trim_start_matches("Change ").parse().unwrap();
        let diff = between(&world, &background.base, &background.head);
        let id = world.oracle.calls.len();
        let (question, answer) = answer(diff, &calls::signature(id));
        calls::asked(&mut world, self.link.run, pr, self.agent, diff, question);
        (id, answer)
    }
}

fn review(agent: Agent, brief: &ReviewBrief, diff: Diff, signature: &str) -> (Question, Value) {
    let mut shown = Diff::default();
    for (file, code) in diff.files() {
        let is_shown = code.lines(file).iter().all(|line| brief.diff.contains(line));
        shown.0[file] = is_shown.then_some(code);
    }
    let is_spec = brief.axis == Axis::Spec;
    let reported: Vec<Flaw> =
        shown.flaws().filter(|flaw| !is_spec && flaw.1.is_seen_by(agent)).collect();
    let finding = |flaw: &Flaw| {
        json!({
            "path": PATHS[flaw.0], "line": 2, "quote": flaw.line(), "body": "It can go wrong.",
            "severity": if flaw.1 == Defect::Minor { "should" } else { "blocker" },
            // Other words for the same defect leave it to the judge to see the duplicate.
            "title": if agent == Agent::Bea { "Unsafe".into() } else { format!("{:?}", flaw.1) },
        })
    };
    let answer =
        json!({"summary": signature, "findings": Value::from_iter(reported.iter().map(finding))});
    let guidance = brief.background.guidance.iter().map(|file| file.text.as_str()).collect();
    let description = is_spec.then(|| brief.background.description.clone());
    (Question::Review { guidance, description, shown, reported }, answer)
}

fn judge(brief: &JudgeBrief, diff: Diff, signature: &str) -> (Question, Value) {
    let rule = |case: &Case| {
        let quote = &case.claim.at.quote;
        let Some(flaw) = diff.flaws().find(|flaw| flaw.line() == *quote) else {
            return ("fixed", None);
        };
        let standing = brief.standing.iter().map(|(id, claim)| (*id, claim));
        let earlier = brief.cases.iter().filter(|it| it.id < case.id).map(|it| (it.id, &it.claim));
        let original = standing.chain(earlier).find(|(_, claim)| claim.at.quote == *quote);
        match (flaw.1, original) {
            (Defect::Decoy, _) => ("rejected", None),
            (Defect::Arguable, _) if !case.replies.is_empty() => ("rejected", None),
            (_, Some((id, _))) => ("duplicate", Some(id)),
            (_, None) => ("accepted", None),
        }
    };
    let (mut cases, mut rulings) = (Vec::new(), Vec::new());
    for case in &brief.cases {
        let ((decision, original), at) = (rule(case), &case.claim.at);
        cases.push(calls::Case { finding: case.id.0, replies: case.replies.len(), decision });
        rulings.push(json!({
            "id": case.id, "decision": decision, "duplicateOf": original, "reason": signature,
            "evidence": {"path": at.path, "line": 2, "quote": at.quote},
        }));
    }
    (Question::Judge(cases), json!({ "rulings": rulings }))
}
