//! What reviewers and the judge have said, as reasons of the gate.

use std::sync::Arc;

use super::Gate;
use crate::domain::ids::AgentName;
use crate::policy::AgentSpec;
use crate::rules::findings::{self, Finding, FindingState};
use crate::rules::job::Job;
use crate::rules::rally::{Hold, Rally};
use crate::rules::reason::Reason;
use crate::rules::seats::{self, Progress};
use crate::rules::{budget, history, judge, pool};

impl Gate {
    pub(super) fn review(&mut self, rally: &Rally<'_>) {
        let histories = history::all(rally.ledger);
        let judges = judge::candidates(rally, &seats::all(rally, &|_| Arc::default()));
        self.findings = findings::all(rally, &histories, judges.first().copied());
        let known: Vec<_> = histories.iter().zip(&self.findings).collect();
        // A reviewer hears of earlier rallies' findings, and never of another seat's in this one.
        let open = |agent: &AgentSpec| {
            let told = known.iter().filter(|(history, finding)| {
                finding.standing == FindingState::Open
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
    pub(in crate::rules) fn review_jobs(&self) -> impl Iterator<Item = &Job> {
        let of_seats = self.seats.iter().flat_map(|seat| &seat.jobs);
        of_seats.chain(self.judge.iter().flat_map(|judge| &judge.jobs))
    }
}
