//! When an agent that failed is asked again, and how much it is given to read.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::domain::digest::JobId;
use crate::domain::finding::{Failure, FailureKind, Usage};
use crate::domain::record::{AgentCall, Entry, Failed, Record, TaskKind};
use crate::policy::AgentSpec;
use crate::rules::input::{Mode, Rally, UNIT_BYTES, stored_ids};

/// The pause after each failed attempt but the last.
const PAUSES: [SignedDuration; 2] = [SignedDuration::from_mins(2), SignedDuration::from_mins(10)];
/// Assumed for a model whose context the policy does not state.
const CONTEXT_TOKENS: u32 = 100_000;
/// The most diff that a model reads with care in one prompt, and the most code around that.
const PART_BYTES: usize = 48_000;
const SURROUNDING_BYTES: usize = 30_000;

/// Why an agent has not answered, and when it is asked again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RetryState {
    pub failure: Failure,
    /// The first run from then on tries again. `None` if only `/rally retry` does.
    pub retry_at: Option<Timestamp>,
}

/// One agent's unanswered calls, sorted by whether they may be made now.
pub struct Backlog<Call> {
    pub due: Vec<Call>,
    /// Of the calls that are not due, the one that is furthest from another attempt.
    pub waiting: Option<RetryState>,
    /// Whether the agent has failed on this version of the change.
    pub has_failed: bool,
    /// The record of a missing key or program, if the journal lacks it.
    pub unrecorded: Option<Record>,
}

impl<Call> Default for Backlog<Call> {
    fn default() -> Self {
        Self { due: Vec::new(), waiting: None, has_failed: false, unrecorded: None }
    }
}

impl<Call> Backlog<Call> {
    /// The backlog of an agent that no run will try again by itself.
    fn stuck(failure: &Failure) -> Self {
        let waiting = Some(RetryState { failure: failure.clone(), retry_at: None });
        Self { waiting, has_failed: true, ..Self::default() }
    }

    /// Why nothing can be asked now, if that is so.
    pub fn stalled(&self) -> Option<&RetryState> {
        if self.due.is_empty() { self.waiting.as_ref() } else { None }
    }

    /// Orders an agent and its fallbacks: first one that has not failed, then one with a call that
    /// is due, then the one whose next attempt is soonest.
    pub fn rank(&self) -> impl Ord + use<Call> {
        let next_attempt =
            self.stalled().map_or(Timestamp::MIN, |it| it.retry_at.unwrap_or(Timestamp::MAX));
        (self.has_failed, self.has_failed && self.due.is_empty(), next_attempt)
    }
}

/// The bytes of code in one prompt: about 40% of the context, halved whenever that proved too much.
pub fn prompt_bytes(rally: &Rally<'_>, agent: &AgentSpec) -> usize {
    let declared = match agent.context_tokens.or(agent.is_model().then_some(CONTEXT_TOKENS)) {
        Some(tokens) if !agent.is_linter() => tokens as usize * 6 / 5,
        _ => usize::MAX,
    };
    let is_its = |it: &Failed| it.by.agent == agent.name && it.by.model == agent.model;
    let too_large = rally.journal.failures().filter(|it| is_its(it) && halves_the_prompt(it));
    too_large.map(|it| it.size / 2).fold(declared, usize::min)
}

/// The bytes of diff in one part of a review. A command is given all that it can take.
pub fn part_bytes(rally: &Rally<'_>, agent: &AgentSpec) -> usize {
    prompt_bytes(rally, agent).min(if agent.is_model() { PART_BYTES } else { usize::MAX })
}

/// The room for the code around a part of this size.
pub fn context_bytes(prompt_bytes: usize, part_bytes: usize) -> usize {
    prompt_bytes.saturating_sub(part_bytes).max(prompt_bytes / 8).min(SURROUNDING_BYTES)
}

/// Such a failure leads to smaller prompts, and does not count as an attempt.
fn halves_the_prompt(failed: &Failed) -> bool {
    failed.failure.kind == FailureKind::PromptTooLarge && failed.size / 2 >= 2 * UNIT_BYTES
}

