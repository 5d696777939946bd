//! The implementer's state, as it is reported to people.

use crate::domain::finding::Failure;
use crate::domain::ids::{AgentName, FindingId, Model, Number};
use crate::domain::record::{Drafted, StopKind};
use crate::policy::AgentSpec;
use crate::rules::input::Rally;

#[derive(Clone, Debug)]
pub struct FixStatus {
    pub agent: AgentName,
    pub model: Model,
    /// The fixes made since a person last pushed or asked.
    pub used: u32,
    /// How many fixes the policy allows.
    pub most: u32,
    pub state: FixState,
    /// Our commits that reached the branch.
    pub landed: Vec<Drafted>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FixState {
    /// Nobody has asked.
    Idle,
    /// Nobody has asked, and these findings block the gate and could be fixed.
    Offered(Vec<FindingId>),
    /// It has been asked, and waits for the review or for a push.
    Waiting,
    /// It is working on these findings or, if the list is empty, on an issue.
    Working(Vec<FindingId>),
    Stopped {
        why: FixStop,
        remaining: Vec<FindingId>,
    },
    /// The pull request for an issue exists.
    Opened(Number),
}

/// Why the implementer stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FixStop {
    /// Nothing is left for it to fix.
    Pass,
    /// It has made as many fixes as the policy allows.
    Budget,
    Failed(Failure),
    /// The push was refused. `patch` is what could not be pushed, if it was kept.
    Refused {
        why: String,
        patch: Option<String>,
    },
    Obstacle(Obstacle),
}

/// Why nothing can be committed to a pull request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Fork,
    /// Its branch is one that pull requests are merged into.
    SharedBranch,
    /// It touches paths that the implementer may not see.
    Restricted,
    /// An issue's branch exists, and rallygate did not make it.
    BranchTaken,
}

impl FixStop {
    /// The form in which the journal records this stop.
    pub fn kind(&self) -> StopKind {
        match self {
            Self::Pass => StopKind::Pass,
            Self::Budget => StopKind::Budget,
            Self::Failed(_) | Self::Refused { .. } | Self::Obstacle(_) => StopKind::Failure,
        }
    }
}

impl FixStatus {
    pub fn is_opened(&self) -> bool {
        matches!(self.state, FixState::Opened(_))
    }

    pub fn is_at_work(&self) -> bool {
        matches!(self.state, FixState::Waiting | FixState::Working(_))
    }
}

/// What keeps rallygate from committing to this pull request, if anything. `agent` is `None` for a
/// commit that needs no agent.
pub fn obstacle(rally: &Rally<'_>, agent: Option<&AgentSpec>) -> Option<Obstacle> {
    let (input, gated) = (rally.input, rally.policy.gated_branches.iter().flatten());
    let mut shared = gated.chain([&input.repository.default_branch, &input.pull.target]);
    let Some(branch) = &input.pull.branch else { return Some(Obstacle::Fork) };
    if shared.any(|it| it == branch) || branch.as_ref().starts_with("rallygate/") {
        Some(Obstacle::SharedBranch)
    } else {
        agent.is_some_and(|agent| rally.bars(agent)).then_some(Obstacle::Restricted)
    }
}
