//! The gate's state and the reasons for it, recomputed from the snapshot every time.

mod requirements;
mod review;
mod work;

use super::budget::Bill;
use super::findings::Finding;
use super::fix::{FixState, FixStop, Fixing};
use super::judge::JudgeSeat;
use super::merge::MergeState;
use super::people::{RoleStatus, Tally};
use super::rally::Rally;
use super::reason::Reason;
use super::seats::Seat;
use super::snapshot::{Sibling, Snapshot};
use super::triage::{Inbox, blocking};
use super::{status, watch};
use crate::domain::change::Unread;
use crate::domain::facts::{PullState, Slot, State};
use crate::domain::ids::{Context, Subject};
use crate::domain::path::RepoPath;
use crate::domain::record::{Intent, Verb};

#[derive(Clone, Debug)]
pub struct Gate {
    pub state: State,
    /// The state before other pull requests with the same head are counted.
    pub own_state: State,
    pub context: Context,
    /// 0 before the first rally.
    pub rally: u32,
    pub seats: Vec<Seat>,
    pub judge: Option<JudgeSeat>,
    pub findings: Vec<Finding>,
    pub unread: Vec<(RepoPath, Unread)>,
    /// The gravest first.
    pub reasons: Vec<Reason>,
    /// A reviewer or the judge is at work, or will be as soon as a run gets to it.
    pub busy: bool,
    pub tally: Tally,
    pub inbox: Inbox,
    pub fix: Option<Fixing>,
    pub merge: Option<MergeState>,
    pub bill: Bill,
}

impl Gate {
    pub fn of(snapshot: &Snapshot) -> Self {
        let ledger = snapshot.ledger();
        let mut gate = Self {
            state: State::Unknown,
            own_state: State::Unknown,
            context: status::context(snapshot),
            rally: ledger.pins().next_back().map_or(0, |pin| pin.rally),
            seats: Vec::new(),
            judge: None,
            findings: Vec::new(),
            unread: Vec::new(),
            reasons: Vec::new(),
            busy: false,
            tally: Tally::default(),
            inbox: Inbox::default(),
            fix: None,
            merge: None,
            bill: Bill::of(snapshot),
        };
        if let Some(damage) = snapshot.damage() {
            gate.reasons.push(Reason::Damaged(damage));
            return gate;
        }
        if let Some(sealed) = ledger.seals().next() {
            (gate.state, gate.own_state) = (State::Approved, State::Approved);
            gate.reasons.push(Reason::Sealed(sealed.it.clone()));
            return gate;
        }
        if snapshot.pull.state != PullState::Open {
            return gate.ended(snapshot);
        }
        let rally = Rally::of(snapshot);
        match (&rally, &snapshot.policy) {
            (_, Err(fault)) => gate.reasons.push(Reason::PolicyBroken(fault.clone())),
            _ if matches!(snapshot.subject, Subject::Issue(_)) => gate.reasons.push(Reason::Issue),
            (Some(rally), _) => gate.assess(rally),
            (None, _) => gate.count(snapshot),
        }
        gate.apply_override(snapshot);
        gate.own_state = worst(&gate.reasons);
        let drags =
            |sibling: &&Sibling| sibling.context == gate.context && sibling.state > gate.own_state;
        gate.reasons.extend(snapshot.siblings.iter().filter(drags).cloned().map(Reason::Sibling));
        gate.reasons.extend(match snapshot.pull.slot {
            _ if !snapshot.is_change() => None,
            Slot::NoPipeline => Some(Reason::NoPipeline),
            Slot::ForkPipeline => Some(Reason::ForkPipeline),
            Slot::Commit(_) | Slot::Pipeline { .. } => None,
        });
        gate.state = worst(&gate.reasons);
        if let Some(rally) = &rally {
            gate.survey_work(rally);
        }
        gate.reasons.sort_by_key(|reason| std::cmp::Reverse(reason.state()));
        gate
    }

