//! The grounds of a review: the code outside the diff that it relied on.

use super::digest::FileDigest;
use super::ids::Oid;
use super::path::RepoPath;

/// What one review relied on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grounds {
    /// The commit of the target that the code which was read includes.
    pub target: Oid,
    pub all: Vec<Ground>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ground {
    /// The changed file whose review relied on it. It counts for as long as that diff is the same.
    pub file: FileDigest,
    pub kind: GroundKind,
    /// Where the name is, or was, defined.
    pub path: RepoPath,
    pub name: String,
    /// Short digests of the lines that were seen. `None` for uses that became too many to follow.
    pub fingerprint: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GroundKind {
    /// A function or a type that the change edits.
    Function,
    /// The definition of a name that the change's new lines use.
    Definition,
    /// The uses of a name that the change removes or redefines.
    Uses,
}

impl Ground {
    /// The same for every record of one ground, whatever was seen.
    pub fn key(&self) -> (&FileDigest, GroundKind, &RepoPath, &str) {
        (&self.file, self.kind, &self.path, &self.name)
    }
}

/// How a ground is no longer what a review saw.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The ground as it is now.
    pub now: Ground,
    /// The file in which it differs, or the first of several.
    pub place: RepoPath,
    /// What a reviewer is shown of it.
    pub shown: String,
}
