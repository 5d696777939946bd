//! The gate as it is shown: in the summary, the status, a terminal and JSON. No verdict reads it.

use std::collections::BTreeSet;

use super::bill::Bill;
use super::notice;
use super::notice::Notice;
use crate::domain::change::Unread;
use crate::domain::facts::State;
use crate::domain::finding::Axis;
use crate::domain::ids::{AgentName, Context, EventKey, Login, RoleName};
use crate::domain::path::RepoPath;
use crate::domain::record::Review;
use crate::rules::input::{Input, Rally, Snapshot};
use crate::rules::people::{Need, RoleStatus, Tally};
use crate::rules::review::{Finding, Seat};
use crate::rules::verdict::{Assessment, Blocker};
use crate::rules::work::OwedWork;
use crate::rules::work::fix::{FixState, FixStatus, FixStop};
use crate::rules::work::triage::Dropped;

#[derive(Clone, Debug)]
pub struct GateView {
    pub state: State,
    /// The state without regard to other pull requests with the same head.
    pub own_state: State,
    /// The name of the commit status.
    pub context: Context,
    /// What holds the gate, the gravest first.
    pub blockers: Vec<Blocker>,
    pub notices: Vec<Notice>,
    /// 0 before the first rally.
    pub rally: u32,
    /// A reviewer or the judge is at work, or will be as soon as a run gets to it.
    pub busy: bool,
    pub seats: Vec<Seat>,
    /// What the seats said of this version as a whole, one for each answer.
    pub summaries: Vec<SeatSummary>,
    pub judge: Option<AgentName>,
    pub findings: Vec<Finding>,
    /// The files that no reviewer reads, ordered by path.
    pub unread: Vec<(RepoPath, Unread)>,
    pub tally: Tally,
    /// The notes that triage passed over, each with the reason.
    pub suppressed: Vec<(EventKey, Dropped)>,
    pub fix: Option<FixStatus>,
    pub bill: Bill,
}

#[derive(Clone, Debug)]
pub struct SeatSummary {
    pub agent: AgentName,
    pub axis: Axis,
    pub text: String,
}

/// In the order of the seats, and then of the axes and the parts.
fn summaries(input: &Input<'_>, seats: &[Seat]) -> Vec<SeatSummary> {
    let of_seat = |seat: &Seat| {
        let reviews = input.journal.reviews().map(|row| row.it);
        let mut reviews: Vec<&Review> = reviews
            .filter(|it| it.by.agent == seat.agent && Some(&it.of.identity) == input.identity())
            .collect();
        let last_round = reviews.iter().map(|it| it.of.round).max();
        reviews.retain(|it| Some(it.of.round) == last_round);
        reviews.sort_by_key(|it| {
            (it.of.is_recheck, it.of.axis, it.of.units.first().map(|it| it.start))
        });
        reviews
    };
    let summary = |it: &Review| SeatSummary {
        agent: it.by.agent.clone(),
        axis: it.of.axis,
        text: it.report.summary.clone(),
    };
    seats.iter().flat_map(of_seat).map(summary).collect()
}

impl GateView {
    pub fn of(snapshot: &Snapshot) -> Self {
        let input = Input::of(snapshot);
        let rally = Rally::of(&input);
        let assessment = Assessment::of(&input, rally.as_ref());
        Self::new(&input, rally.as_ref(), &assessment, &OwedWork::of(rally.as_ref(), &assessment))
    }

    pub fn new(
        input: &Input<'_>,
        rally: Option<&Rally<'_>>,
        assessment: &Assessment,
        work: &OwedWork,
    ) -> Self {
        let Assessment { review, verdict, .. } = assessment;
        Self {
            state: verdict.state(),
            own_state: assessment.own_state,
            context: assessment.context.clone(),
            blockers: verdict.blockers().to_vec(),
            notices: notice::all(input, rally, assessment, work),
            rally: review.rally,
            busy: assessment.is_busy(),
            seats: review.seats.clone(),
            summaries: summaries(input, &review.seats),
            judge: review.judge.as_ref().map(|judge| judge.agent.clone()),
            findings: review.findings.clone(),
            unread: review.unread.clone(),
            tally: assessment.tally.clone(),
            suppressed: work.inbox.suppressed.clone(),
            fix: work.fix.clone(),
            bill: Bill::of(input),
        }
    }

    /// The roles whose approvals the gate waits for.
    pub fn owed(&self) -> impl Iterator<Item = &RoleStatus> {
        self.blockers.iter().filter_map(Blocker::owed)
    }

    /// Whether something went wrong, as opposed to someone saying no.
    pub fn has_failed(&self) -> bool {
        let work_failed = |it: &Notice| match it {
            Notice::NoteFailed(..) => true,
            Notice::Fixing(fix) => {
                matches!(fix.state, FixState::Stopped { why: FixStop::Failed(_), .. })
            }
            _ => false,
        };
        let has_failed =
            self.blockers.iter().any(Blocker::is_failure) || self.notices.iter().any(work_failed);
        // A failed job would hold a merge on GitLab, which an advisory gate must not.
        self.own_state == State::Unknown || (has_failed && !self.context.is_advisory())
    }

    /// Whether this seat has finished, and nothing that it raised blocks or awaits the judge.
    pub fn approves(&self, seat: &Seat) -> bool {
        let is_in_doubt = |it: &Finding| it.awaits_judge && it.reviewers.contains(&seat.agent);
        seat.is_done() && !self.asks_for_changes(seat) && !self.findings.iter().any(is_in_doubt)
    }

    /// Whether this seat raised a finding that blocks.
    pub(super) fn asks_for_changes(&self, seat: &Seat) -> bool {
        let is_its =
            |it: &Finding| it.reviewers.contains(&seat.agent) || it.reviewers.contains(&seat.name);
        self.findings.iter().any(|it| it.blocks() && it.person.is_none() && is_its(it))
    }

    /// The roles for which the gate waits on this user.
    pub fn owed_by(&self, snapshot: &Snapshot, user: &Login) -> Vec<RoleName> {
        let pull = &snapshot.pull;
        if snapshot.is_author(user) {
            return Vec::new();
        }
        // What any writer could give is owed by those whom the forge lists as reviewers.
        let is_asked = |it: &RoleStatus| {
            it.candidates.contains(user)
                || it.again.contains(user)
                || (it.role.holders.is_empty() && pull.reviewers.contains(user))
        };
        let is_due = |it: &&RoleStatus| {
            is_asked(it) && (!pull.draft || it.role.need == Some(Need::Requested))
        };
        let mut roles: BTreeSet<RoleName> =
            self.owed().filter(is_due).map(|it| it.role.name.clone()).collect();
        for blocker in &self.blockers {
            if let Blocker::Objected(it) = blocker
                && it.by == *user
                && it.is_answered
                && !pull.draft
            {
                roles.extend(it.roles.iter().cloned());
                roles.extend(it.roles.is_empty().then(|| RoleName::of_user(user)));
            }
        }
        roles.into_iter().collect()
    }
}
