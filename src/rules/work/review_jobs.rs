//! Turns the calls that reviewers and the judge owe into jobs.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::job;
use super::job::{Job, JobOrder, JudgeOrder, PendingCase, ReviewOrder};
use crate::domain::brief::{Background, Case};
use crate::domain::finding::{Claim, Decision};
use crate::domain::ids::{AgentName, FindingId};
use crate::domain::list::distinct_by;
use crate::domain::path::RepoPath;
use crate::domain::record::Intent;
use crate::domain::record::{Assignment, Verb};
use crate::domain::text;
use crate::policy::{AgentSpec, Publish};
use crate::rules::input::{FindingHistory, Rally, marker, threads};
use crate::rules::input::{Input, command};
use crate::rules::review::DisputeState;
use crate::rules::review::{
    Finding, FindingState, JudgeBatch, LastRuling, OwedPart, ReviewStatus, attempts, roster,
    rulings, setup,
};

/// The most wordings of one finding, and the most replies to it, that the judge is shown.
const MOST_WORDINGS: usize = 4;
const MOST_REPLIES: usize = 5;
/// The most findings that the judge is shown which do not block, and are in other files than its cases.
const MOST_ELSEWHERE: usize = 10;

pub(super) fn all(rally: &Rally<'_>, review: &ReviewStatus) -> Vec<Job> {
    let background = job::background(rally);
    let mut jobs = Vec::new();
    for seat in review.seats.iter().filter(|seat| !seat.due.is_empty()) {
        if let Some(agent) = rally.policy.agent(&seat.agent) {
            let is_replaceable = !seat.required || has_fallback(rally, review, &seat.name, agent);
            let agent = AgentSpec { is_replaceable, ..agent.clone() };
            jobs.extend(of_seat(rally, review, &agent, &seat.due, &background));
        }
    }
    if let Some(judge) = &review.judge
        && let Some(agent) = rally.policy.agent(&judge.agent)
    {
        let is_replaceable = has_fallback(rally, review, &agent.name, agent);
        let agent = &AgentSpec { is_replaceable, ..agent.clone() };
        jobs.extend(judge.due.iter().map(|batch| {
            let order = JobOrder::Judge(judge_order(rally, review, agent, batch));
            // Only the merged files can show whether a recheck is right.
            let mut histories = batch.findings.iter().filter_map(|id| rally.journal.finding(*id));
            let needs_merge = histories.any(FindingHistory::is_from_recheck);
            let merged = rally.input.lookups.merged.clone().filter(|_| needs_merge);
            Job { merged, ..Job::new(rally, agent, batch.job.clone(), background.clone(), order) }
        }));
    }
    jobs
}

/// Whether another agent could take over now, if `current` failed in the place of `owner`.
fn has_fallback(
    rally: &Rally<'_>,
    review: &ReviewStatus,
    owner: &AgentName,
    current: &AgentSpec,
) -> bool {
    roster::with_fallbacks(rally.policy, owner).iter().any(|other| {
        other.name != current.name
            && !review.seats.iter().any(|seat| seat.required && seat.agent == other.name)
            && !rally.bars(other)
            && !rally.has_failed(&other.name)
            && rally.input.why_unready(&other.name).is_none()
    })
}

/// The reviewers' findings that this agent is allowed to see, each with its history.
fn visible_findings<'a>(
    rally: &'a Rally<'a>,
    review: &'a ReviewStatus,
    agent: &'a AgentSpec,
) -> impl Iterator<Item = (&'a Finding, &'a FindingHistory<'a>)> {
    let known = review.findings.iter().filter_map(|it| Some((it, rally.journal.finding(it.id)?)));
    known.filter(|(_, history)| rally.may_tell(agent, history))
}

fn of_seat(
    rally: &Rally<'_>,
    review: &ReviewStatus,
    agent: &AgentSpec,
    due: &[OwedPart],
    background: &Arc<Background>,
) -> Vec<Job> {
    // To keep reviews independent, a reviewer is shown the findings of earlier rallies, but not
    // those of other seats in this one.
    let to_read = distinct_by(due, |owed| &owed.setup).into_iter().flat_map(|it| &it.reading.files);
    let to_read: BTreeSet<&RepoPath> = to_read.map(|at| &rally.change.files[*at].path).collect();
    let is_left_out = |path| rally.change.file(path).is_some() && !to_read.contains(path);
    let open: Arc<[_]> = visible_findings(rally, review, agent)
        .filter(|(finding, history)| finding.is_open() && history.is_older_than(rally.identity))
        .filter(|(finding, _)| finding.could_block || !is_left_out(&finding.place.path))
        .map(|(finding, _)| (finding.id, finding.claim.clone()))
        .collect();
    let unread = Arc::<[_]>::from(&review.unread[..]);
    let newest_comment = rally.input.comments.iter().map(|comment| comment.id).max();
    let marker = (agent.publish != Publish::Rallygate)
        .then(|| marker::receipt_line(&agent.model, rally.number, &rally.change.head));
    let prompt_bytes = attempts::prompt_bytes(rally, agent);
    let job = |owed: &OwedPart| {
        let is_recheck = owed.is_recheck();
        let tip = rally.input.target_tip.as_ref().filter(|_| is_recheck);
        let order = ReviewOrder {
            of: Assignment {
                identity: rally.identity.clone(),
                head: rally.change.head.clone(),
                rally: rally.number,
                round: rally.round,
                axis: owed.axis,
                setup: owed.setup.clone(),
                units: owed.part.units.clone(),
                after: newest_comment,
                restricted: rally.touches_restricted_paths(),
                is_recheck,
            },
            index: owed.index,
            reading: owed.reading.clone(),
            diff_bytes: owed.part.bytes,
            context_bytes: attempts::context_bytes(prompt_bytes, owed.part.bytes),
            unsearched: rally.unsearched(),
            records_grounds: setup::leading_axis(rally, agent) == Some(owed.axis),
            target: tip.unwrap_or(&rally.change.base).clone(),
            differences: owed.differences.clone(),
            unread: unread.clone(),
            open: if is_recheck { Arc::default() } else { open.clone() },
            marker: marker.clone().filter(|_| !is_recheck),
        };
        let job =
            Job::new(rally, agent, owed.job.clone(), background.clone(), JobOrder::Review(order));
        Job { merged: rally.input.lookups.merged.clone().filter(|_| is_recheck), ..job }
    };
    due.iter().map(job).collect()
}

