//! Checks the grounds of reviews against git: for one pull request, for a merge queue's commit, and
//! for a sweep.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::cache::ObserveCache;
use super::observer::{Observer, branch_tip};
use crate::context::{self, Versions};
use crate::domain::digest::Digest;
use crate::domain::fault::{Code, Result};
use crate::domain::grounds::{Difference, Ground};
use crate::domain::ids::{Branch, Oid};
use crate::domain::path::RepoPath;
use crate::engine::pin;
use crate::git::{Files, Refs};
use crate::policy::Policy;
use crate::rules::input::{Input, Rally, Snapshot};
use crate::rules::plan::{Reliance, needs};

impl Observer {
    pub(super) async fn look_up_grounds(
        &self,
        snapshot: &mut Snapshot,
        cache: &mut ObserveCache,
    ) -> Result<()> {
        let (Some(pinned), Some(target)) = (snapshot.pinned.clone(), snapshot.target_tip.clone())
        else {
            return Ok(());
        };
        let (wanted, known) = (needs::grounds(&Input::of(snapshot)), &mut cache.code);
        if wanted.merge && known.merged.is_none() {
            known.merged = Some(self.source.trial_merge(&target, &pinned.change).await?);
        }
        let merged = known.merged.clone().flatten();
        let mut unchecked = wanted.to_check;
        unchecked.retain(|ground| !known.grounds.contains_key(ground));
        let differences = match &merged {
            Some(merged) if !unchecked.is_empty() => {
                self.check(snapshot, merged, &unchecked).await?
            }
            // The forge refuses a merge with conflicts, and whoever settles them makes a new head.
            _ => vec![None; unchecked.len()],
        };
        known
            .grounds
            .extend(unchecked.into_iter().zip(differences.into_iter().map(|it| it.map(Arc::new))));
        if !cache.is_report {
            let files = pin::all_files(&*self.source, &target);
            add_digests(&*files, wanted.on_target.iter(), &mut known.on_target).await?;
        }
        let lookups = &mut snapshot.lookups;
        (lookups.merged, lookups.grounds) = (merged, known.grounds.clone());
        lookups.on_target.clone_from(&known.on_target);
        Ok(())
    }

    async fn check(
        &self,
        snapshot: &Snapshot,
        merged: &Oid,
        grounds: &[Ground],
    ) -> Result<Vec<Option<Difference>>> {
        let unsearched = Rally::of(&Input::of(snapshot)).map(|rally| rally.unsearched());
        let (Some(pinned), Some(unsearched)) = (&snapshot.pinned, unsearched) else {
            return Ok(Vec::new());
        };
        let change = &pinned.change;
        let [old, new, merged] = [&change.base, change.result(), merged]
            .map(|commit| pin::files_without(&*self.source, commit, &unsearched));
        context::check(change, &Versions { old: &*old, new: &*new, merged: &*merged }, grounds)
            .await
    }

    /// Whether the grounds of a pull request's review are, on a merge queue's commit, as they were
    /// seen. `None` if that commit is gone.
    pub(in crate::engine) async fn grounds_hold_on(
        &self,
        snapshot: &Snapshot,
        commit: &Oid,
        grounds: &[Ground],
    ) -> Result<Option<bool>> {
        if grounds.is_empty() {
            return Ok(Some(true));
        }
        match self.source.obtain(&[(commit.to_string(), commit.clone())]).await {
            Ok(true) => {
                Ok(Some(self.check(snapshot, commit, grounds).await?.iter().all(Option::is_none)))
            }
            Err(fault) if fault.code != Code::NotFound => Err(fault),
            _ => Ok(None),
        }
    }

    /// For each of several pull requests into one target, the digest of the files there that it
    /// relies on. `None` for one whose names have gained a use. The target is searched once.
    pub(in crate::engine) async fn survey_target(
        &self,
        refs: &Refs,
        target: &Branch,
        policy: &Policy,
        all: &[&Reliance],
    ) -> Result<Vec<Option<Digest>>> {
        let tip = branch_tip(refs, target)?;
        self.source.obtain(std::slice::from_ref(&tip)).await?;
        let files = pin::files_without(&*self.source, &tip.1, std::slice::from_ref(&policy.ignore));
        let grounds: Vec<&Ground> = all.iter().flat_map(|it| &it.grounds).collect();
        let mut new_uses = context::new_uses(&*files, &grounds).await?.into_iter();
        let (files, mut on_target) = (pin::all_files(&*self.source, &tip.1), BTreeMap::new());
        let mut digests = Vec::new();
        for reliance in all {
            let paths: BTreeSet<RepoPath> =
                new_uses.by_ref().take(reliance.grounds.len()).flatten().collect();
            add_digests(&*files, reliance.paths().into_iter(), &mut on_target).await?;
            let has_new_use = paths.iter().any(|path| reliance.is_news(policy, path));
            digests.push(reliance.digest(&on_target).filter(|_| !has_new_use));
        }
        Ok(digests)
    }
}

async fn add_digests(
    files: &dyn Files,
    paths: impl Iterator<Item = &RepoPath>,
    known: &mut BTreeMap<RepoPath, Digest>,
) -> Result<()> {
    for path in paths {
        if !known.contains_key(path) {
            // No ground is in a file that is too large.
            let blob = files.read_unless_too_large(path).await?;
            known.insert(path.clone(), Digest::of(blob.map(|blob| blob.bytes)));
        }
    }
    Ok(())
}
