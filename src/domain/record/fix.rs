//! Records of rallygate's own commits, pushes and merges.

use jiff::Timestamp;

use super::AgentCall;
use crate::domain::ids::{EventKey, FindingId, Oid, RunId};
use crate::domain::merge::MergeResult;

/// A commit that has passed the checks. It is recorded before it is pushed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Drafted {
    /// `None` where no agent was asked.
    pub by: Option<AgentCall>,
    pub run: RunId,
    pub purpose: Purpose,
    pub parent: Oid,
    pub commit: Oid,
    pub message: String,
    pub dated: Timestamp,
    /// From which another run can make the same commit. `None` if it is too large to keep.
    pub patch: Option<String>,
    pub summary: String,
    /// Its implementer did not know the earlier rallies, and was given their findings.
    pub replaced: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Purpose {
    Findings { findings: Vec<FindingId> },
    Issue,
    Note { key: EventKey },
}

/// What became of drafted commits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pushed {
    pub commits: Vec<Oid>,
    pub landing: PushResult,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PushResult {
    Landed,
    /// Someone else moved the branch first.
    Overtaken,
    /// The run that made them ended, and they cannot be made again.
    Lost,
    Refused {
        why: String,
    },
}

/// Why the implementer stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopKind {
    Pass,
    Budget,
    Failure,
}

/// Recorded before a merge is asked for, and again with its result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MergeAttempt {
    pub head: Oid,
    pub run: RunId,
    pub result: Option<MergeResult>,
}
