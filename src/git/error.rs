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

/// What to do about an error that a full disk has caused. libgit2 gives the cause only as text.
pub fn full_disk_hint(error: &git2::Error) -> Option<&'static str> {
    let said = error.message().to_lowercase();
    let is_full = said.contains("no space left") || said.contains("quota exceeded");
    (is_full && error.class() != git2::ErrorClass::Net)
        .then_some("the disk is full: free some space, or point TMPDIR at a disk that has room")
}

pub fn git_fault(error: git2::Error) -> Fault {
    let hint = full_disk_hint(&error)
        .unwrap_or("check that the repository is whole (`git fsck`) and that the disk has room");
    Fault::new(Code::Unavailable, format!("git failed: {}", error.message()), hint).caused_by(error)
}

pub fn scratch_error(error: io::Error) -> Error {
    scratch_fault(error).into()
}

pub fn scratch_fault(error: io::Error) -> Fault {
    let message = format!("cannot set up a scratch repository: {error}");
    Fault::new(Code::Unavailable, message, "point TMPDIR at a folder with free space")
        .caused_by(error)
}

/// Turns "not found" into `None`, and keeps every other error.
pub fn absent_is_none<T>(result: Result<T, git2::Error>) -> Result<Option<T>, git2::Error> {
    match result {
        Err(error) if error.code() == git2::ErrorCode::NotFound => Ok(None),
        other => other.map(Some),
    }
}
