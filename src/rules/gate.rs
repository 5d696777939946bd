//! The gate's state and the reasons for it, recomputed from the snapshot every time.

use std::sync::Arc;

use super::attempts::Setback;
use super::findings::{self, Finding, Standing};
use super::judge::{self, JudgeSeat};
use super::rally::{Hold, Rally};
use super::seats::{self, Progress, Seat};
use super::snapshot::{Sibling, Snapshot};
use super::{history, pool, status};
use crate::domain::change::Unread;
use crate::domain::facts::{PullState, Slot, State};
use crate::domain::fault::Fault;
use crate::domain::finding::Usage;
use crate::domain::ids::{AgentName, Context, FindingId};
use crate::domain::path::RepoPath;
use crate::domain::record::{Damage, Entry, Intent, Verb};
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
    /// An agent is at work, or will be as soon as a run gets to it.
    pub busy: bool,
    /// The agent calls made for this pull request, and their tokens.
    pub spent: (usize, Usage),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    Closed,
    Merged,
    Damaged(Damage),
    PolicyBroken(Fault),
    BreaksPolicy(Fault),
    Blocking(Vec<FindingId>),
    NeedsHuman(Vec<FindingId>),
    Draft,
    Outsider,
    TooLarge,
    NoReviewers,
    SeatFailed { seat: AgentName, required: bool, setback: Setback },
    SeatBarred { seat: AgentName, required: bool },
    JudgeFailed { judge: AgentName, setback: Setback },
    Reviewing(Vec<AgentName>),
    Unjudged,
    UnreadFiles(usize),
    Overridden(Intent),
    Sibling(Sibling),
    NoPipeline,
    ForkPipeline,
}

impl Reason {
    /// The best state that the gate can have while this holds.
    pub fn state(&self) -> State {
        match self {
            Self::Damaged(_) | Self::PolicyBroken(_) => State::Unknown,
            Self::BreaksPolicy(_) | Self::Blocking(_) => State::Changes,
            Self::Sibling(sibling) => sibling.state,
            Self::SeatFailed { required: false, .. }
            | Self::SeatBarred { required: false, .. }
            | Self::Merged
            | Self::Overridden(_)
            | Self::NoPipeline
            | Self::ForkPipeline => State::Approved,
            Self::Closed
            | Self::NeedsHuman(_)
            | Self::Draft
            | Self::Outsider
            | Self::TooLarge
            | Self::NoReviewers
            | Self::SeatFailed { .. }
            | Self::SeatBarred { .. }
            | Self::JudgeFailed { .. }
            | Self::Reviewing(_)
            | Self::Unjudged
            | Self::UnreadFiles(_) => State::Pending,
        }
    }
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
            spent: spent(snapshot),
        };
        if let Some(damage) = snapshot.damage() {
            gate.reasons.push(Reason::Damaged(damage));
            return gate;
        }
        if snapshot.pull.state != PullState::Open {
            return gate.ended(snapshot);
        }
        match (Rally::of(snapshot), &snapshot.policy) {
            (Some(rally), _) => gate.assess(&rally),
            (None, Err(fault)) => gate.reasons.push(Reason::PolicyBroken(fault.clone())),
            (None, Ok(_)) => gate.reasons.push(Reason::NoReviewers),
        }
        let overrides = |intent: &Intent| {
            matches!(intent.verb, Verb::Override { .. })
                && Some(&intent.identity) == snapshot.identity()
        };
        if let Some(intent) = ledger.granted().rfind(|intent| overrides(intent)) {
            (gate.reasons, gate.busy) = (vec![Reason::Overridden(intent.it.clone())], false);
        }
        gate.own_state = worst(&gate.reasons);
        let drags =
            |sibling: &&Sibling| sibling.context == gate.context && sibling.state > gate.own_state;
        gate.reasons.extend(snapshot.siblings.iter().filter(drags).cloned().map(Reason::Sibling));
        gate.reasons.extend(match snapshot.pull.slot {
            Slot::NoPipeline => Some(Reason::NoPipeline),
            Slot::ForkPipeline => Some(Reason::ForkPipeline),
            Slot::Commit(_) | Slot::Pipeline { .. } => None,
        });
        gate.reasons.sort_by_key(|reason| std::cmp::Reverse(reason.state()));
        gate.state = worst(&gate.reasons);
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
        self
    }

    fn assess(&mut self, rally: &Rally<'_>) {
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
        let mut reasons: Vec<Reason> =
            rally.pinned.policy_error.clone().map(Reason::BreaksPolicy).into_iter().collect();
        reasons.extend(ids(|finding| finding.blocks).map(Reason::Blocking));
        reasons.extend(
            ids(|finding| finding.blocks && finding.human.is_some()).map(Reason::NeedsHuman),
        );
        reasons.extend(hold.map(|hold| match hold {
            Hold::Draft => Reason::Draft,
            Hold::Outsider => Reason::Outsider,
            Hold::TooLarge => Reason::TooLarge,
        }));
        reasons
            .extend((!self.seats.iter().any(|seat| seat.required)).then_some(Reason::NoReviewers));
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
        let unread = self.unread.iter().filter(|(_, why)| why.needs_person()).count();
        reasons.extend(
            (unread > 0 && hold != Some(Hold::TooLarge)).then_some(Reason::UnreadFiles(unread)),
        );
        self.reasons = reasons;
    }

    /// Whether something that the gate needs went wrong, as opposed to saying no.
    pub fn has_failed(&self) -> bool {
        let is_failure = |reason: &Reason| {
            matches!(
                reason,
                Reason::SeatFailed { required: true, .. }
                    | Reason::JudgeFailed { .. }
                    | Reason::NoReviewers
            )
        };
        self.own_state == State::Unknown || self.reasons.iter().any(is_failure)
    }

    /// Whether this seat stands behind a finding that blocks.
    pub fn asks_changes(&self, seat: &Seat) -> bool {
        let is_its = |finding: &Finding| {
            finding.reviewers.contains(&seat.agent) || finding.reviewers.contains(&seat.name)
        };
        self.findings.iter().any(|finding| finding.blocks && is_its(finding))
    }

    /// Whether this seat has finished, and nothing that it raised blocks or awaits the judge.
    pub fn approves(&self, seat: &Seat) -> bool {
        let is_in_doubt =
            |finding: &Finding| finding.unjudged && finding.reviewers.contains(&seat.agent);
        seat.progress == Progress::Done
            && !self.asks_changes(seat)
            && !self.findings.iter().any(is_in_doubt)
    }
}

fn worst(reasons: &[Reason]) -> State {
    reasons.iter().map(Reason::state).max().unwrap_or(State::Approved)
}

fn spent(snapshot: &Snapshot) -> (usize, Usage) {
    let (mut calls, mut usage) = (0, Usage::default());
    for record in &snapshot.journal.records {
        let by = match &record.entry {
            Entry::Review(review) => &review.by,
            Entry::Judgement(judgement) => &judgement.by,
            Entry::Failed(failed) if failed.size > 0 => &failed.by,
            _ => continue,
        };
        calls += 1;
        usage += by.usage;
    }
    (calls, usage)
}
