//! The loop (observe, plan, execute, record) and its executors. It decides nothing itself.

mod branches;
mod deliver;
mod ensure;
mod jobs;
mod observe;
mod orders;
mod pin;
mod queue;
mod session;
mod source;
mod staging;
mod stop;
mod sweep;

use std::sync::Arc;

use crate::domain::facts::Pull;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Oid, Subject};
use crate::forge::{Merges, Writer};
use crate::journal::JournalWriter;
use crate::notify::Notifier;
use crate::render::{Action, Audience};
use crate::rules::input::{Snapshot, Spending};
use crate::rules::publish::GateView;

#[cfg(test)]
pub use branches::Branches;
pub use jobs::{Progress, Workers};
pub use observe::{Observer, PendingApprovals};
pub use pin::{PolicyFile, owners};
#[cfg(test)]
pub use source::Source;
pub use source::Sources;
pub use stop::StopSignal;
pub use sweep::Survey;

/// All that a run may do. Reports and dry runs get the [`Observer`] alone.
pub struct Engine {
    pub observer: Observer,
    pub store: Arc<dyn JournalWriter>,
    /// `None` on the local forge, where nothing is posted.
    pub writer: Option<Writer>,
    pub merges: Arc<dyn Merges>,
    pub notifier: Arc<dyn Notifier>,
    pub workers: Arc<Workers>,
    pub stop: StopSignal,
}

impl Engine {
    pub fn writer(&self) -> Result<&Writer> {
        let refusal = || {
            Fault::new(Code::InvalidInput, "the local forge takes no posts", "use a hosted forge")
        };
        self.writer.as_ref().ok_or_else(refusal)
    }
}

/// How the work on one subject ended.
#[derive(Debug)]
pub struct Outcome {
    pub subject: Subject,
    /// `None` when the subject could not be read.
    pub seen: Option<GateReport>,
    pub actions: Vec<Action>,
    /// What went wrong, whether or not the gate is known.
    pub fault: Option<Fault>,
    /// Why work that is owed was left to another run.
    pub left: Option<Postponed>,
    /// Of a dry run: what its first calls would cost.
    pub estimate: Option<Spending>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Postponed {
    /// Another run holds the lease.
    Leased,
    /// The deadline or a signal came first.
    Stopped,
    /// The forge's rate limit came first.
    RateLimited,
}

/// A gate, with as much of its snapshot as it takes to report it.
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
    fn new(subject: &Subject) -> Self {
        Self {
            subject: subject.clone(),
            seen: None,
            actions: Vec::new(),
            fault: None,
            left: None,
            estimate: None,
        }
    }

    /// For a subject that this run did not get to.
    pub fn left(subject: &Subject, why: Postponed) -> Self {
        Self { left: Some(why), ..Self::new(subject) }
    }

    pub fn of(snapshot: &Snapshot) -> Self {
        let mut outcome = Self::new(&snapshot.subject);
        outcome.see(snapshot, GateView::of(snapshot));
        outcome
    }

    fn see(&mut self, snapshot: &Snapshot, gate: GateView) {
        self.seen = Some(GateReport {
            pull: snapshot.pull.clone(),
            base: snapshot
                .pinned
                .as_ref()
                .filter(|_| snapshot.is_change())
                .map(|pinned| pinned.change.base.clone()),
            audience: Audience::of(snapshot),
            siblings: snapshot.siblings.iter().map(|sibling| sibling.subject.clone()).collect(),
            gate,
        });
    }
}
