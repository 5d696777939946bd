//! Makes commits on top of a change, and pushes them.

use async_trait::async_trait;

use super::source::Sources;
use crate::domain::draft::FileEdit;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Oid, RunId};
use crate::domain::record::Drafted;
use crate::git::{Authoring, RefUpdate};

/// The largest patch that is stored in the journal.
const PATCH_BYTES: usize = 256 * 1024;

#[async_trait]
pub trait Branches: Send + Sync {
    /// Makes a commit. Returns its id, and its patch unless that is too large to store.
    async fn author(
        &self,
        authoring: Authoring,
        edits: Vec<FileEdit>,
    ) -> Result<(Oid, Option<String>)>;

    /// Makes a commit from a stored patch.
    async fn replay(&self, authoring: Authoring, patch: String) -> Result<Oid>;

    /// Moves the branch to `commit`, but only if it is still at `expected`.
    async fn push(
        &self,
        branch: &Branch,
        expected: Option<&Oid>,
        commit: &Oid,
    ) -> Result<RefUpdate>;
}

#[async_trait]
impl Branches for Sources {
    async fn author(
        &self,
        authoring: Authoring,
        edits: Vec<FileEdit>,
    ) -> Result<(Oid, Option<String>)> {
        let commit = self.repo.author(authoring, edits).await?;
        let patch = self.repo.patch(&commit, PATCH_BYTES).await?;
        Ok((commit, patch))
    }

    async fn replay(&self, authoring: Authoring, patch: String) -> Result<Oid> {
        self.repo.replay(authoring, patch).await
    }

    async fn push(
        &self,
        branch: &Branch,
        expected: Option<&Oid>,
        commit: &Oid,
    ) -> Result<RefUpdate> {
        match &self.remote {
            Some(remote) => {
                self.repo.push(remote, &format!("refs/heads/{branch}"), expected, commit).await
            }
            None => self.repo.advance(branch, expected, commit).await,
        }
    }
}

/// Recreates, from their stored patches, the commits that other runs made and did not push.
pub async fn restore(branches: &dyn Branches, drafts: &[Drafted], run: &RunId) -> Result<()> {
    for draft in drafts.iter().filter(|draft| draft.run != *run) {
        let authoring = Authoring {
            parent: draft.parent.clone(),
            message: draft.message.clone(),
            at: draft.dated,
            author: draft.author.clone().unwrap_or_default(),
        };
        if branches.replay(authoring, draft.patch.clone().unwrap_or_default()).await?
            != draft.commit
        {
            let message =
                format!("commit {} cannot be made again from its record", draft.commit.short());
            return Err(Fault::new(Code::Conflict, message, "run again"));
        }
    }
    Ok(())
}
