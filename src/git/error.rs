//! Errors of work on a repository, and how they become faults with a hint.

use std::io;

use crate::domain::fault::{Code, Fault};

/// Why work on a repository failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An error of libgit2 that nothing expected.
    #[error(transparent)]
    Git(#[from] git2::Error),
    /// An error that already has its own message and hint.
    #[error(transparent)]
    Fault(#[from] Fault),
}

pub fn git_fault(error: git2::Error) -> Fault {
    let hint = "check that the repository is whole (`git fsck`) and that the disk has room";
    Fault::new(Code::Unavailable, format!("git failed: {}", error.message()), hint).caused_by(error)
}

pub fn scratch_error(error: io::Error) -> Error {
    let message = format!("cannot set up a scratch repository: {error}");
    Fault::new(Code::Unavailable, message, "point TMPDIR at a folder with free space")
        .caused_by(error)
        .into()
}

/// Turns "not found" into `None`, and keeps every other error.
pub fn absent_is_none<T>(result: Result<T, git2::Error>) -> Result<Option<T>, git2::Error> {
    match result {
        Err(error) if error.code() == git2::ErrorCode::NotFound => Ok(None),
        other => other.map(Some),
    }
}
