//! What the triage agent is asked about a note, and what it may not see.

use crate::domain::brief::{Note, TriageKind};
use crate::domain::digest::JobId;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::finding::{Failure, FailureKind};
use crate::domain::ids::EventKey;
use crate::domain::record::Event;
use crate::policy::AgentSpec;
use crate::rules::input::{ForgeNote, Input, Rally, SecurityReports, budget, stored_ids};
use crate::rules::review::attempts;
use crate::rules::work::job::{Job, JobOrder, TriageOrder};
use crate::rules::work::{briefs, job};

/// The ids of the two jobs that a note can cause: its triage, and a commit for it.
pub(super) fn job_ids(key: &EventKey) -> [JobId; 2] {
    [stored_ids::triage_job(key), stored_ids::note_commit_job(key)]
}

pub(super) fn triager<'a>(rally: &Rally<'a>) -> Option<&'a AgentSpec> {
    rally.policy.agent(&rally.policy.triage.as_ref()?.agent)
}

/// Whether the agent may not see this note. A thread on a restricted path may quote that path, even
/// if the change no longer touches it.
pub(super) fn is_barred(rally: &Rally<'_>, agent: &AgentSpec, note: &ForgeNote<'_>) -> bool {
    let path = note.thread.and_then(|thread| thread.place.as_ref()).map(|(path, _)| path);
    let is_hidden = path.is_some_and(|path| rally.hidden().iter().any(|it| it.matches(path)));
    rally.bars(agent) || (is_hidden && !rally.trusts(agent))
}

pub(super) fn barred() -> Failure {
    Failure::new(FailureKind::Unready, "it may not see the paths that this is about")
}

/// The note and its thread, as an agent sees them. Comments that quote a security bot are withheld.
pub(super) fn briefed(input: &Input<'_>, note: &ForgeNote<'_>) -> Note {
    let Some(thread) = note.thread else {
        return Note {
            thread: vec![(note.author.clone(), note.body.into())],
            index: 0,
            place: None,
        };
    };
    let reports = SecurityReports::of(input);
    let comments = thread.notes.iter().map(|it| {
        let body = if reports.are_quoted_in(&it.body) { "(withheld)" } else { &it.body };
        (it.author.clone(), body.to_owned())
    });
    let index = thread.notes.iter().position(|it| it.id == note.id).unwrap_or(0);
    Note { thread: comments.collect(), index, place: thread.place.clone() }
}

pub(super) fn job(
    rally: &Rally<'_>,
    agent: &AgentSpec,
    key: &EventKey,
    note: Note,
    kind: TriageKind,
    may_fix: bool,
) -> Job {
    let max_bytes = attempts::prompt_bytes(rally, agent) / 2;
    let diff = briefs::diff(rally, note.place.as_ref().map(|(path, _)| path), max_bytes);
    let order = JobOrder::Triage(TriageOrder { key: key.clone(), note, kind, may_fix, diff });
    Job::new(rally, agent, stored_ids::triage_job(key), job::background(rally), order)
}

/// The job behind `rallygate events validate`, which checks an event against the code. Its answer
/// is only printed.
pub fn job_for(input: &Input<'_>, event: &Event) -> Result<Job> {
    let refuse = |code, message: &str, hint: &str| {
        Fault::new(code, format!("{}: {message}", event.key), hint)
    };
    input.policy.clone()?;
    let rally = Rally::of(input).ok_or_else(|| {
        refuse(
            Code::Conflict,
            "the pull request is not open",
            "resolve it with `rallygate events resolve`",
        )
    })?;
    let agent = triager(&rally).ok_or_else(|| {
        refuse(
            Code::InvalidInput,
            "there is no triage agent",
            "set `agent` under [triage] in the policy",
        )
    })?;
    let forge_note = input.notes.iter().find(|note| note.key == event.key);
    if rally.bars(agent)
        || forge_note.is_some_and(|it| it.is_confidential || is_barred(&rally, agent, it))
    {
        return Err(refuse(
            Code::Conflict,
            "the triage agent may not see it",
            "a person must read it",
        ));
    }
    if budget::overrun(input).is_some() && agent.is_model() {
        return Err(refuse(
            Code::Conflict,
            "the budget is spent",
            "a maintainer can comment `/rally retry`",
        ));
    }
    let author = event.author.as_ref().unwrap_or(&input.repository.me);
    let from_summary =
        || Note { thread: vec![(author.clone(), event.summary.clone())], index: 0, place: None };
    let note = forge_note.map_or_else(from_summary, |it| briefed(input, it));
    let kind = if event.author.is_some() { TriageKind::Sort } else { TriageKind::Claim };
    Ok(job(&rally, agent, &event.key, note, kind, false))
}
