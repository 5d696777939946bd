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

/// The job that sorts a note, and the one that commits for it.
pub(super) fn job_ids(key: &EventKey) -> [JobId; 2] {
    [stored_ids::triage_job(key), stored_ids::note_commit_job(key)]
}

pub(super) fn triager<'a>(rally: &Rally<'a>) -> Option<&'a AgentSpec> {
    rally.policy.agent(&rally.policy.triage.as_ref()?.agent)
}

/// A thread on a restricted path may quote it, even once the change has left that path alone.
pub(super) fn is_barred(rally: &Rally<'_>, agent: &AgentSpec, note: &ForgeNote<'_>) -> bool {
    let path = note.thread.and_then(|thread| thread.place.as_ref()).map(|(path, _)| path);
    let is_hidden = path.is_some_and(|path| rally.hidden().iter().any(|it| it.matches(path)));
    rally.bars(agent) || (is_hidden && !rally.trusts(agent))
}

pub(super) fn barred() -> Failure {
    Failure::new(FailureKind::Unready, "it may not see the paths that this is about")
}

/// The note in its whole thread, less what quotes a security bot.
pub(super) fn briefed(input: &Input<'_>, note: &ForgeNote<'_>) -> Note {
    let Some(thread) = note.thread else {
        return Note {
            thread: vec![(note.author.clone(), note.body.into())],
            index: 0,
            place: None,
        };
    };
    let secrets = SecurityReports::of(input);
    let said = thread.notes.iter().map(|it| match secrets.are_quoted_in(&it.body) {
        true => (it.author.clone(), "(withheld)".to_owned()),
        false => (it.author.clone(), it.body.clone()),
    });
    let index = thread.notes.iter().position(|it| it.id == note.id).unwrap_or(0);
    Note { thread: said.collect(), index, place: thread.place.clone() }
}

pub(super) fn job(
    rally: &Rally<'_>,
    agent: &AgentSpec,
    key: &EventKey,
    note: Note,
    kind: TriageKind,
    may_fix: bool,
) -> Job {
    let room = attempts::prompt_bytes(rally, agent) / 2;
    let diff = briefs::diff(rally, note.place.as_ref().map(|(path, _)| path), room);
    let order = JobOrder::Triage(TriageOrder { key: key.clone(), note, kind, may_fix, diff });
    Job::new(rally, agent, stored_ids::triage_job(key), job::background(rally), order)
}

/// The call that checks any event against the code, and leads to nothing else.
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
    let written = input.notes.iter().find(|note| note.key == event.key);
    if rally.bars(agent)
        || written.is_some_and(|it| it.is_confidential || is_barred(&rally, agent, it))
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
    let bare =
        || Note { thread: vec![(author.clone(), event.summary.clone())], index: 0, place: None };
    let note = written.map_or_else(bare, |it| briefed(input, it));
    let kind = if event.author.is_some() { TriageKind::Sort } else { TriageKind::Claim };
    Ok(job(&rally, agent, &event.key, note, kind, false))
}
