//! What a run leaves behind once nothing is owed.

use super::reliance::Reliance;
use super::sweep;
use crate::domain::facts::{Listing, Pull, StatusSlot};
use crate::domain::finding::FailureKind;
use crate::domain::merge::CheckState;
use crate::domain::record::{Entry, Record, Settled};
use crate::rules::input::{Input, Mode, WatchState, budget, leases};
use crate::rules::publish::reminders;
use crate::rules::verdict::{Assessment, Blocker};
use crate::rules::work::watch::deliveries;
use crate::rules::work::{MergeState, OwedWork, merge};

/// Releases the lease, and tells sweeps that they may skip the subject until it changes.
pub(super) fn records(
    input: &Input<'_>,
    assessment: &Assessment,
    work: &OwedWork,
    release: Option<Record>,
) -> Vec<Record> {
    // A targeted run that had nothing to do writes nothing.
    let may_write = input.abilities.hosted && (release.is_some() || input.run.mode == Mode::Sweep);
    let may_settle = may_write && !may_change_unseen(input, assessment, work);
    let settled = if may_settle { settled(input, assessment) } else { None };
    release.into_iter().chain(settled).collect()
}

fn settled(input: &Input<'_>, assessment: &Assessment) -> Option<Record> {
    let Pull { subject, head, target, updated_at, .. } = input.pull.clone();
    let owners = input.pinned.as_ref().and_then(|pinned| pinned.owners.as_deref());
    let listing = Listing { subject, head, target, updated_at };
    let files = input.pinned.iter().flat_map(|pinned| &pinned.change.files);
    let renamed = files.filter(|file| *file.old_path() != file.path);
    let mut renamed: Vec<_> = renamed.map(|file| file.old_path().clone()).collect();
    let policy = input.valid_policy()?;
    let reliance = Reliance::of(&input.journal, policy, &renamed);
    renamed.retain(|_| reliance.is_some());
    // Without a digest, the stamp is one that no sweep finds again.
    let on_target = reliance.and_then(|it| it.digest(&input.lookups.on_target));
    let stamp = sweep::stamp(&listing, policy, owners, on_target.as_ref());
    let until =
        reminders::next_at(input, assessment).into_iter().chain(deliveries::next_at(input)).min();
    let entry = Entry::Settled(Settled { stamp, until, renamed });
    let is_news = input.journal.records.last().is_none_or(|last| last.entry != entry);
    is_news.then(|| input.decide(entry))
}

/// Whether work may fall due without any sign in the forge's list of pull requests.
fn may_change_unseen(input: &Input<'_>, assessment: &Assessment, work: &OwedWork) -> bool {
    let is_tried_again = |blocker: &Blocker| match blocker {
        Blocker::SeatFailed { retry, .. } | Blocker::JudgeFailed { retry, .. } => {
            retry.retry_at.is_some() || retry.failure.kind == FailureKind::Unready
        }
        Blocker::BudgetSpent(overrun) => overrun.monthly,
        other => matches!(other, Blocker::NoReviewers | Blocker::MergeUnknown(_)),
    };
    let merge_waits = work.merge.as_ref().is_some_and(|state| {
        !matches!(
            state,
            MergeState::Due
                | MergeState::Draft
                | MergeState::Escalated
                | MergeState::Refused { will_retry: false, .. }
        )
    });
    let hears_checks = |it: &WatchState| {
        it.is_live() && !it.is_inbox() && it.watch.events.iter().any(|it| it.is_check())
    };
    let has_running_check =
        input.lookups.known_checks().iter().any(|it| it.state == CheckState::Pending);
    assessment.is_busy()
        || assessment.verdict.blockers().iter().any(is_tried_again)
        || merge_waits
        || work.inbox.is_at_work()
        || (work.is_withheld && budget::overrun(input).is_some_and(|it| it.monthly))
        || (input.is_change() && input.pull.slot == StatusSlot::NoPipeline)
        || (input.is_our_work() && merge::missing_checks(input).is_some())
        || (has_running_check && input.journal.watches.iter().any(hears_checks))
        || !input.siblings.is_empty()
        || !input.abandoned.is_empty()
        || leases::is_contested(input)
}
