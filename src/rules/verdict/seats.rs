//! The part of the proof that says which seats have read the change.

use std::sync::Arc;

use super::blocker;
use super::blocker::{Blocker, Proved};
use crate::domain::ids::{AgentName, RecordId};
use crate::rules::input::{Rally, Scope};
use crate::rules::review::{ReviewStatus, Seat, SeatProgress};

/// A required seat that has read all of its files.
#[derive(Clone, Debug)]
pub struct Reader {
    /// The seat's own agent, or the fallback that read for it.
    pub agent: AgentName,
    /// The journal's record of that.
    pub receipt: RecordId,
    pub scope: Arc<Scope>,
}

/// Every required seat has read its files, and the grounds of its review are as it saw them. Every
/// bonus seat has done the same, or failed.
pub(super) fn have_read(rally: &Rally<'_>, review: &ReviewStatus) -> Proved<Vec<Reader>> {
    let required = || review.seats.iter().filter(|seat| seat.required);
    let mut blockers = Vec::from_iter(review.overrun.map(Blocker::BudgetSpent));
    if waits_for_seats(rally, review) {
        blockers.extend(review.hold.map(Blocker::Held));
    }
    if rally.needs_seats() && required().all(|seat| seat.is_added) && !rally.has_nothing_to_read() {
        blockers.push(Blocker::NoReviewers);
    }
    blockers.extend(required().filter_map(failure));
    let working = review.seats.iter().filter(|seat| seat.is_working() && review.hold.is_none());
    let (rechecking, reading): (Vec<&Seat>, Vec<&Seat>) =
        working.partition(|it| it.is_rechecking());
    let names = |seats: &[&Seat]| seats.iter().map(|seat| seat.name.clone()).collect();
    if !reading.is_empty() {
        blockers.push(Blocker::Reviewing(names(&reading)));
    }
    if let Some(first) = rechecking.first() {
        let differences = first.differences.clone().unwrap_or_default();
        blockers.push(Blocker::Rechecking { seats: names(&rechecking), differences });
    }
    blocker::unless_blocked(blockers, required().map(reader).collect())
}

/// Whether the panel or a rule requires a seat.
pub(super) fn waits_for_seats(rally: &Rally<'_>, review: &ReviewStatus) -> bool {
    rally.needs_seats() || review.seats.iter().any(|seat| seat.required)
}

fn reader(seat: &Seat) -> Option<Reader> {
    let SeatProgress::Done(receipt) = &seat.progress else { return None };
    seat.differences.as_ref().filter(|it| it.is_empty())?;
    Some(Reader { agent: seat.agent.clone(), receipt: receipt.clone(), scope: seat.scope.clone() })
}

fn failure(seat: &Seat) -> Option<Blocker> {
    match &seat.progress {
        SeatProgress::Failed(retry) => {
            Some(Blocker::SeatFailed { seat: seat.name.clone(), retry: retry.clone() })
        }
        SeatProgress::Barred => Some(Blocker::SeatBarred(seat.name.clone())),
        SeatProgress::Reviewing | SeatProgress::Publishing | SeatProgress::Done(_) => None,
    }
}
