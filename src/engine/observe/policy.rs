//! Finds the policy in force: the default branch's or one from the command line, with the run's
//! flags applied to it.

use std::sync::Arc;

use jiff::SignedDuration;

use super::observer::{GivenPolicy, LastPolicy};
use super::observer::{Observer, branch_tip};
use crate::domain::fault::Result;
use crate::domain::ids::Oid;
use crate::engine::pin;
use crate::engine::policy::{LoadedPolicy, PolicyReader};
use crate::git::Refs;
use crate::policy::{Overrides, Policy};

/// How long a run keeps the files that the policy extends before it reads them again.
const BASES_TTL: SignedDuration = SignedDuration::from_secs(60);

impl Observer {
    pub fn with_policy(self, policy: Policy) -> Self {
        let given_policy = Some(GivenPolicy::Ready(LoadedPolicy::of(policy)));
        Self { given_policy, last_policy: Default::default(), ..self }
    }

    /// Fails if the overrides do not fit the policy. A policy that is itself invalid is not an
    /// error here, because each subject's gate reports it.
    pub async fn with_overrides(mut self, overrides: Overrides) -> Result<Self> {
        if overrides != Overrides::default() {
            if let Ok(policy) = self.policy(&self.journals.sync().await?).await?.parsed {
                Policy::clone(&policy).with(&overrides)?;
            }
            self.overrides = overrides;
        }
        Ok(self)
    }

    /// The policy in force, given these references.
    pub async fn policy(&self, refs: &Refs) -> Result<LoadedPolicy> {
        let trusted = branch_tip(refs, &self.forge.repository().default_branch)?;
        if self.given_policy.is_none() {
            self.source.obtain(std::slice::from_ref(&trusted)).await?;
        }
        self.policy_at(&trusted.1).await
    }

    /// Fetches the default branch, and returns its tip.
    pub(in crate::engine) async fn trusted(&self, refs: &Refs) -> Result<Oid> {
        let trusted = branch_tip(refs, &self.forge.repository().default_branch)?;
        self.source.obtain(std::slice::from_ref(&trusted)).await?;
        Ok(trusted.1)
    }

    /// Like [`Self::policy`], but fetches only the tip of the default branch, without its history.
    pub(in crate::engine) async fn policy_without_history(
        &self,
        refs: &Refs,
    ) -> Result<LoadedPolicy> {
        let trusted = branch_tip(refs, &self.forge.repository().default_branch)?;
        if self.given_policy.is_some() {
            return self.policy_at(&trusted.1).await;
        }
        let files = self.source.glance(trusted).await?;
        Ok(self.apply_overrides(self.policy_reader().in_commit(&*files).await?))
    }

    pub fn policy_reader(&self) -> PolicyReader<'_> {
        PolicyReader { bases: &*self.bases, repository: &self.forge.repository().name }
    }

    pub(super) async fn policy_at(&self, trusted: &Oid) -> Result<LoadedPolicy> {
        let (mut last, now) = (self.last_policy.lock().await, self.forge.now());
        let is_current = |it: &&LastPolicy| {
            it.trusted == *trusted
                && (it.loaded.bases.is_empty() || now.duration_since(it.read_at) < BASES_TTL)
        };
        if let Some(known) = last.as_ref().filter(is_current) {
            return Ok(self.apply_overrides(known.loaded.clone()));
        }
        let loaded = match &self.given_policy {
            Some(GivenPolicy::Ready(loaded)) => return Ok(self.apply_overrides(loaded.clone())),
            Some(GivenPolicy::File(file)) => self.policy_reader().with_bases(file, None).await,
            None => {
                self.policy_reader().in_commit(&*pin::all_files(&*self.source, trusted)).await?
            }
        };
        *last = Some(LastPolicy { trusted: trusted.clone(), read_at: now, loaded: loaded.clone() });
        Ok(self.apply_overrides(loaded))
    }

    fn apply_overrides(&self, loaded: LoadedPolicy) -> LoadedPolicy {
        if self.overrides == Overrides::default() {
            return loaded;
        }
        let parsed = loaded.parsed.and_then(|policy| Policy::clone(&policy).with(&self.overrides));
        LoadedPolicy { parsed: parsed.map(Arc::new), ..loaded }
    }
}
