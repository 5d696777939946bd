//! Who judges, and which findings go before the judge together.

use super::attempts::{Backlog, RetryState};
use super::finding::{DisputeState, Finding};
use super::seats::Seat;
use super::{attempts, roster, rulings};
use crate::domain::digest::JobId;
use crate::domain::ids::{AgentName, FindingId};
use crate::domain::record::{Record, TaskKind};
use crate::policy::{AgentSpec, Judge};
use crate::rules::input::{Rally, stored_ids};

/// The room that one finding takes in a prompt, with its excerpt.
const CASE_BYTES: usize = 6000;
/// The most findings in one call.
const MOST_CASES: usize = 20;
pub const MOST_BATCH_BYTES: usize = CASE_BYTES * MOST_CASES;

#[derive(Clone, Debug)]
pub struct JudgeSeat {
    /// The judge, or the fallback that stands in for it.
    pub agent: AgentName,
    /// Set if it has failed, and no call is due.
    pub failed: Option<RetryState>,
    /// The calls that may be made now.
    pub due: Vec<JudgeBatch>,
    /// The record of a missing key or program, if the journal lacks it.
    pub unrecorded: Option<Record>,
}

/// The findings of one call.
#[derive(Clone, Debug)]
pub struct JudgeBatch {
    pub job: JobId,
    pub findings: Vec<FindingId>,
}

/// The judge and its fallbacks, without those that may not see the change. If none is left, the
/// first required model takes over. Empty if there is no judge.
pub(super) fn candidates<'a>(rally: &Rally<'a>, seats: &[Seat]) -> Vec<&'a AgentSpec> {
    let named = match &rally.policy.judge {
        Judge::None => return Vec::new(),
        Judge::Named(name) => rally.policy.agent(name),
        Judge::Default => None,
    };
    let required =
        seats.iter().filter(|seat| seat.required).filter_map(|seat| rally.policy.agent(&seat.name));
    let judges = named.into_iter().chain(required.filter(|agent| agent.is_model()));
    let mut chains = judges.map(|judge| {
        let mut chain = roster::with_fallbacks(rally.policy, &judge.name);
        chain.retain(|agent| !rally.bars(agent) && !agent.is_linter());
        chain
    });
    chains.find(|chain| !chain.is_empty()).unwrap_or_default()
}

/// Picks the candidate that rules on `owed`, which is empty while no ruling is due.
pub(super) fn seat(
    rally: &Rally<'_>,
    candidates: &[&AgentSpec],
    owed: &[&Finding],
) -> Option<JudgeSeat> {
    let histories = || owed.iter().filter_map(|finding| rally.journal.finding(finding.id));
    let able = candidates.iter().filter(|agent| histories().all(|it| rally.may_tell(agent, it)));
    let with_backlog = able.map(|agent| {
        let backlog = match batches(rally, agent, owed) {
            none if none.is_empty() => Backlog::default(),
            batches => {
                attempts::backlog(rally, agent, TaskKind::Judge, true, batches, |it| &it.job)
            }
        };
        (agent, backlog)
    });
    // An agent that could not review this change is unlikely to judge it.
    let could_not_review = |agent: &AgentSpec| {
        let mut receipts = rally.journal.receipts();
        rally.has_failed(&agent.name)
            && !receipts.any(|it| it.agent == agent.name && it.identity == *rally.identity)
    };
    let (agent, backlog) =
        with_backlog.min_by_key(|(agent, backlog)| (backlog.rank(), could_not_review(agent)))?;
    Some(JudgeSeat {
        agent: agent.name.clone(),
        failed: backlog.stalled().cloned(),
        due: backlog.due,
        unrecorded: backlog.unrecorded,
    })
}

fn batches(rally: &Rally<'_>, agent: &AgentSpec, owed: &[&Finding]) -> Vec<JudgeBatch> {
    let prompt_bytes = attempts::prompt_bytes(rally, agent);
    let mut owed = owed.to_vec();
    // Neighbours go together, since the judge finds duplicates within one call.
    owed.sort_by_key(|finding| (&finding.place.path, finding.place.lines, finding.id));
    let batch = |findings: &[&Finding]| {
        let cases = findings.iter().filter_map(|finding| {
            let history = rally.journal.finding(finding.id)?;
            let reply = rulings::unheard_reply(rally, history, &finding.thread);
            Some((
                finding.id,
                history.sightings.len(),
                reply,
                finding.dispute == DisputeState::Waiting,
            ))
        });
        JudgeBatch {
            job: stored_ids::judge_job(&agent.name, rally.identity, prompt_bytes, cases),
            findings: findings.iter().map(|finding| finding.id).collect(),
        }
    };
    owed.chunks((prompt_bytes / CASE_BYTES).clamp(1, MOST_CASES)).map(batch).collect()
}