/// Whether the agent has refused a prompt as too large, and has answered none since. Until it does,
/// it gets one call at a time, as each halving would otherwise double the calls.
fn is_finding_its_size(rally: &Rally<'_>, agent: &AgentSpec) -> bool {
    let mut calls = rally.journal.records.iter().rev().map(|record| &record.entry);
    let last = calls.find(|entry| match entry {
        Entry::Failed(it) => {
            it.by.agent == agent.name && it.failure.kind == FailureKind::PromptTooLarge
        }
        answer => answer.call().is_some_and(|call| call.agent == agent.name),
    });
    matches!(last, Some(Entry::Failed(_)))
}

/// The record of a failure for which no call was made.
pub fn failure_without_call(
    rally: &Rally<'_>,
    agent: &AgentSpec,
    task_kind: TaskKind,
    failure: Failure,
) -> Record {
    let by = AgentCall {
        agent: agent.name.clone(),
        model: agent.model.clone(),
        provider: agent.provider.clone(),
        usage: Usage::default(),
        cost: None,
        time: Duration::ZERO,
        lost: Vec::new(),
    };
    let (run, identity) = (rally.input.run.id.clone(), rally.identity.clone());
    let failed =
        Failed { by, run, job: stored_ids::no_job(), task_kind, identity, size: 0, failure };
    rally.input.decide(Entry::Failed(failed))
}

/// Sorts an agent's calls by its failures since someone last asked for this version.
///
/// `required` work gets three attempts. A bonus seat gets one, so that a later attempt never closes
/// a gate that was open.
pub(super) fn backlog<Call>(
    rally: &Rally<'_>,
    agent: &AgentSpec,
    task_kind: TaskKind,
    required: bool,
    mut calls: Vec<Call>,
    job_of: fn(&Call) -> &JobId,
) -> Backlog<Call> {
    let (input, no_job) = (rally.input, stored_ids::no_job());
    let acts = input.run.mode != Mode::Look;
    let since = rally.journal.last_request(rally.identity).map_or(0, |request| request.line);
    let failures = rally.journal.failures().filter(|it| {
        it.by.agent == agent.name
            && it.task_kind == task_kind
            && it.identity == *rally.identity
            && it.line >= since
            && !halves_the_prompt(it)
    });
    let (unready, mut failures): (Vec<_>, Vec<_>) =
        failures.partition(|it| it.job == no_job && it.failure.kind == FailureKind::Unready);
    match (input.why_unready(&agent.name), unready.last()) {
        (Some(failure), None) => {
            let unrecorded = Some(failure_without_call(rally, agent, task_kind, failure.clone()));
            return Backlog { unrecorded, ..Backlog::default() };
        }
        (Some(_), Some(recorded)) => return Backlog::stuck(&recorded.failure),
        (None, Some(recorded)) if !required || (!acts && failures.is_empty()) => {
            return Backlog::stuck(&recorded.failure);
        }
        (None, _) => {}
    }
    if !input.abilities.hosted && acts && required {
        // On a laptop, running the command again is the retry.
        failures.retain(|it| it.run == input.run.id);
    }

    if is_finding_its_size(rally, agent) {
        calls.truncate(1);
    }
    let pauses: &[_] = if required && input.abilities.hosted { &PAUSES } else { &[] };
    let mut backlog = Backlog::default();
    for call in calls {
        let own: Vec<_> =
            failures.iter().filter(|it| it.job == *job_of(&call) || it.job == no_job).collect();
        let Some(last) = own.last() else {
            backlog.due.push(call);
            continue;
        };
        let pause = pauses.get(own.len() - 1);
        let retry_at = pause.and_then(|pause| last.record.at.checked_add(*pause).ok());
        backlog.has_failed = true;
        if acts && retry_at.is_some_and(|at| at <= input.now) {
            backlog.due.push(call);
        } else if backlog.waiting.as_ref().is_none_or(|worst| worst.retry_at.is_some()) {
            backlog.waiting = Some(RetryState { failure: last.failure.clone(), retry_at });
        }
    }
    backlog
}
