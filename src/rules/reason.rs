//! Why the gate is as it is, as data.

use super::attempts::RetryState;
use super::budget::Overrun;
use super::fix::FixState;
use super::merge::MergeState;
use super::people::{Objection, RoleStatus};
use super::snapshot::Sibling;
use crate::domain::facts::State;
use crate::domain::fault::Fault;
use crate::domain::finding::Failure;
use crate::domain::ids::{AgentName, EventKey, FindingId, Login};
use crate::domain::people::Flaw;
use crate::domain::record::{Damage, Intent, Sealed};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    Closed,
    Merged,
    Damaged(Damage),
    PolicyBroken(Fault),
    BreaksPolicy(Fault),
    Blocking(Vec<FindingId>),
    /// A person's `blocking:` note.
    Raised(FindingId, Login),
    NeedsHuman(Vec<FindingId>),
    Objected(Objection),
    Draft,
    Outsider,
    TooLarge,
    NoReviewers,
    /// It holds the gate only if it keeps a reviewer or the judge from their work.
    BudgetSpent {
        overrun: Overrun,
        holds: bool,
    },
    SeatFailed {
        seat: AgentName,
        required: bool,
        setback: RetryState,
    },
    SeatBarred {
        seat: AgentName,
        required: bool,
    },
    JudgeFailed {
        judge: AgentName,
        setback: RetryState,
    },
    Reviewing(Vec<AgentName>),
    Unjudged,
    Owed(RoleStatus),
    NoCodeOwners,
    OwnersFlawed(Vec<Flaw>),
    Overridden(Intent),
    Skipped(String),
    Sealed(Sealed),
    Sibling(Sibling),
    NoPipeline,
    ForkPipeline,
    /// An issue has no gate to pass.
    Issue,
    Fixing {
        agent: AgentName,
        state: FixState,
        rallies: (u32, u32),
    },
    /// Our push has not started these checks, or any.
    ChecksIdle(Vec<String>),
    Merge(MergeState),
    Escalated(Login),
    NoteFailed(EventKey, Failure),
    /// The events that were pending when the end of the pull request stopped its watches.
    LeftPending(Vec<EventKey>),
}

impl Reason {
    /// The best state that the gate can have while this holds.
    pub fn state(&self) -> State {
        match self {
            Self::Damaged(_) | Self::PolicyBroken(_) => State::Unknown,
            Self::BreaksPolicy(_) | Self::Blocking(_) | Self::Raised(..) | Self::Objected(_) => {
                State::Changes
            }
            Self::Sibling(sibling) => sibling.state,
            Self::SeatFailed { required: false, .. }
            | Self::SeatBarred { required: false, .. }
            | Self::BudgetSpent { holds: false, .. }
            | Self::Merged
            | Self::OwnersFlawed(_)
            | Self::Overridden(_)
            | Self::Skipped(_)
            | Self::Sealed(_)
            | Self::NoPipeline
            | Self::ForkPipeline
            | Self::Fixing { .. }
            | Self::ChecksIdle(_)
            | Self::Merge(_)
            | Self::Escalated(_)
            | Self::NoteFailed(..)
            | Self::LeftPending(_) => State::Approved,
            Self::Closed
            | Self::NeedsHuman(_)
            | Self::Draft
            | Self::Outsider
            | Self::TooLarge
            | Self::NoReviewers
            | Self::BudgetSpent { .. }
            | Self::SeatFailed { .. }
            | Self::SeatBarred { .. }
            | Self::JudgeFailed { .. }
            | Self::Reviewing(_)
            | Self::Unjudged
            | Self::Owed(_)
            | Self::NoCodeOwners
            | Self::Issue => State::Pending,
        }
    }
}
