//! Everything that can hold the gate shut.

use std::sync::Arc;

use crate::domain::facts::State;
use crate::domain::fault::Fault;
use crate::domain::grounds::Difference;
use crate::domain::ids::{AgentName, FindingId, Login, Subject};
use crate::domain::path::RepoPath;
use crate::domain::record::Damage;
use crate::rules::input::{Overrun, ReviewHold};
use crate::rules::people::{Objection, RoleStatus};
use crate::rules::review::RetryState;

/// The states of a gate that is shut, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shut {
    Pending,
    Changes,
    Unknown,
}

impl Shut {
    /// `None` for APPROVED.
    pub fn of(state: State) -> Option<Self> {
        match state {
            State::Approved => None,
            State::Pending => Some(Self::Pending),
            State::Changes => Some(Self::Changes),
            State::Unknown => Some(Self::Unknown),
        }
    }
}

impl From<Shut> for State {
    fn from(shut: Shut) -> Self {
        match shut {
            Shut::Pending => Self::Pending,
            Shut::Changes => Self::Changes,
            Shut::Unknown => Self::Unknown,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blocker {
    Damaged(Damage),
    /// The default branch's policy cannot be read.
    PolicyBroken(Fault),
    /// The change would leave the policy file unreadable.
    BreaksPolicy(Fault),
    /// Reviewers' findings that must be fixed or waived.
    Findings(Vec<FindingId>),
    /// Those of them that the judge cannot settle.
    NeedsHuman(Vec<FindingId>),
    BlockingNote(FindingId, Login),
    Objected(Objection),
    Held(ReviewHold),
    NoReviewers,
    BudgetSpent(Overrun),
    SeatFailed {
        seat: AgentName,
        retry: RetryState,
    },
    /// The change touches paths that this required seat may not see.
    SeatBarred(AgentName),
    Reviewing(Vec<AgentName>),
    /// These seats have read the change, but code that they relied on has changed since.
    Rechecking {
        seats: Vec<AgentName>,
        differences: Vec<Arc<Difference>>,
    },
    JudgeFailed {
        judge: AgentName,
        retry: RetryState,
    },
    AwaitsJudge,
    /// A role's approval is missing.
    Owed(RoleStatus),
    NoCodeOwners,
    /// Conflicts in these files hide what a merge would change.
    MergeUnknown(Vec<RepoPath>),
    /// Another open pull request has the same head, and is in a worse state.
    Sibling {
        subject: Subject,
        state: Shut,
    },
    /// The pull request was closed without a merge.
    Closed,
    /// The subject is an issue, which has no gate to pass.
    Issue,
    /// Nothing above holds the gate, and yet a part of the proof is missing.
    Unproven,
}

impl Blocker {
    /// The role whose approval is missing, if that is what blocks.
    pub fn owed(&self) -> Option<&RoleStatus> {
        if let Self::Owed(role) = self { Some(role) } else { None }
    }

    /// Whether an agent that is needed gave no answer.
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::SeatFailed { .. } | Self::JudgeFailed { .. } | Self::NoReviewers)
    }

    /// Whether it stays until someone acts, however many runs come.
    pub fn awaits_person(&self) -> bool {
        match self {
            Self::Reviewing(_)
            | Self::Rechecking { .. }
            | Self::AwaitsJudge
            | Self::Sibling { .. }
            | Self::Unproven => false,
            Self::SeatFailed { retry, .. } | Self::JudgeFailed { retry, .. } => {
                retry.retry_at.is_none()
            }
            _ => true,
        }
    }

    /// The best state that the gate can have while this holds it.
    pub fn state(&self) -> Shut {
        match self {
            Self::Damaged(_) | Self::PolicyBroken(_) => Shut::Unknown,
            Self::BreaksPolicy(_)
            | Self::Findings(_)
            | Self::BlockingNote(..)
            | Self::Objected(_) => Shut::Changes,
            Self::Sibling { state, .. } => *state,
            Self::NeedsHuman(_)
            | Self::Held(_)
            | Self::NoReviewers
            | Self::BudgetSpent(_)
            | Self::SeatFailed { .. }
            | Self::SeatBarred(_)
            | Self::Reviewing(_)
            | Self::Rechecking { .. }
            | Self::JudgeFailed { .. }
            | Self::AwaitsJudge
            | Self::Owed(_)
            | Self::NoCodeOwners
            | Self::MergeUnknown(_)
            | Self::Closed
            | Self::Issue
            | Self::Unproven => Shut::Pending,
        }
    }
}

/// A part of the proof, or what stands in its way. An error never passes, even with no blocker in it.
pub(super) type Proved<T> = Result<T, Vec<Blocker>>;

/// The evidence, unless something blocks.
pub(super) fn unless_blocked<T>(blockers: Vec<Blocker>, evidence: Option<T>) -> Proved<T> {
    match evidence {
        Some(evidence) if blockers.is_empty() => Ok(evidence),
        _ => Err(blockers),
    }
}
