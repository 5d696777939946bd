//! Who judges, and which findings go before them together.

use super::attempts::{self, RetryState};
use super::findings::{self, Finding, FindingState};
use super::history::History;
use super::job::{Job, JudgeOrder, PendingCase, Work};
use super::rally::Rally;
use super::seats::{self, Seat};
use super::threads;
use crate::domain::brief::Case;
use crate::domain::finding::{Claim, Decision};
use crate::domain::ids::{AgentName, Digest, Model};
use crate::domain::record::{Duty, Record, Verb};
use crate::domain::text;
use crate::policy::{AgentSpec, Judge};

/// What a case takes of a prompt, with its excerpt, and the most that one call rules on.
const CASE_BYTES: usize = 6000;
const MOST_CASES: usize = 20;

#[derive(Clone, Debug)]
pub struct JudgeSeat {
    pub agent: AgentName,
    pub model: Model,
    pub setback: Option<RetryState>,
    pub(super) jobs: Vec<Job>,
    pub(super) unrecorded: Option<Record>,
}

/// The judge and its fallbacks, less those that are barred. Empty when there is no judge.
pub fn candidates<'a>(rally: &Rally<'a>, seats: &[Seat]) -> Vec<&'a AgentSpec> {
    let named = match &rally.policy.judge {
        Judge::None => return Vec::new(),
        Judge::Named(name) => rally.policy.agent(name),
        Judge::Default => None,
    };
    let required =
        seats.iter().filter(|seat| seat.required).filter_map(|seat| rally.policy.agent(&seat.name));
    let judges = named.into_iter().chain(required.filter(|agent| agent.is_model()));
    let mut chains = judges.map(|judge| {
        let chain = seats::candidates(rally, &judge.name);
        chain.filter(|agent| !rally.bars(agent) && !agent.is_linter()).collect::<Vec<_>>()
    });
    chains.find(|chain| !chain.is_empty()).unwrap_or_default()
}

/// `is_due` is false while a seat is at work: all findings are pooled before any is judged.
pub fn seat(
    rally: &Rally<'_>,
    candidates: &[&AgentSpec],
    known: &[(&History<'_>, &Finding)],
    is_due: bool,
) -> Option<JudgeSeat> {
    let owed: Vec<_> = known.iter().filter(|(_, finding)| finding.unjudged && is_due).collect();
    let able = candidates
        .iter()
        .filter(|agent| owed.iter().all(|(history, _)| findings::may_read(rally, history, agent)));
    let ranked = able.map(|agent| {
        let backlog = match jobs(rally, agent, known, &owed) {
            jobs if jobs.is_empty() => attempts::Backlog::default(),
            jobs => attempts::backlog(rally, agent, Duty::Judge, true, jobs),
        };
        // An agent that could not review this change is unlikely to judge it.
        let failed_review = rally
            .ledger
            .failures()
            .any(|it| it.by.agent == agent.name && it.identity == *rally.identity)
            && seats::receipt(rally, agent).is_none();
        (agent, backlog, failed_review)
    });
    let (agent, backlog, _) =
        ranked.min_by_key(|(_, backlog, failed_review)| (backlog.rank(), *failed_review))?;
    Some(JudgeSeat {
        agent: agent.name.clone(),
        model: agent.model.clone(),
        setback: backlog.setback.filter(|_| backlog.due.is_empty()),
        jobs: backlog.due,
        unrecorded: backlog.unrecorded,
    })
}

type Known<'h> = (&'h History<'h>, &'h Finding);

fn jobs<'h>(
    rally: &Rally<'_>,
    agent: &AgentSpec,
    known: &[Known<'h>],
    owed: &[&Known<'h>],
) -> Vec<Job> {
    let budget = attempts::budget(rally, agent);
    let mut owed = owed.to_vec();
    // Neighbours go together, since duplicates are found within one call.
    owed.sort_by_key(|(_, finding)| (&finding.place.path, finding.place.lines, finding.id));
    let standing = known.iter().filter(|(history, finding)| {
        !finding.unjudged
            && matches!(finding.standing, FindingState::Open | FindingState::Waived)
            && findings::may_read(rally, history, agent)
    });
    let standing: Vec<_> = standing.map(|(_, finding)| (finding.id, noted(finding))).collect();
    let background = rally.background();
    let job = |batch: &[&Known<'_>]| {
        let cases: Vec<PendingCase> =
            batch.iter().map(|(history, finding)| pending(rally, history, finding)).collect();
        let names =
            cases.iter().map(|it| format!("{} {} {:?}", it.case.id, it.sightings, it.reply));
        let is_named =
            |at: &usize| cases.iter().any(|it| it.place.path == rally.change.files[*at].path);
        let files = rally.readable.iter().copied().filter(is_named).collect();
        Job {
            id: Digest::of(
                [format!("{} {} {budget}", agent.name, rally.identity)].into_iter().chain(names),
            ),
            agent: agent.clone(),
            hidden: rally.hidden(),
            pinned: rally.pinned.clone(),
            background: background.clone(),
            budget,
            size: budget.min(CASE_BYTES * MOST_CASES),
            work: Work::Judge(JudgeOrder { cases, standing: standing.clone(), files }),
        }
    };
    owed.chunks((budget / CASE_BYTES).clamp(1, MOST_CASES)).map(job).collect()
}

/// A standing finding's claim, with any waiver noted, so that the judge knows what people accept.
fn noted(finding: &Finding) -> Claim {
    let mut claim = finding.claim.clone();
    if let Some(Verb::Waive { reason, .. }) = finding.waiver.as_ref().map(|it| &it.verb) {
        claim.body.push_str(&format!("\n\nWaived by a person: {reason}"));
    }
    claim
}

fn pending(rally: &Rally<'_>, history: &History<'_>, finding: &Finding) -> PendingCase {
    let mut claim = finding.place.locate(&finding.claim);
    // Reports that were pooled under one id may still describe different defects.
    let mut told = vec![&finding.claim.body];
    for other in history.sightings.iter().rev().map(|seen| seen.claim) {
        if told.len() < 4 && !told.contains(&&other.body) {
            claim.body.push_str(&format!(
                "\n\nAlso reported as: {}\n{}",
                other.title,
                text::clip(&other.body, 1000)
            ));
            told.push(&other.body);
        }
    }
    let earlier_ruling = finding.ruling.as_ref().map(|(ruling, _)| {
        let decision = match ruling.decision {
            Decision::Duplicate(of) => format!("duplicate of {of}"),
            other => other.name().into(),
        };
        format!("{decision}: {}", ruling.reason)
    });
    let reply = findings::unheard_reply(rally, history, &finding.effect).map(|reply| reply.id);
    let replies = threads::replies(rally.snapshot, &finding.effect);
    let recent = replies.iter().skip(replies.len().saturating_sub(5));
    let case = Case {
        id: finding.id,
        claim,
        quote: finding.place.quote,
        excerpt: String::new(),
        carried: history.first().review.of.identity != *rally.identity,
        earlier_ruling,
        replies: recent.map(|reply| text::clip(&reply.body, 2000).into_owned()).collect(),
    };
    PendingCase { case, place: finding.place.clone(), sightings: history.sightings.len(), reply }
}