fn judge_order(
    rally: &Rally<'_>,
    review: &ReviewStatus,
    agent: &AgentSpec,
    batch: &JudgeBatch,
) -> JudgeOrder {
    let case = |id: &FindingId| {
        let finding = review.findings.iter().find(|finding| finding.id == *id)?;
        Some(pending_case(rally, finding, rally.journal.finding(*id)?))
    };
    let cases: Vec<PendingCase> = batch.findings.iter().filter_map(case).collect();
    let standing =
        visible_findings(rally, review, agent).map(|(finding, _)| finding).filter(|it| {
            !it.awaits_judge && matches!(it.state, FindingState::Open | FindingState::Waived)
        });
    // A duplicate is nearly always in the same file, so of the minor findings elsewhere a few do.
    let (near, elsewhere): (Vec<_>, Vec<_>) = standing.partition(|it| {
        it.could_block || cases.iter().any(|case| case.place.path == it.place.path)
    });
    let standing = near.into_iter().chain(elsewhere.into_iter().rev().take(MOST_ELSEWHERE));
    let is_named =
        |at: &usize| cases.iter().any(|it| it.place.path == rally.change.files[*at].path);
    JudgeOrder {
        standing: standing.map(|finding| (finding.id, with_waiver(finding))).collect(),
        files: rally.readable.files.iter().copied().filter(is_named).collect(),
        cases,
    }
}

/// A finding's claim, with any waiver added, so that the judge knows what people accept.
fn with_waiver(finding: &Finding) -> Claim {
    let mut claim = finding.claim.clone();
    if let Some(Verb::Waive { reason, .. }) = finding.waiver.as_ref().map(|it| &it.verb) {
        claim.body.push_str(&format!("\n\nWaived by a person: {reason}"));
    }
    claim
}

fn pending_case(rally: &Rally<'_>, finding: &Finding, history: &FindingHistory<'_>) -> PendingCase {
    let mut claim = finding.place.locate(&finding.claim);
    // Reports that were pooled under one id may still describe different defects.
    let mut included = vec![&finding.claim.body];
    for other in history.sightings.iter().rev().map(|seen| seen.claim) {
        if included.len() < MOST_WORDINGS && !included.contains(&&other.body) {
            let body = text::clip(&other.body, 1000);
            claim.body.push_str(&format!("\n\nAlso reported as: {}\n{body}", other.title));
            included.push(&other.body);
        }
        claim.add_related(&other.related);
    }
    let earlier_ruling =
        finding.ruling.as_ref().map(|LastRuling { ruling, .. }| match ruling.decision {
            Decision::Duplicate(of) => format!("duplicate of {of}: {}", ruling.reason),
            other => format!("{}: {}", other.name(), ruling.reason),
        });
    let replies = threads::replies(rally.input, &finding.thread).into_iter();
    let disputes = history.disputes.iter().map(|dispute| argument(rally.input, dispute.it));
    let replies = Vec::from_iter(replies.map(|reply| reply.body.as_str()).chain(disputes));
    let recent = replies.iter().skip(replies.len().saturating_sub(MOST_REPLIES));
    PendingCase {
        case: Case {
            id: finding.id,
            claim,
            quote: finding.place.quote,
            excerpt: String::new(),
            related: String::new(),
            carried: history.is_older_than(rally.identity),
            earlier_ruling,
            replies: recent
                .map(|reply| text::clip(reply, command::ARGUMENT_CHARS).into_owned())
                .collect(),
        },
        place: finding.place.clone(),
        sightings: history.sightings.len(),
        reply: rulings::unheard_reply(rally, history, &finding.thread),
        is_disputed: finding.dispute == DisputeState::Waiting,
    }
}

/// The whole comment of a dispute, as long as that is its writer's own. Otherwise the recorded reason.
fn argument<'a>(input: &Input<'a>, dispute: &'a Intent) -> &'a str {
    match (input.note_of(dispute), &dispute.verb) {
        (Some(note), _) if !note.edited && !note.is_confidential => note.body,
        (_, Verb::Dispute { reason, .. }) => reason,
        _ => "",
    }
}
