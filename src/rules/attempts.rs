//! When an agent that failed is asked again, and how much it is given to read.

use jiff::{SignedDuration, Timestamp};

use super::job::Job;
use super::ledger::Row;
use super::rally::Rally;
use super::snapshot::Mode;
use super::units::UNIT_BYTES;
use crate::domain::finding::{Failure, FailureKind, Usage};
use crate::domain::ids::Digest;
use crate::domain::record::{AgentCall, Duty, Entry, Failed, Record};
use crate::policy::AgentSpec;

/// The pause after each failed attempt but the last.
const PAUSES: [SignedDuration; 2] = [SignedDuration::from_mins(2), SignedDuration::from_mins(10)];
const CONTEXT_TOKENS: u32 = 100_000;

/// Why an agent has no answer, and what happens next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RetryState {
    pub failure: Failure,
    /// The first run from then on tries again. `None` when only a person's retry does.
    pub retry_at: Option<Timestamp>,
}

/// An agent's unanswered jobs, sorted by whether they may run now.
#[derive(Default)]
pub struct Backlog {
    pub due: Vec<Job>,
    pub setback: Option<RetryState>,
    /// It has failed at this change before, so a fallback that has not goes first.
    pub has_failed: bool,
    /// A missing key or program that the journal does not know of yet.
    pub unrecorded: Option<Record>,
}

/// The bytes of diff in one prompt: about 40% of the context, halved whenever that proved too much.
pub fn budget(rally: &Rally<'_>, agent: &AgentSpec) -> usize {
    let tokens = agent.context_tokens.or(agent.is_model().then_some(CONTEXT_TOKENS));
    let declared =
        tokens.filter(|_| !agent.is_linter()).map_or(usize::MAX, |tokens| tokens as usize * 6 / 5);
    let failures = rally
        .ledger
        .failures()
        .filter(|it| it.by.agent == agent.name && it.by.model == agent.model);
    failures.filter(|it| shrinks(it)).map(|it| it.size / 2).fold(declared, usize::min)
}

fn shrinks(failed: &Failed) -> bool {
    failed.failure.kind == FailureKind::PromptTooLarge && failed.size / 2 >= 2 * UNIT_BYTES
}

/// A failure that no call was made for.
pub fn failed(rally: &Rally<'_>, agent: &AgentSpec, duty: Duty, failure: Failure) -> Record {
    let by = AgentCall {
        agent: agent.name.clone(),
        model: agent.model.clone(),
        provider: agent.provider.clone(),
        usage: Usage::default(),
        cost: None,
        time: std::time::Duration::ZERO,
    };
    let (run, identity) = (rally.snapshot.run.id.clone(), rally.identity.clone());
    let failed = Failed { by, run, job: no_job(), duty, identity, size: 0, failure };
    rally.snapshot.decide(Entry::Failed(failed))
}

fn no_job() -> Digest {
    Digest::of([""; 0])
}

/// `required` work gets three attempts; a bonus seat gets one, so that it never closes an open gate.
pub fn backlog(
    rally: &Rally<'_>,
    agent: &AgentSpec,
    duty: Duty,
    required: bool,
    jobs: Vec<Job>,
) -> Backlog {
    let snapshot = rally.snapshot;
    let acts = snapshot.run.mode != Mode::Look;
    let since = rally.ledger.last_request(rally.identity).map_or(0, |request| request.line);
    let failures = rally.ledger.failures().filter(|it| {
        it.by.agent == agent.name
            && it.duty == duty
            && it.identity == *rally.identity
            && it.line >= since
            && !shrinks(it)
    });
    let is_unready =
        |it: &Row<'_, Failed>| it.job == no_job() && it.failure.kind == FailureKind::Unready;
    let (unready, mut failures): (Vec<_>, Vec<_>) = failures.partition(is_unready);
    let stuck = |failure: &Failure| Backlog {
        setback: Some(RetryState { failure: failure.clone(), retry_at: None }),
        has_failed: true,
        ..Backlog::default()
    };
    match (snapshot.unready.get(&agent.name).filter(|_| acts), unready.last()) {
        (Some(failure), None) => {
            return Backlog {
                unrecorded: Some(failed(rally, agent, duty, failure.clone())),
                ..Backlog::default()
            };
        }
        (Some(_), Some(known)) => return stuck(&known.failure),
        (None, Some(known)) if !required || (!acts && failures.is_empty()) => {
            return stuck(&known.failure);
        }
        _ => {}
    }
    if !snapshot.abilities.hosted && acts && required {
        // On a laptop, running the command again is the retry.
        failures.retain(|it| it.run == snapshot.run.id);
    }

    let mut backlog = Backlog::default();
    for job in jobs {
        let own: Vec<_> =
            failures.iter().filter(|it| it.job == job.id || it.job == no_job()).collect();
        let Some(last) = own.last() else {
            backlog.due.push(job);
            continue;
        };
        let pause = PAUSES.get(own.len() - 1).filter(|_| required && snapshot.abilities.hosted);
        let retry_at = pause.and_then(|pause| last.record.at.checked_add(*pause).ok());
        backlog.has_failed = true;
        if acts && retry_at.is_some_and(|at| at <= snapshot.now) {
            backlog.due.push(job);
        } else if backlog.setback.as_ref().is_none_or(|worst| worst.retry_at.is_some()) {
            backlog.setback = Some(RetryState { failure: last.failure.clone(), retry_at });
        }
    }
    backlog
}

impl Backlog {
    /// Of an agent and its fallbacks, the lowest goes first.
    pub fn rank(&self) -> (bool, bool, Timestamp) {
        let next = self
            .setback
            .as_ref()
            .map_or(Timestamp::MIN, |it| it.retry_at.unwrap_or(Timestamp::MAX));
        (
            self.has_failed,
            self.due.is_empty() && self.has_failed,
            if self.due.is_empty() { next } else { Timestamp::MIN },
        )
    }
}
