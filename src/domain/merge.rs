//! What it takes to open a pull request, and to merge one.

use super::ids::Branch;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewPull {
    pub branch: Branch,
    pub target: Branch,
    pub title: String,
    pub body: String,
}

/// The newest result of a job or a status on one commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    /// The forge's id, which a new run of the same check does not share.
    pub id: String,
    /// The same on every commit.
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
    /// Also what the forge itself lets pass: skipped, neutral, or allowed to fail.
    Passed,
    Failed,
}

/// Whether the forge would merge a pull request now, for someone who bypasses no rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mergeable {
    Yes,
    /// It is in a merge queue, or will merge by itself.
    Queued,
    /// The forge is still working it out.
    Unknown,
    Conflict,
    /// For this reason, in a few words.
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
    /// The head is no longer the pinned one.
    Moved,
    Refused(String),
}
