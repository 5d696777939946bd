//! The loop (observe, plan, execute, record) and its executors. It decides nothing itself.

mod ensure;
mod jobs;
mod observe;
mod pin;
mod queue;
mod session;
mod source;
mod stop;
mod sweep;

use std::sync::Arc;

pub use jobs::{Progress, Workers};
pub use observe::Observer;
pub use pin::PolicyFile;
#[cfg(test)]
pub use source::Source;
pub use source::Sources;
pub use stop::Stop;
pub use sweep::{Shard, Survey};

use crate::domain::facts::Pull;
use crate::domain::fault::Fault;
use crate::domain::ids::{Oid, Subject};
use crate::forge::Writer;
use crate::journal::Store;
use crate::render::{Action, Audience};
use crate::rules::{Gate, Snapshot};

/// All that a run may do. Reports and dry runs get the [`Observer`] alone.
pub struct Engine {
    pub observer: Observer,
    pub store: Arc<dyn Store>,
    /// `None` on the local forge, where nothing is posted.
    pub writer: Option<Writer>,
    pub workers: Arc<Workers>,
    pub stop: Stop,
}

/// How the work on one subject ended.
#[derive(Debug)]
pub struct Outcome {
    pub subject: Subject,
    /// `None` when the subject could not be read.
    pub seen: Option<Seen>,
    pub actions: Vec<Action>,
    /// What went wrong, whether or not the gate is known.
    pub fault: Option<Fault>,
    /// Why work that is owed was left to another run.
    pub left: Option<Left>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Left {
    /// Another run holds the lease.
    Leased,
    /// The deadline or a signal came first.
    Stopped,
    /// The forge's rate limit came first.
    RateLimited,
}

/// A gate, with as much of its snapshot as it takes to report it.
#[derive(Debug)]
pub struct Seen {
    pub pull: Pull,
    pub base: Option<Oid>,
    pub gate: Gate,
    pub audience: Audience,
    /// The other open pull requests with the same head.
    pub siblings: Vec<Subject>,
}

impl Outcome {
    fn new(subject: &Subject) -> Self {
        Self { subject: subject.clone(), seen: None, actions: Vec::new(), fault: None, left: None }
    }

    /// For a subject that this run did not get to.
    pub fn left(subject: &Subject, why: Left) -> Self {
        Self { left: Some(why), ..Self::new(subject) }
    }

    fn see(&mut self, snapshot: &Snapshot, gate: Gate) {
        self.seen = Some(Seen {
            pull: snapshot.pull.clone(),
            base: snapshot.pinned.as_ref().map(|pinned| pinned.change.base.clone()),
            audience: Audience::of(snapshot),
            siblings: snapshot.siblings.iter().map(|sibling| sibling.subject.clone()).collect(),
            gate,
        });
    }
}
