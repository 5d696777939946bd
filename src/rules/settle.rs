//! What a run leaves behind once nothing is owed.

use super::gate::Gate;
use super::merge::MergeState;
use super::reason::Reason;
use super::snapshot::{Mode, Snapshot};
use super::{lease, reminders, sweep, watch};
use crate::domain::facts::Listing;
use crate::domain::finding::FailureKind;
use crate::domain::merge::CheckState;
use crate::domain::record::{Entry, Record, Settled};

/// Whether something could change that moves no update time, or that the next run is to try again.
fn is_restless(snapshot: &Snapshot, gate: &Gate) -> bool {
    let may_change = |reason: &Reason| match reason {
        Reason::SeatFailed { setback, required: true, .. }
        | Reason::JudgeFailed { setback, .. } => {
            setback.retry_at.is_some() || setback.failure.kind == FailureKind::Unready
        }
        Reason::Merge(state) => !matches!(
            state,
            MergeState::Draft | MergeState::Escalated | MergeState::Refused(_, false)
        ),
        Reason::BudgetSpent { overrun, .. } => overrun.monthly,
        _ => matches!(reason, Reason::NoReviewers | Reason::NoPipeline | Reason::ChecksIdle(_)),
    };
    let is_running =
        snapshot.found.checks.iter().flatten().any(|it| it.state == CheckState::Pending);
    let hears_checks = |it: &watch::WatchState| {
        it.is_live() && !it.is_inbox() && it.watch.events.iter().any(|it| it.is_check())
    };
    gate.busy
        || gate.merge == Some(MergeState::Unasked)
        || gate.inbox.is_at_work()
        || !snapshot.siblings.is_empty()
        || !snapshot.abandoned.is_empty()
        || lease::is_contested(snapshot)
        || gate.reasons.iter().any(may_change)
        || (is_running && watch::all(&snapshot.journal).iter().any(hears_checks))
}

/// Lets go of the lease, and notes for sweeps until when time alone will change nothing.
pub fn records(snapshot: &Snapshot, gate: &Gate, release: Option<Record>) -> Vec<Record> {
    let pull = &snapshot.pull;
    let may_write =
        snapshot.abilities.hosted && (release.is_some() || snapshot.run.mode == Mode::Sweep);
    let policy = snapshot.valid_policy().filter(|_| may_write && !is_restless(snapshot, gate));
    let settled = policy.and_then(|policy| {
        let (subject, head, target) =
            (pull.subject.clone(), pull.head.clone(), pull.target.clone());
        let stamp =
            sweep::stamp(&Listing { subject, head, target, updated_at: pull.updated_at }, policy);
        let until = reminders::next_at(snapshot, gate)
            .into_iter()
            .chain(watch::next_delivery_at(snapshot))
            .min();
        let entry = Entry::Settled(Settled { stamp, until });
        let is_news = snapshot.journal.records.last().is_none_or(|last| last.entry != entry);
        is_news.then(|| snapshot.decide(entry))
    });
    release.into_iter().chain(settled).collect()
}