    /// A merged pull request keeps the state that its head last had.
    fn ended(mut self, snapshot: &Snapshot) -> Self {
        let last = snapshot.ledger().gates().rfind(|gate| gate.head == snapshot.pull.head);
        let (reason, state) = match snapshot.pull.state {
            PullState::Merged => (Reason::Merged, last.map_or(State::Pending, |gate| gate.state)),
            _ => (Reason::Closed, State::Pending),
        };
        (self.reasons, self.state, self.own_state) = (vec![reason], state, state);
        let inbox = watch::all(&snapshot.journal).into_iter().rfind(|it| it.is_inbox());
        let left = inbox.map(|it| it.left).filter(|left| !left.is_empty());
        self.reasons.extend(left.map(Reason::LeftPending));
        self
    }

    fn assess(&mut self, rally: &Rally<'_>) {
        let snapshot = rally.snapshot;
        self.reasons.extend(rally.pinned.policy_error.clone().map(Reason::BreaksPolicy));
        if rally.has_seats() {
            self.review(rally);
        }
        for finding in blocking::findings(snapshot) {
            let person = finding.person.clone().filter(|_| finding.blocks);
            self.reasons.extend(person.map(|person| Reason::Raised(finding.id, person)));
            self.findings.push(finding);
        }
        self.count(snapshot);
        self.reasons.extend(rally.skip().map(Reason::Skipped));
        self.reasons.extend(match &rally.pinned.owners {
            None => rally.policy.codeowners.then_some(Reason::NoCodeOwners),
            Some(owners) => {
                (!owners.flaws.is_empty()).then(|| Reason::OwnersFlawed(owners.flaws.clone()))
            }
        });
    }

    /// What people have said.
    fn count(&mut self, snapshot: &Snapshot) {
        self.tally = Tally::of(snapshot);
        self.reasons.extend(self.tally.objections.iter().cloned().map(Reason::Objected));
        self.reasons.extend(self.tally.owed().cloned().map(Reason::Owed));
    }

    fn apply_override(&mut self, snapshot: &Snapshot) {
        let ledger = snapshot.ledger();
        let overrides = |intent: &Intent| {
            matches!(intent.verb, Verb::Override { .. })
                && Some(&intent.identity) == snapshot.identity()
        };
        if let Some(intent) = ledger.granted().rfind(|intent| overrides(intent)) {
            // It answers what its giver could know of.
            self.reasons.retain(|reason| match reason {
                Reason::Objected(objection) => objection.line > intent.line,
                Reason::Raised(id, _) => {
                    ledger.blocking_notes().any(|it| it.finding == *id && it.written > intent.given)
                }
                _ => false,
            });
            self.reasons.push(Reason::Overridden(intent.it.clone()));
            self.busy = false;
        }
    }

    pub fn overridden(&self) -> Option<&Intent> {
        self.reasons.iter().find_map(|reason| match reason {
            Reason::Overridden(intent) => Some(intent),
            _ => None,
        })
    }

    /// The roles whose verdicts the gate waits for.
    pub fn owed(&self) -> impl Iterator<Item = &RoleStatus> {
        self.reasons.iter().filter_map(|reason| match reason {
            Reason::Owed(owed) => Some(owed),
            _ => None,
        })
    }

    /// Whether something that the gate needs went wrong, as opposed to saying no.
    pub fn has_failed(&self) -> bool {
        let is_failure = |reason: &Reason| {
            matches!(
                reason,
                Reason::SeatFailed { required: true, .. }
                    | Reason::JudgeFailed { .. }
                    | Reason::NoReviewers
                    | Reason::NoteFailed(..)
                    | Reason::Fixing {
                        state: FixState::Stopped { why: FixStop::Failed(_), .. },
                        ..
                    }
            )
        };
        self.own_state == State::Unknown || self.reasons.iter().any(is_failure)
    }
}

fn worst(reasons: &[Reason]) -> State {
    reasons.iter().map(Reason::state).max().unwrap_or(State::Approved)
}
