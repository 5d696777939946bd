//! The result of an audit: a verdict on each commit, and what it rests on.

use std::sync::Arc;

use jiff::Timestamp;

use super::recorded::Recorded;
use crate::domain::facts::State;
use crate::domain::history::{Commit, MergedPull};
use crate::domain::ids::{Branch, Oid};
use crate::domain::record::Damage;

/// Of one repository.
#[derive(Debug, Default)]
pub struct Audit {
    /// For each branch in turn, the newest first.
    pub commits: Vec<AuditedCommit>,
    pub before_gate: Vec<BeforeGate>,
}

/// The commits of a branch that were asked about, but are older than the gate.
#[derive(Debug)]
pub struct BeforeGate {
    pub branch: Branch,
    pub count: usize,
    pub newest: Oid,
}

#[derive(Debug)]
pub struct AuditedCommit {
    pub commit: Commit,
    pub branch: Branch,
    /// `None` if no pull request brought it.
    pub landing: Option<Arc<Landing>>,
    /// The later commits of the branch that name it as the cause of a bug, or revert it.
    pub fixed_by: Vec<Oid>,
}

/// A merged pull request, with what the gate knew of it.
#[derive(Clone, Debug)]
pub struct Landing {
    pub pull: MergedPull,
    pub recorded: Recorded,
    pub comparison: Comparison,
}

/// How what landed compares with what passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Same,
    Differs,
    /// Nothing passed, or the head is gone, or merging it has conflicts.
    NotMade,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AuditVerdict {
    Approved,
    Skipped,
    Overridden,
    Bypassed,
    Direct,
    Unknown,
}

/// Why a landing does not count as passed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NoPass {
    NoRun,
    HeadNotSeen,
    GateWas(State),
    Differs,
    NotCompared,
    Damaged(Damage),
}

impl AuditVerdict {
    pub const ALL: [Self; 6] = [
        Self::Approved,
        Self::Skipped,
        Self::Overridden,
        Self::Bypassed,
        Self::Direct,
        Self::Unknown,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Approved => "approved",
            Self::Skipped => "skipped",
            Self::Overridden => "overridden",
            Self::Bypassed => "bypassed",
            Self::Direct => "direct",
            Self::Unknown => "unknown",
        }
    }
}

impl Landing {
    pub fn no_pass(&self) -> Option<NoPass> {
        let Recorded { damage, state, was_seen, .. } = &self.recorded;
        match (damage, state, self.comparison) {
            (Some(damage), ..) => Some(NoPass::Damaged(damage.clone())),
            (_, None, _) if *was_seen => Some(NoPass::HeadNotSeen),
            (_, None, _) => Some(NoPass::NoRun),
            (_, Some(State::Approved), Comparison::Same) => None,
            (_, Some(State::Approved), Comparison::Differs) => Some(NoPass::Differs),
            (_, Some(State::Approved), Comparison::NotMade) => Some(NoPass::NotCompared),
            (_, Some(state), _) => Some(NoPass::GateWas(*state)),
        }
    }

    pub fn verdict(&self) -> AuditVerdict {
        match self.no_pass() {
            Some(NoPass::Damaged(_) | NoPass::NotCompared) => AuditVerdict::Unknown,
            Some(_) => AuditVerdict::Bypassed,
            None if self.recorded.overridden.is_some() => AuditVerdict::Overridden,
            None if self.recorded.skipped.is_some() => AuditVerdict::Skipped,
            None => AuditVerdict::Approved,
        }
    }
}

impl AuditedCommit {
    pub fn verdict(&self) -> AuditVerdict {
        self.landing.as_ref().map_or(AuditVerdict::Direct, |landing| landing.verdict())
    }

    /// When it was merged or, where no forge tells, its own date.
    pub fn landed_at(&self) -> Timestamp {
        self.landing.as_ref().and_then(|it| it.pull.merged_at).unwrap_or(self.commit.at)
    }
}
