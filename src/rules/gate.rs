//! The gate's state and the reasons for it, recomputed from the snapshot every time.

use std::sync::Arc;

use super::budget::{self, Bill};
use super::findings::{self, Finding, Standing};
use super::fix::{self, FixState, Fixing, Stop};
use super::judge::{self, JudgeSeat};
use super::merge::{self, MergeState};
use super::people::{Standpoint, Tally};
use super::rally::{Hold, Rally};
use super::reason::Reason;
use super::seats::{self, Progress, Seat};
use super::snapshot::{Sibling, Snapshot};
use super::step::Job;
use super::triage::{self, Inbox, blocking};
use super::{history, pool, status, watch};
use crate::domain::change::Unread;
use crate::domain::facts::{PullState, Slot, State};
use crate::domain::ids::{AgentName, Context, Subject};
use crate::domain::path::RepoPath;
use crate::domain::record::{Intent, Verb};
use crate::policy::AgentSpec;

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
        let overrides = |intent: &Intent| {
            matches!(intent.verb, Verb::Override { .. })
                && Some(&intent.identity) == snapshot.identity()
        };
        if let Some(intent) = ledger.granted().rfind(|intent| overrides(intent)) {
            // It answers what its giver could know of.
            gate.reasons.retain(|reason| match reason {
                Reason::Objected(objection) => objection.line > intent.line,
                Reason::Raised(id, _) => {
                    ledger.raisings().any(|it| it.finding == *id && it.written > intent.given)
                }
                _ => false,
            });
            gate.reasons.push(Reason::Overridden(intent.it.clone()));
            gate.busy = false;
        }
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

    /// What rallygate does beyond the gate. None of it changes the state.
    fn survey_work(&mut self, rally: &Rally<'_>) {
        let snapshot = rally.snapshot;
        self.inbox = triage::assess(rally, self);
        let is_free = !self.inbox.has_rows() && self.inbox.escalation.is_none();
        self.fix = fix::assess(rally, self, is_free);
        self.merge = merge::state(snapshot, self);

        let mut reasons: Vec<Reason> =
            self.inbox.escalation.clone().map(Reason::Escalated).into_iter().collect();
        reasons.extend(
            self.inbox.failures.iter().cloned().map(|(key, why)| Reason::NoteFailed(key, why)),
        );
        let work: Vec<&Job> =
            self.fix.iter().flat_map(|fix| &fix.job).chain(self.inbox.jobs()).collect();
        let is_withheld = !work.is_empty() && budget::admit(snapshot, work).is_empty();
        let is_said = self.reasons.iter().any(|it| matches!(it, Reason::BudgetSpent { .. }));
        let overrun = budget::spent(snapshot).filter(|_| is_withheld && !is_said);
        reasons.extend(overrun.map(|overrun| Reason::BudgetSpent { overrun, holds: false }));
        let is_news = |fix: &&Fixing| match &fix.state {
            FixState::Idle => false,
            FixState::Waiting => !snapshot.is_change(),
            FixState::Working(_) => !is_withheld,
            FixState::Stopped { why: Stop::Pass, remaining } => {
                fix.rallies.0 > 0 || !remaining.is_empty()
            }
            FixState::Offered(_) | FixState::Stopped { .. } | FixState::Opened(_) => true,
        };
        let fixing = self.fix.iter().filter(is_news);
        reasons.extend(fixing.map(|it| Reason::Fixing {
            agent: it.agent.clone(),
            state: it.state.clone(),
            rallies: it.rallies,
        }));
        let idle = merge::missing_checks(snapshot)
            .filter(|_| rally.ledger.is_ours(&snapshot.pull.head) || snapshot.origin.is_some());
        reasons.extend(idle.map(Reason::ChecksIdle));
        let is_held = |it: &MergeState| !matches!(it, MergeState::Due | MergeState::Unasked);
        reasons.extend(self.merge.clone().filter(is_held).map(Reason::Merge));
        self.reasons.extend(reasons);
    }

    /// What reviewers and the judge have said.
    fn review(&mut self, rally: &Rally<'_>) {
        let histories = history::all(rally.ledger);
        let judges = judge::candidates(rally, &seats::all(rally, &|_| Arc::default()));
        self.findings = findings::all(rally, &histories, judges.first().copied());
        let known: Vec<_> = histories.iter().zip(&self.findings).collect();
        // A reviewer hears of earlier rallies' findings, and never of another seat's in this one.
        let open = |agent: &AgentSpec| {
            let told = known.iter().filter(|(history, finding)| {
                finding.standing == Standing::Open
                    && history.first().review.of.identity != *rally.identity
                    && findings::may_read(rally, history, agent)
            });
            told.map(|(_, finding)| (finding.id, finding.claim.clone())).collect()
        };
        self.seats = seats::all(rally, &open);
        self.unread = rally.unread();

        let hold = rally.hold();
        let working = self.seats.iter().filter(|seat| seat.is_working() && hold.is_none());
        let working: Vec<AgentName> = working.map(|seat| seat.name.clone()).collect();
        let is_pooled = pool::unpooled(rally).is_empty();
        let is_due = hold.is_none()
            && is_pooled
            && self.seats.iter().all(|seat| seat.progress != Progress::Reviewing);
        self.judge = judge::seat(rally, &judges, &known, is_due);
        let judge_setback = self
            .judge
            .as_ref()
            .and_then(|judge| Some((judge.agent.clone(), judge.setback.clone()?)));
        let is_unjudged = !is_pooled || self.findings.iter().any(|finding| finding.unjudged);
        self.busy =
            hold.is_none() && (!working.is_empty() || (is_unjudged && judge_setback.is_none()));
        let is_withheld = self.review_jobs().next().is_some()
            && budget::admit(rally.snapshot, self.review_jobs()).is_empty()
            && self.seats.iter().all(|seat| seat.progress != Progress::Publishing);
        let overrun = budget::spent(rally.snapshot).filter(|_| self.busy && is_withheld);
        self.busy &= overrun.is_none();
        if hold.is_none() && !self.seats.is_empty() {
            self.rally = rally.number;
        }

        let ids = |picks: fn(&Finding) -> bool| {
            let ids: Vec<_> = self
                .findings
                .iter()
                .filter(|finding| picks(finding))
                .map(|finding| finding.id)
                .collect();
            (!ids.is_empty()).then_some(ids)
        };
        let mut reasons: Vec<Reason> = Vec::new();
        reasons.extend(ids(|finding| finding.blocks).map(Reason::Blocking));
        reasons.extend(
            ids(|finding| finding.blocks && finding.human.is_some()).map(Reason::NeedsHuman),
        );
        reasons.extend(overrun.map(|overrun| Reason::BudgetSpent { overrun, holds: true }));
        reasons.extend(hold.filter(|_| rally.needs_seats()).map(|hold| match hold {
            Hold::Draft => Reason::Draft,
            Hold::Outsider => Reason::Outsider,
            Hold::TooLarge => Reason::TooLarge,
        }));
        reasons.extend(
            (rally.needs_seats() && !self.seats.iter().any(|seat| seat.required))
                .then_some(Reason::NoReviewers),
        );
        reasons.extend(self.seats.iter().filter_map(|seat| {
            let (name, required) = (seat.name.clone(), seat.required);
            match &seat.progress {
                Progress::Failed(setback) => {
                    Some(Reason::SeatFailed { seat: name, required, setback: setback.clone() })
                }
                Progress::Barred => Some(Reason::SeatBarred { seat: name, required }),
                Progress::Reviewing | Progress::Publishing | Progress::Done => None,
            }
        }));
        reasons.extend((!working.is_empty()).then_some(Reason::Reviewing(working)));
        reasons.extend(match judge_setback {
            Some((judge, setback)) => Some(Reason::JudgeFailed { judge, setback }),
            None => (is_unjudged && hold.is_none()).then_some(Reason::Unjudged),
        });
        self.reasons.extend(reasons);
    }

    /// The calls that reviewers and the judge owe.
    pub(super) fn review_jobs(&self) -> impl Iterator<Item = &Job> {
        let of_seats = self.seats.iter().flat_map(|seat| &seat.jobs);
        of_seats.chain(self.judge.iter().flat_map(|judge| &judge.jobs))
    }

    pub fn overridden(&self) -> Option<&Intent> {
        self.reasons.iter().find_map(|reason| match reason {
            Reason::Overridden(intent) => Some(intent),
            _ => None,
        })
    }

    /// The roles whose verdicts the gate waits for.
    pub fn owed(&self) -> impl Iterator<Item = &Standpoint> {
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
                    | Reason::Fixing { state: FixState::Stopped { why: Stop::Failed(_), .. }, .. }
            )
        };
        self.own_state == State::Unknown || self.reasons.iter().any(is_failure)
    }
}

fn worst(reasons: &[Reason]) -> State {
    reasons.iter().map(Reason::state).max().unwrap_or(State::Approved)
}
