//! Where the code under review comes from.

use std::sync::Arc;

use async_trait::async_trait;

use crate::domain::change::Change;
use crate::domain::fault::Result;
use crate::domain::ids::Oid;
use crate::git::{Depth, Files, Hidden, LeavesUnread, Remote, Repo};

#[async_trait]
pub trait Source: Send + Sync {
    /// Gets these commits, each by its reference. False if one has moved away meanwhile.
    async fn obtain(&self, wanted: &[(String, Oid)]) -> Result<bool>;

    /// What merging `head` would change in `target`.
    async fn change(&self, target: &Oid, head: &Oid, leaves_unread: LeavesUnread)
    -> Result<Change>;

    /// A commit with the files that the merge would give. `None` if it has conflicts.
    async fn trial_merge(&self, target: &Oid, change: &Change) -> Result<Option<Oid>>;

    fn files(&self, commit: &Oid, hidden: Hidden) -> Arc<dyn Files>;

    /// Whether `commit` is `head` or one of its ancestors.
    async fn holds(&self, head: &Oid, commit: &Oid) -> Result<bool>;

    /// The files of a branch, given with its tip, for a caller that needs none of its history.
    async fn glance(&self, branch: (String, Oid)) -> Result<Arc<dyn Files>> {
        self.obtain(std::slice::from_ref(&branch)).await?;
        Ok(self.files(&branch.1, Arc::new(|_| false)))
    }
}

/// A repository on this disk, filled from `remote` if there is one.
pub struct Sources {
    pub repo: Repo,
    pub remote: Option<Remote>,
}

#[async_trait]
impl Source for Sources {
    async fn obtain(&self, wanted: &[(String, Oid)]) -> Result<bool> {
        match (self.repo.has_commits(wanted).await?, &self.remote) {
            (false, Some(remote)) => {
                let names = wanted.iter().map(|(name, _)| name.clone()).collect();
                self.repo.fetch_code(remote, names, Depth::RECENT).await?;
                self.repo.has_commits(wanted).await
            }
            (held, _) => Ok(held),
        }
    }

    async fn change(
        &self,
        target: &Oid,
        head: &Oid,
        leaves_unread: LeavesUnread,
    ) -> Result<Change> {
        self.repo.change(self.remote.as_ref(), target, head, leaves_unread).await
    }

    async fn trial_merge(&self, target: &Oid, change: &Change) -> Result<Option<Oid>> {
        self.repo.trial_merge(target, change).await
    }

    fn files(&self, commit: &Oid, hidden: Hidden) -> Arc<dyn Files> {
        self.repo.files(commit, hidden)
    }

    async fn holds(&self, head: &Oid, commit: &Oid) -> Result<bool> {
        Ok(self.repo.has_commit(commit).await?
            && self.repo.merge_base(self.remote.as_ref(), head, commit).await?.as_ref()
                == Some(commit))
    }

    async fn glance(&self, (reference, mut tip): (String, Oid)) -> Result<Arc<dyn Files>> {
        if let Some(remote) = &self.remote
            && !self.repo.has_commits(&[(reference.clone(), tip.clone())]).await?
        {
            let mut refs =
                self.repo.fetch_code(remote, vec![reference.clone()], Depth::Tip).await?;
            tip = refs.remove(&reference).unwrap_or(tip);
        }
        Ok(self.files(&tip, Arc::new(|_| false)))
    }
}
