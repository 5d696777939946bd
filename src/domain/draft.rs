//! An implementer's edits before they are a commit, and what can be said against them.

use super::path::RepoPath;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Draft {
    pub summary: String,
    /// Against the head that the work started from, ordered by path.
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
    /// It edits paths that it must leave alone.
    Barred(Vec<RepoPath>),
    Check {
        command: Vec<String>,
        /// Such as `exited with 1` or `timed out after 10m`.
        ending: String,
        /// The end of what it printed.
        output: String,
    },
}
