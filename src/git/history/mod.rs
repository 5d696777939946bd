//! Downloads as little of a repository's history as a merge base needs.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{MutexGuard, PoisonError};

use super::ancestry::{self, Base};
use super::remote::Need;
use super::{Depth, Refs, Remote, Repo, checkout, owned, raw, shallow};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Oid;

/// The depths that are tried in turn when [`Depth::RECENT`] does not settle a merge base.
const DEEPER: [Depth; 5] = [
    Depth::Commits(128),
    Depth::Commits(512),
    Depth::Commits(2048),
    Depth::Commits(8192),
    Depth::Full,
];

/// Where a scratch repository's history comes from, beside the remote.
#[derive(Default)]
pub struct Origins {
    /// A checkout's git folder, until it is adopted.
    checkout: Option<PathBuf>,
    /// The references that were asked for.
    references: BTreeSet<String>,
}

impl Repo {
    /// Like [`Self::scratch`]. Once code is wanted, it reads the objects in `checkout`, a git folder.
    pub fn scratch_beside(checkout: Option<PathBuf>) -> Result<Self> {
        let repo = Self::scratch()?;
        repo.origins().checkout = checkout;
        Ok(repo)
    }

    /// The folder that holds the objects, which all working trees share.
    pub async fn common_dir(&self) -> Result<PathBuf> {
        self.with(|repo| Ok(repo.commondir().to_owned())).await
    }

    fn origins(&self) -> MutexGuard<'_, Origins> {
        self.0.origins.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether all of these commits are here or in the checkout. Each comes with its reference.
    pub async fn holds(&self, wanted: &[(String, Oid)]) -> Result<bool> {
        self.prepare(wanted.iter().map(|(name, _)| name)).await?;
        let commits = wanted.iter().map(|(_, commit)| raw(commit)).collect::<Result<Vec<_>>>()?;
        self.with(move |repo| {
            let odb = repo.odb()?;
            for commit in commits {
                if ancestry::read(&odb, commit)?.is_none() {
                    return Ok(false);
                }
            }
            Ok(true)
        })
        .await
    }

    /// Like [`Self::fetch`], but leaves out what the checkout has.
    pub async fn fetch_code(
        &self,
        remote: &Remote,
        names: Vec<String>,
        depth: Depth,
    ) -> Result<Refs> {
        self.prepare(names.iter()).await?;
        self.extend(remote, names, depth, Need::Tips).await
    }

    async fn prepare(&self, names: impl Iterator<Item = &String>) -> Result<()> {
        self.origins().references.extend(names.filter(|name| name.starts_with("refs/")).cloned());
        if self.origins().checkout.is_none() {
            return Ok(());
        }
        // It is taken under the repository's lock, so that no other task fetches before it counts.
        let this = self.clone();
        self.then_reopen(move |repo| {
            let Some(git_dir) = this.origins().checkout.take() else { return Ok(()) };
            checkout::adopt(repo, &git_dir)
        })
        .await
    }

    async fn extend(
        &self,
        remote: &Remote,
        names: Vec<String>,
        depth: Depth,
        need: Need,
    ) -> Result<Refs> {
        let refs = self.download(remote, names, depth, need).await?;
        self.then_reopen(shallow::trim).await?;
        Ok(refs)
    }

    /// Git's merge base, with more history from `remote` where that is needed to be sure of it.
    /// `None` for two commits that share no history.
    pub async fn merge_base(
        &self,
        remote: Option<&Remote>,
        a: &Oid,
        b: &Oid,
    ) -> Result<Option<Oid>> {
        let (ids, mut deeper) = ((raw(a)?, raw(b)?), DEEPER.into_iter());
        loop {
            let base = self.with(move |repo| Ok(ancestry::merge_base(&repo.odb()?, ids.0, ids.1)?));
            match (base.await?, remote.zip(deeper.next())) {
                (Base::Found(base), _) => return Ok(Some(owned(base))),
                (Base::Unrelated, _) => return Ok(None),
                (Base::Beyond, Some((remote, depth))) => self.deepen(remote, [a, b], depth).await?,
                (Base::Beyond, None) => {
                    let (a, b) = (a.short(), b.short());
                    let message = format!(
                        "the history of {a} and {b} ends before their merge base is certain"
                    );
                    let hint = match remote {
                        Some(_) => "run again, since a force-push may have replaced one of them",
                        None => "this clone is shallow: run `git fetch --unshallow`",
                    };
                    return Err(Fault::new(Code::Conflict, message, hint));
                }
            }
        }
    }

    async fn deepen(&self, remote: &Remote, tips: [&Oid; 2], depth: Depth) -> Result<()> {
        let ids = tips.map(Oid::to_string).into();
        match self.extend(remote, ids, depth, Need::History).await {
            // The server gives out no commit by its id, or not this one. Its reference may still lead to it.
            Err(fault) if fault.code == Code::NotFound => {
                let names = self.origins().references.iter().cloned().collect();
                self.extend(remote, names, depth, Need::History).await.map(drop)
            }
            done => done.map(drop),
        }
    }
}

#[cfg(test)]
mod tests;
