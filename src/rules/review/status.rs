//! How far the review of the current version has got, all in one value.

use super::finding::Finding;
use super::judge::JudgeSeat;
use super::roster::RosterEntry;
use super::seats::{Seat, SeatProgress};
use super::{blocking_notes, findings, judge, pool, roster, seats};
use crate::domain::change::Unread;
use crate::domain::digest::JobId;
use crate::domain::ids::AgentName;
use crate::domain::path::RepoPath;
use crate::policy::AgentSpec;
use crate::rules::input::{Input, Overrun, Rally, ReviewHold, budget};

#[derive(Clone, Debug, Default)]
pub struct ReviewStatus {
    /// The number of the rally that is under way or was last; 0 before the first.
    pub rally: u32,
    /// Why the review does not start.
    pub hold: Option<ReviewHold>,
    pub seats: Vec<Seat>,
    pub judge: Option<JudgeSeat>,
    /// The reviewers' findings, and then people's `blocking:` notes.
    pub findings: Vec<Finding>,
    /// The files that no reviewer reads, ordered by path.
    pub unread: Vec<(RepoPath, Unread)>,
    /// Whether an answer has claims that are not findings yet.
    pub has_unpooled_claims: bool,
    /// The budget that keeps every owed call from being made.
    pub overrun: Option<Overrun>,
}

impl ReviewStatus {
    /// For a subject that nobody reviews.
    pub fn none(input: &Input<'_>) -> Self {
        Self {
            rally: input.journal.pins().next_back().map_or(0, |pin| pin.rally),
            ..Self::default()
        }
    }

    /// With people's `blocking:` notes alone.
    pub fn of_notes(input: &Input<'_>) -> Self {
        Self { findings: blocking_notes::findings(input), ..Self::none(input) }
    }

    pub fn of(rally: &Rally<'_>) -> Self {
        let mut status = if !rally.has_seats() {
            Self::none(rally.input)
        } else if rally.has_nothing_to_read() {
            // A draft, or an outsider's change, still waits for someone to ask.
            let (hold, findings) = (rally.hold(), findings::that_left(rally));
            Self { hold, findings, unread: rally.unread(), ..Self::none(rally.input) }
        } else {
            Self::with_roster(rally, &roster::of(rally))
        };
        status.findings.extend(blocking_notes::findings(rally.input));
        status
    }

    pub fn with_roster(rally: &Rally<'_>, roster: &[RosterEntry]) -> Self {
        let (hold, mut seats) = (rally.hold(), seats::fill(rally, roster, true));
        let judges = judge::candidates(rally, &seats);
        let findings = findings::all(rally, &judges);
        if can_rechecks_wait(rally, &seats, &findings) {
            seats = seats::fill(rally, roster, false);
        }
        let has_unpooled_claims = !pool::unpooled(rally).is_empty();
        // The judge waits for all findings, so that it can tell which are duplicates.
        let is_judges_turn = hold.is_none()
            && !has_unpooled_claims
            && seats.iter().all(|seat| seat.progress != SeatProgress::Reviewing);
        let owed: Vec<&Finding> =
            findings.iter().filter(|it| is_judges_turn && it.awaits_judge).collect();
        let judge = judge::seat(rally, &judges, &owed);
        let has_begun = hold.is_none() && !seats.is_empty();
        let status = Self {
            rally: if has_begun { rally.number } else { Self::none(rally.input).rally },
            hold,
            seats,
            judge,
            findings,
            unread: rally.unread(),
            has_unpooled_claims,
            overrun: None,
        };
        let overrun = if status.needs_money(rally) { budget::overrun(rally.input) } else { None };
        Self { overrun, ..status }
    }

    /// Whether the judge owes a ruling, now or once the claims are pooled.
    pub fn awaits_judge(&self) -> bool {
        self.has_unpooled_claims || self.findings.iter().any(|finding| finding.awaits_judge)
    }

    /// Whether a reviewer or the judge is at work, or will be as soon as a run gets to it.
    pub fn is_busy(&self) -> bool {
        let judge_has_failed = self.judge.as_ref().is_some_and(|judge| judge.failed.is_some());
        self.hold.is_none()
            && self.overrun.is_none()
            && (self.seats.iter().any(Seat::is_working)
                || (self.awaits_judge() && !judge_has_failed))
    }

    /// Whether nothing can go on without starting a call that costs money.
    fn needs_money(&self, rally: &Rally<'_>) -> bool {
        let of_seats =
            self.seats.iter().flat_map(|seat| seat.due.iter().map(|it| (&seat.agent, &it.job)));
        let of_judge =
            self.judge.iter().flat_map(|judge| judge.due.iter().map(|it| (&judge.agent, &it.job)));
        let mut calls = of_seats.chain(of_judge).peekable();
        let costs_more = |(agent, job): (&AgentName, &JobId)| {
            rally.policy.agent(agent).is_some_and(AgentSpec::is_model)
                && !rally.input.running.contains(job)
        };
        self.is_busy()
            && calls.peek().is_some()
            && calls.all(costs_more)
            && self.seats.iter().all(|seat| seat.progress != SeatProgress::Publishing)
    }
}

/// While a finding holds the gate, the target may move many times, and one recheck will do at the
/// end. A call that is under way is not thrown away.
fn can_rechecks_wait(rally: &Rally<'_>, seats: &[Seat], findings: &[Finding]) -> bool {
    let mut calls = seats.iter().flat_map(|seat| &seat.due);
    seats.iter().any(|seat| seat.differences.as_ref().is_some_and(|it| !it.is_empty()))
        && findings.iter().any(|it| it.blocks() && !it.awaits_judge)
        && !calls.any(|it| it.is_recheck() && rally.input.running.contains(&it.job))
}
