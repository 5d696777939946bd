//! An implementer's edits before they are committed, and the reasons to send them back.

use super::path::RepoPath;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Draft {
    pub summary: String,
    /// Relative to the commit that the implementer started from, and ordered by path.
    pub edits: Vec<FileEdit>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileEdit {
    pub path: RepoPath,
    /// `None` deletes the file.
    pub content: Option<(FileMode, Vec<u8>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileMode {
    Plain,
    Executable,
    /// The content is the link's target.
    Link,
}

/// Why a draft goes back to its implementer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DraftProblem {
    /// It edits these paths, which the implementer may not change.
    Barred(Vec<RepoPath>),
    /// One of the policy's check commands failed on it.
    Check {
        command: Vec<String>,
        /// How the command ended, such as `exited with 1` or `timed out after 10m`.
        ending: String,
        /// The last part of the command's output.
        output: String,
    },
}
