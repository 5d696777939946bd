//! Downloads as little of a repository's history as a merge base needs.

use std::path::PathBuf;

use super::ancestry::{self, Bases, MAX_BASES, MergeBase};
use super::endpoint::Remote;
use super::oid::{from_git2, to_git2};
use super::refs::Refs;
use super::remote::Depth;
use super::remote::Need;
use super::repo::Repo;
use super::{reuse, shallow};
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

impl Repo {
    /// Like [`Self::scratch`]. From the first fetch of code on, it reuses the objects in `checkout`,
    /// which is a git folder.
    pub fn scratch_beside(checkout: Option<PathBuf>) -> Result<Self> {
        let repo = Self::scratch()?;
        repo.fetch_state().checkout = checkout;
        Ok(repo)
    }

    /// Whether all of these commits are here or in the checkout. Each comes with its reference.
    pub async fn has_commits(&self, wanted: &[(String, Oid)]) -> Result<bool> {
        self.prepare(wanted.iter().map(|(name, _)| name)).await?;
        let commits =
            wanted.iter().map(|(_, commit)| to_git2(commit)).collect::<Result<Vec<_>>>()?;
        self.with(move |repo| {
            let odb = repo.odb()?;
            for commit in commits {
                if ancestry::read_header(&odb, commit)?.is_none() {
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
        self.download_and_trim(remote, names, depth, Need::Tips).await
    }

    /// Notes the references that are wanted, and starts to reuse the checkout if there is one.
    async fn prepare(&self, names: impl Iterator<Item = &String>) -> Result<()> {
        self.fetch_state()
            .references
            .extend(names.filter(|name| name.starts_with("refs/")).cloned());
        if self.fetch_state().checkout.is_none() {
            return Ok(());
        }
        // The checkout is taken under the repository's lock, so that no other task can start a fetch
        // before its objects are readable.
        let this = self.clone();
        self.then_reopen(move |repo| {
            let Some(git_dir) = this.fetch_state().checkout.take() else { return Ok(()) };
            reuse::objects_of(repo, &git_dir)
        })
        .await
    }

    async fn download_and_trim(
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

    /// The newest of git's merge bases. Afterwards, all the history that a merge needs is here.
    pub async fn merge_base(
        &self,
        remote: Option<&Remote>,
        a: &Oid,
        b: &Oid,
    ) -> Result<Option<Oid>> {
        Ok(self.merge_bases(remote, a, b).await?.last().map(|base| from_git2(base.commit)))
    }

    /// Git's merge bases, oldest first, with more history from `remote` where that is needed to be
    /// sure of them. There are none for two commits that share no history.
    pub(super) async fn merge_bases(
        &self,
        remote: Option<&Remote>,
        a: &Oid,
        b: &Oid,
    ) -> Result<Vec<MergeBase>> {
        let (left, right, mut deeper) = (to_git2(a)?, to_git2(b)?, DEEPER.into_iter());
        loop {
            let bases =
                self.with(move |repo| Ok(ancestry::merge_bases(&repo.odb()?, left, right)?));
            match (bases.await?, remote.zip(deeper.next())) {
                (Bases::Found(bases), _) => return Ok(bases),
                (Bases::TooMany, _) => {
                    let (a, b) = (a.short(), b.short());
                    let message = format!("{a} and {b} pass the limit of {MAX_BASES} merge bases");
                    let hint = "merge the target into the branch, or rebase the branch";
                    return Err(Fault::new(Code::Conflict, message, hint));
                }
                (Bases::NeedsHistory, Some((remote, depth))) => {
                    self.deepen(remote, [a, b], depth).await?
                }
                (Bases::NeedsHistory, None) => {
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
        match self.download_and_trim(remote, ids, depth, Need::History).await {
            // The server refuses to send this commit by its id. A reference may still lead to it.
            Err(fault) if fault.code == Code::NotFound => {
                let names = self.fetch_state().references.iter().cloned().collect();
                self.download_and_trim(remote, names, depth, Need::History).await.map(drop)
            }
            done => done.map(drop),
        }
    }
}

#[cfg(test)]
mod tests;
