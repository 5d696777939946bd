//! Makes rallygate's own commits on a change. The same input always gives the same commit.

use jiff::Timestamp;

use super::Repo;
use crate::domain::draft::FileEdit;
use crate::domain::fault::Result;
use crate::domain::ids::Oid;

/// All of a commit but its files.
#[derive(Clone, Debug)]
pub struct Authoring {
    pub parent: Oid,
    pub message: String,
    pub at: Timestamp,
}

impl Repo {
    /// No reference moves. Fails with `InvalidInput` for a path that git must not hold.
    pub async fn author(&self, _how: Authoring, _edits: Vec<FileEdit>) -> Result<Oid> {
        todo!()
    }

    /// What a commit changes, as `git apply` takes it. `None` if that is over `limit` bytes, or is
    /// not UTF-8.
    pub async fn patch(&self, _commit: &Oid, _limit: usize) -> Result<Option<String>> {
        todo!()
    }

    /// Makes a commit again, from its patch.
    pub async fn replay(&self, _how: Authoring, _patch: String) -> Result<Oid> {
        todo!()
    }
}
