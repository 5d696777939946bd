//! References, and the result of trying to move one.

use std::collections::BTreeMap;

use crate::domain::ids::{Branch, Oid};

/// A repository's references, by full name.
pub type Refs = BTreeMap<String, Oid>;

/// A branch's commit: the local one, else the one that was last fetched from `origin`.
pub fn tip_of<'a>(refs: &'a Refs, branch: &Branch) -> Option<&'a Oid> {
    ["refs/heads", "refs/remotes/origin"]
        .iter()
        .find_map(|prefix| refs.get(&format!("{prefix}/{branch}")))
}

/// The result of moving a branch, on a server or on this disk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RefUpdate {
    Done,
    /// The branch was not where we expected it, and was left alone.
    Moved,
    /// The branch was not moved, for this reason. A server also answers so when another push wins
    /// the race after ours has started.
    Rejected(String),
}

/// Gives a commit a reference, so that the next fetch tells the server that we have it. Fails if
/// the commit is absent.
pub fn mark_fetched(repo: &git2::Repository, commit: git2::Oid) -> Result<(), git2::Error> {
    repo.reference(&format!("refs/fetched/{commit}"), commit, true, "").map(drop)
}
