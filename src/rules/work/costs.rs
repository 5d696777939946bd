//! What a job will cost, and which jobs the budget lets start.

use super::job::{Job, JobOrder};
use crate::domain::finding::{Failure, FailureKind, Usage};
use crate::domain::money::Money;
use crate::rules::input::{Input, Spending, budget};

/// Rough figures for estimates: bytes per token, and the tokens in a prompt's fixed instructions
/// and in an answer.
const TOKEN_BYTES: u64 = 4;
const INSTRUCTION_TOKENS: u64 = 1000;
const ANSWER_TOKENS: u64 = 1000;

/// The estimated cost of a job's first request. Any tool calls cost extra.
pub fn estimate(job: &Job) -> Spending {
    if is_free(job) {
        return Spending::one(Usage::default(), Some(Money::default()));
    }
    // The code around a diff is not known yet. It is usually larger than a small diff.
    let context = match &job.order {
        JobOrder::Review(order) if !order.of.is_recheck => {
            order.context_bytes.min(order.diff_bytes)
        }
        _ => 0,
    };
    let input = (job.size + context) as u64 / TOKEN_BYTES + INSTRUCTION_TOKENS;
    let usage = Usage { input, output: ANSWER_TOKENS, ..Usage::default() };
    Spending::one(usage, job.agent.price.map(|price| price.of(usage)))
}

fn is_free(job: &Job) -> bool {
    !job.agent.is_model() || job.is_mechanical()
}

/// The tokens to record for a call. If a model did work but reported no usage, the estimate is
/// charged instead, because otherwise no budget would ever stop it.
pub(super) fn charge(job: &Job, reported: Usage, failure: Option<&Failure>) -> Usage {
    let has_worked = failure.is_none_or(|it| {
        matches!(it.kind, FailureKind::Timeout | FailureKind::CutOff | FailureKind::Malformed)
    });
    if has_worked && reported == Usage::default() { estimate(job).usage } else { reported }
}

/// The jobs that may run now. A new call starts only if the estimated cost of those already
/// admitted leaves some budget.
pub(super) fn admit<'a>(input: &Input<'_>, jobs: impl Iterator<Item = &'a Job>) -> Vec<&'a Job> {
    let costs_no_more = |job: &&Job| input.running.contains(&job.id) || is_free(job);
    let (mut admitted, waiting): (Vec<_>, Vec<_>) = jobs.partition(costs_no_more);
    let mut committed: Spending = admitted.iter().map(|job| estimate(job)).sum();
    for job in waiting {
        if budget::overrun_with(input, committed).is_some() {
            break;
        }
        committed = committed + estimate(job);
        admitted.push(job);
    }
    admitted
}
