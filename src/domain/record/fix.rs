//! Records of rallygate's own commits, pushes and merges.

use jiff::Timestamp;

use super::call::AgentCall;
use crate::domain::commits::Author;
use crate::domain::ids::{EventKey, FindingId, Oid, RunId};
use crate::domain::merge::MergeResult;

/// A commit that has passed the checks. It is recorded before it is pushed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Drafted {
    /// `None` if the commit was made without calling an agent.
    pub by: Option<AgentCall>,
    pub run: RunId,
    pub purpose: Purpose,
    pub parent: Oid,
    pub commit: Oid,
    pub message: String,
    pub dated: Timestamp,
    /// `None` stands for the default author.
    pub author: Option<Author>,
    /// The patch from which another run can recreate the commit. `None` if it is too large to
    /// store.
    pub patch: Option<String>,
    pub summary: String,
    /// Whether a new implementer took over. It had no memory of the earlier rallies, and was given
    /// their findings instead.
    pub replaced: bool,
}

/// What a commit is meant to address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Purpose {
    Findings { findings: Vec<FindingId> },
    Issue,
    Note { key: EventKey },
}

/// The result of pushing drafted commits.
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
    /// The run that made the commits ended before pushing, and they cannot be recreated.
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

/// Recorded before we ask the forge to merge, and again with the result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MergeAttempt {
    pub head: Oid,
    pub run: RunId,
    pub result: Option<MergeResult>,
}
