//! The values used to open a pull request, to read its CI checks, and to merge it.

use super::ids::Branch;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewPull {
    pub branch: Branch,
    pub target: Branch,
    pub title: String,
    pub body: String,
}

/// The newest result of a CI job or a commit status on one commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    /// The forge's id for this run of the check. A rerun gets another id.
    pub id: String,
    /// The check's name, which is the same on every commit.
    pub name: String,
    pub kind: CheckKind,
    pub state: CheckState,
    pub url: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckKind {
    /// A check run, or a pipeline's job.
    Run,
    Status,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckState {
    Pending,
    /// Includes what the forge treats as passing: skipped, neutral, or allowed to fail.
    Passed,
    Failed,
}

/// Whether the forge would merge a pull request now, for a user who cannot bypass branch
/// protection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mergeable {
    Yes,
    /// It is in a merge queue, or auto-merge is on.
    Queued,
    /// The forge is still working it out.
    Unknown,
    Conflict,
    /// The forge would refuse, for this short reason.
    No(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Merge,
    Squash,
    Rebase,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MergeResult {
    Merged,
    Queued,
    /// The head has moved since the commit that we asked to merge.
    Moved,
    Refused(String),
}
