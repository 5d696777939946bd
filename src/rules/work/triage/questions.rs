//! `/rally ask`: each question gets one answer, from the triage agent or else the judge. It needs no
//! `[triage]` and no watch.

use super::calls;
use super::inbox::{Inbox, InboxItem, TriagedNote};
use super::next::{NoteStep, Response};
use super::sent::SentReplies;
use crate::domain::brief::TriageKind;
use crate::domain::finding::{Failure, FailureKind};
use crate::domain::record::Verb;
use crate::domain::triage::{Advice, Handling};
use crate::policy::AgentSpec;
use crate::rules::input::{ForgeNote, NoteClass, Rally, stored_ids};
use crate::rules::review::{Finding, ReviewStatus};

/// The most open findings that the agent is told of.
const MOST_FINDINGS: usize = 20;

/// Adds the questions that are not closed yet. While `is_busy`, they wait for the review.
pub fn add(inbox: &mut Inbox, rally: &Rally<'_>, review: &ReviewStatus, is_busy: bool) {
    let input = rally.input;
    let asked = input.journal.granted().filter(|it| matches!(it.verb, Verb::Ask { .. }));
    for note in asked.filter_map(|intent| input.note_of(&intent)) {
        if input.journal.resolutions().any(|it| it.key == note.key)
            || inbox.items.iter().any(|it| it.note.key == note.key)
        {
            continue;
        }
        let next = match step(rally, review, note) {
            NoteStep::Call(job) if is_busy && !input.running.contains(&job.id) => NoteStep::Wait,
            next => next,
        };
        inbox.waiting.push(note.author.clone());
        inbox.items.push(InboxItem { note: TriagedNote::of(note, NoteClass::Question), next });
    }
}

fn step(rally: &Rally<'_>, review: &ReviewStatus, note: &ForgeNote<'_>) -> NoteStep {
    let (input, job) = (rally.input, stored_ids::triage_job(&note.key));
    if let Some(triaged) = input.journal.triaged().find(|it| it.key == note.key) {
        let advice = Advice { outcome: Handling::Answer, ..triaged.advice.clone() };
        return NoteStep::Respond(Response::Advised(advice));
    }
    let judge = || rally.policy.agent(&review.judge.as_ref()?.agent);
    let failed = input.journal.failures().find(|it| it.job == job).map(|it| &it.it.failure);
    let failure = match (calls::triager(rally).or_else(judge), failed) {
        (_, Some(failure)) => failure.clone(),
        _ if SentReplies::of(input).reply_to(&note.key).is_some() => {
            return NoteStep::Respond(Response::Answered);
        }
        (None, _) => Failure::new(FailureKind::Unready, "there is no triage agent and no judge"),
        (Some(agent), _) if note.is_confidential || calls::is_barred(rally, agent, note) => {
            calls::barred()
        }
        (Some(agent), _) => match input.why_unready(&agent.name) {
            Some(failure) => failure.clone(),
            None => return call(rally, agent, &review.findings, note),
        },
    };
    NoteStep::Respond(Response::Unanswered(failure))
}

/// A question is often about a finding, so the open findings are put at the start of its thread, as
/// if we had written them there.
fn call(rally: &Rally<'_>, agent: &AgentSpec, all: &[Finding], note: &ForgeNote<'_>) -> NoteStep {
    let may_tell =
        |it: &&Finding| rally.journal.finding(it.id).is_some_and(|it| rally.may_tell(agent, it));
    let mut open = Vec::from_iter(all.iter().filter(|it| it.is_open()).filter(may_tell));
    open.sort_by_key(|finding| finding.rank());
    open.truncate(MOST_FINDINGS);
    let mut briefed = calls::briefed(rally.input, note);
    briefed.index += open.len();
    let findings = open.into_iter().map(|Finding { id, place, claim, .. }| {
        let (path, line, title, body) = (&place.path, place.lines.0, &claim.title, &claim.body);
        (rally.input.repository.me.clone(), format!("{id}, at {path}:{line}: {title}\n{body}"))
    });
    briefed.thread.splice(..0, findings);
    let job = calls::job(rally, agent, &note.key, briefed, TriageKind::Question, false);
    NoteStep::Call(Box::new(job))
}
