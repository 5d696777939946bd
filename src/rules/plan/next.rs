//! What the planner asks the engine to do.

use std::sync::Arc;

use jiff::Timestamp;

use crate::domain::merge::Method;
use crate::domain::record::Record;
use crate::rules::publish::{Effect, GateView};
use crate::rules::verdict::Proof;
use crate::rules::work::Job;
use crate::rules::work::fix::Push;

#[derive(Debug)]
pub enum Next {
    /// Add these records, and plan again. Nothing that follows from them is done before they are
    /// stored.
    Append(Vec<Record>),
    /// Nothing more is to be recorded. `gate` is the gate as the journal now has it.
    Execute { plan: Plan, gate: Box<GateView> },
}

#[derive(Debug)]
pub enum Plan {
    /// Keep the journal under another name, and start a new one with these records.
    Reset(Vec<Record>),
    /// Another run holds the lease and does what is owed. This one may only shut the gate.
    StandBy(Vec<Effect>),
    /// What needs no lease: statuses that shut the gate, and a damaged journal's summary.
    Unleased { effects: Vec<Effect>, wake_at: Option<Timestamp> },
    /// All that is owed, under this run's lease. A job that is not listed is no longer wanted.
    Leased { steps: Steps, lease_until: Timestamp, wake_at: Timestamp },
}

/// In the order in which they are carried out.
#[derive(Debug, Default)]
pub struct Steps {
    pub effects: Vec<Effect>,
    pub guarded: Option<Guarded>,
    pub jobs: Vec<Job>,
}

/// A write that happens only if what it replaces is still what was observed.
#[derive(Clone, Debug)]
pub enum Guarded {
    Push(Push),
    /// Merges the head that the proof is about, and no other.
    Merge {
        proof: Arc<Proof>,
        method: Method,
    },
}

impl Steps {
    pub(super) fn is_empty(&self) -> bool {
        self.effects.is_empty() && self.guarded.is_none() && self.jobs.is_empty()
    }
}

impl Plan {
    pub fn effects(&self) -> &[Effect] {
        match self {
            Self::Reset(_) => &[],
            Self::StandBy(effects) | Self::Unleased { effects, .. } => effects,
            Self::Leased { steps, .. } => &steps.effects,
        }
    }

    pub fn guarded(&self) -> Option<&Guarded> {
        if let Self::Leased { steps, .. } = self { steps.guarded.as_ref() } else { None }
    }

    pub fn jobs(&self) -> &[Job] {
        if let Self::Leased { steps, .. } = self { &steps.jobs } else { &[] }
    }

    /// When our lease ends. No post may still be under way then.
    pub fn lease_until(&self) -> Option<Timestamp> {
        if let Self::Leased { lease_until, .. } = self { Some(*lease_until) } else { None }
    }

    /// When to plan again, if nothing else happens first.
    pub fn wake_at(&self) -> Option<Timestamp> {
        match self {
            Self::Reset(_) | Self::StandBy(_) => None,
            Self::Unleased { wake_at, .. } => *wake_at,
            Self::Leased { wake_at, .. } => Some(*wake_at),
        }
    }

    /// Whether this run has nothing left to do or to wait for.
    pub fn is_finished(&self) -> bool {
        !matches!(self, Self::Reset(_)) && self.effects().is_empty() && self.wake_at().is_none()
    }
}
