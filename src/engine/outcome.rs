//! What a run reports about one subject.

use crate::domain::facts::Pull;
use crate::domain::fault::Fault;
use crate::domain::ids::{Oid, Subject};
use crate::render::{Action, Audience};
use crate::rules::input::{Snapshot, Spending};
use crate::rules::publish::GateView;

/// How the work on one subject ended.
#[derive(Debug)]
pub struct Outcome {
    pub subject: Subject,
    /// `None` if the subject could not be read.
    pub report: Option<GateReport>,
    pub actions: Vec<Action>,
    /// What went wrong, whether or not the gate is known.
    pub fault: Option<Fault>,
    /// Why the remaining work was left to another run.
    pub postponed: Option<Postponed>,
    /// For a dry run, what its first agent calls would cost.
    pub estimate: Option<Spending>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Postponed {
    /// Another run holds the lease.
    Leased,
    /// The run reached its deadline, or got a signal to stop.
    Stopped,
    /// The run hit the forge's rate limit.
    RateLimited,
}

/// A gate, with the parts of its snapshot that are needed to report it.
#[derive(Debug)]
pub struct GateReport {
    pub pull: Pull,
    pub base: Option<Oid>,
    pub gate: GateView,
    pub audience: Audience,
    /// The other open pull requests with the same head.
    pub siblings: Vec<Subject>,
}

impl Outcome {
    pub(super) fn new(subject: &Subject) -> Self {
        Self {
            subject: subject.clone(),
            report: None,
            actions: Vec::new(),
            fault: None,
            postponed: None,
            estimate: None,
        }
    }

    /// The outcome for a subject that this run did not get to.
    pub fn postponed(subject: &Subject, why: Postponed) -> Self {
        Self { postponed: Some(why), ..Self::new(subject) }
    }

    pub fn of(snapshot: &Snapshot) -> Self {
        let mut outcome = Self::new(&snapshot.subject);
        outcome.set_report(snapshot, GateView::of(snapshot));
        outcome
    }

    pub(super) fn set_report(&mut self, snapshot: &Snapshot, gate: GateView) {
        self.report = Some(GateReport {
            pull: snapshot.pull.clone(),
            base: match &snapshot.pinned {
                Some(pinned) if snapshot.is_change() => Some(pinned.change.base.clone()),
                _ => None,
            },
            audience: Audience::of(snapshot),
            siblings: snapshot.siblings.iter().map(|sibling| sibling.subject.clone()).collect(),
            gate,
        });
    }
}
