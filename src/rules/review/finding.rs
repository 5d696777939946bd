//! A finding, as it stands on the current version of the change.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::domain::anchor::Place;
use crate::domain::digest::{EffectId, Identity};
use crate::domain::finding::{Claim, Ruling, Severity};
use crate::domain::ids::{AgentName, FindingId, Login, Provider};
use crate::domain::record::{Intent, Refusal};

#[derive(Clone, Debug)]
pub struct Finding {
    pub id: FindingId,
    /// With the highest severity of all its reports and duplicates.
    pub claim: Claim,
    pub place: Place,
    pub reviewers: BTreeSet<AgentName>,
    pub providers: BTreeSet<Provider>,
    /// Set if the finding is this person's `blocking:` note.
    pub person: Option<Login>,
    pub state: FindingState,
    /// Set if only a fix or a person's waiver can close it.
    pub needs_human: Option<WhyHuman>,
    /// The judge owes it a ruling.
    pub awaits_judge: bool,
    /// It is open because of a ruling, or because it needs none.
    pub upheld: bool,
    /// It is about lines that its seat passed in an earlier rally, so it blocks only as a blocker.
    pub late: bool,
    /// The lowest severity that blocks in its file, or in that of a duplicate.
    pub block_on: Severity,
    /// It is grave enough to hold the gate while it is open.
    pub could_block: bool,
    pub ruling: Option<LastRuling>,
    pub dispute: DisputeState,
    /// The waiver that covers it.
    pub waiver: Option<Intent>,
    /// It is closed because its file has left the change, or its lines have left the target.
    pub has_left: bool,
    /// The effect id of its inline thread.
    pub thread: EffectId,
    /// The journal line of its first report.
    pub line: usize,
}

impl Finding {
    pub fn is_open(&self) -> bool {
        self.state == FindingState::Open
    }

    /// Whether it asks for changes now.
    pub fn blocks(&self) -> bool {
        self.is_open() && self.upheld && self.could_block
    }

    /// Why a dispute of it would be refused.
    pub fn dispute_refusal(&self) -> Option<Refusal> {
        match self.dispute {
            _ if !matches!(self.state, FindingState::Open | FindingState::Deferred) => {
                Some(Refusal::UnknownFinding)
            }
            DisputeState::Possible => None,
            DisputeState::Waiting | DisputeState::Heard => Some(Refusal::AlreadyDisputed),
            DisputeState::NotForTheJudge => Some(Refusal::NotForTheJudge),
        }
    }

    /// Whether its severity holds the gate.
    pub(super) fn is_grave(&self) -> bool {
        let severity = self.claim.severity;
        severity >= self.block_on && (severity == Severity::Blocker || !self.late)
    }

    /// A key that sorts the gravest first, and then the oldest.
    pub fn rank(&self) -> impl Ord + use<> {
        (Reverse((self.blocks(), self.claim.severity)), self.id)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FindingState {
    Open,
    Fixed,
    Rejected,
    Deferred,
    Waived,
    Duplicate(FindingId),
}

/// Whether someone who disagrees with a finding can have the judge rule on it again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DisputeState {
    Possible,
    /// A dispute awaits its ruling.
    Waiting,
    /// This version of the change has had that ruling.
    Heard,
    /// No ruling could close it, as for a linter's finding or a person's note.
    NotForTheJudge,
}

/// Why the judge cannot settle a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhyHuman {
    /// It deferred a finding that blocks.
    Deferred,
    /// It rejected a blocker that two providers raised.
    Outvoted,
    /// It once rejected the finding, and now accepts it.
    Reversed,
}

/// The judge's ruling that is in force.
#[derive(Clone, Debug)]
pub struct LastRuling {
    pub ruling: Ruling,
    /// The version of the change that the judge saw.
    pub identity: Identity,
    /// False for a ruling that is not allowed, such as a rejection that cites no existing code.
    pub counts: bool,
}
