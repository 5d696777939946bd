//! What people should know about a subject, although it does not hold the gate.

use crate::domain::facts::{PullState, Slot};
use crate::domain::finding::Failure;
use crate::domain::ids::{AgentName, EventKey, Login};
use crate::domain::people::Flaw;
use crate::domain::record::{Intent, Sealed};
use crate::rules::input::skips::{self, LapsedSkip};
use crate::rules::input::{Input, Overrun, Rally, budget};
use crate::rules::review::{Loss, RetryState, ReviewStatus, SeatProgress, losses};
use crate::rules::verdict::{Assessment, Blocker};
use crate::rules::work::fix::{FixState, FixStatus, FixStop};
use crate::rules::work::{MergeState, OwedWork, merge};

#[derive(Clone, Debug)]
pub enum Notice {
    Merged,
    /// The events that were pending when the end of the pull request stopped its inbox.
    LeftPending(Vec<EventKey>),
    Sealed(Sealed),
    BonusSeatFailed {
        seat: AgentName,
        retry: RetryState,
    },
    BonusSeatBarred(AgentName),
    LostAbility(Loss),
    /// With what matched, of the skip rule.
    Skipped(String),
    SkipLapsed(LapsedSkip),
    /// Lines of CODEOWNERS that cannot be read.
    OwnersFlawed(Vec<Flaw>),
    Overridden(Intent),
    NoPipeline,
    ForkPipeline,
    Escalated(Login),
    NoteFailed(EventKey, Failure),
    /// The budget stops fixes and triage, but no review.
    BudgetSpent(Overrun),
    Fixing(FixStatus),
    /// Our push has not started these other checks or, if the list is empty, any.
    ChecksIdle(Vec<String>),
    Merge(MergeState),
}

pub(super) fn all(
    input: &Input<'_>,
    rally: Option<&Rally<'_>>,
    assessment: &Assessment,
    work: &OwedWork,
) -> Vec<Notice> {
    if input.damage.is_some() {
        return Vec::new();
    }
    if let Some(sealed) = input.journal.seal() {
        return vec![Notice::Sealed(sealed.clone())];
    }
    if input.pull.state != PullState::Open {
        return after_the_end(input);
    }
    let mut notices = match (&assessment.overridden, rally) {
        (Some(intent), _) => vec![Notice::Overridden(intent.clone())],
        (None, Some(rally)) if input.is_change() => about_the_review(rally, &assessment.review),
        (None, _) => Vec::new(),
    };
    if input.is_change() {
        notices.extend(match input.pull.slot {
            Slot::NoPipeline => Some(Notice::NoPipeline),
            Slot::ForkPipeline => Some(Notice::ForkPipeline),
            Slot::Commit(_) | Slot::Pipeline { .. } => None,
        });
    }
    if rally.is_some() {
        notices.extend(about_the_work(input, assessment, work));
    }
    notices
}

fn after_the_end(input: &Input<'_>) -> Vec<Notice> {
    let merged = (input.pull.state == PullState::Merged).then_some(Notice::Merged);
    let left = input.journal.last_inbox().map(|it| it.left.clone()).filter(|it| !it.is_empty());
    merged.into_iter().chain(left.map(Notice::LeftPending)).collect()
}

fn about_the_review(rally: &Rally<'_>, review: &ReviewStatus) -> Vec<Notice> {
    let bonus = review.seats.iter().filter(|seat| !seat.required);
    let failures = bonus.filter_map(|seat| match &seat.progress {
        SeatProgress::Failed(retry) => {
            Some(Notice::BonusSeatFailed { seat: seat.name.clone(), retry: retry.clone() })
        }
        SeatProgress::Barred => Some(Notice::BonusSeatBarred(seat.name.clone())),
        _ => None,
    });
    let flawed = rally.pinned.owners.as_ref().filter(|owners| !owners.flaws.is_empty());
    failures
        .chain(losses::all(rally, &review.seats).into_iter().map(Notice::LostAbility))
        .chain(rally.skip.clone().map(Notice::Skipped))
        .chain(skips::lapsed(rally.input, rally.policy, rally.change).map(Notice::SkipLapsed))
        .chain(flawed.map(|owners| Notice::OwnersFlawed(owners.flaws.clone())))
        .collect()
}

fn about_the_work(input: &Input<'_>, assessment: &Assessment, work: &OwedWork) -> Vec<Notice> {
    let mut notices = Vec::from_iter(work.inbox.escalation.clone().map(Notice::Escalated));
    notices
        .extend(work.inbox.failures.iter().cloned().map(|(key, why)| Notice::NoteFailed(key, why)));
    let is_said =
        assessment.verdict.blockers().iter().any(|it| matches!(it, Blocker::BudgetSpent(_)));
    if work.is_withheld && !is_said {
        notices.extend(budget::overrun(input).map(Notice::BudgetSpent));
    }
    let is_news = |fix: &FixStatus| match &fix.state {
        FixState::Idle => false,
        FixState::Waiting => !input.is_change(),
        FixState::Working(_) => !work.is_withheld,
        FixState::Stopped { why: FixStop::Pass, remaining } => {
            fix.used > 0 || !remaining.is_empty()
        }
        FixState::Offered(_) | FixState::Stopped { .. } | FixState::Opened(_) => true,
    };
    notices.extend(work.fix.clone().filter(is_news).map(Notice::Fixing));
    if input.is_our_work() {
        notices.extend(merge::missing_checks(input).map(Notice::ChecksIdle));
    }
    let is_held_up = |it: &MergeState| !matches!(it, MergeState::Due | MergeState::Unasked);
    notices.extend(work.merge.clone().filter(is_held_up).map(Notice::Merge));
    notices
}
