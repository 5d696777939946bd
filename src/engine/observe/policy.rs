//! Finds the policy in force: the default branch's or one from the command line, with the run's
//! flags applied to it.

use std::sync::{Arc, PoisonError};

use super::cache::Cached;
use super::observer::{Observer, branch_tip};
use crate::domain::fault::Result;
use crate::domain::ids::Oid;
use crate::engine::pin;
use crate::git::Refs;
use crate::policy::{Overrides, Policy};

/// The result of reading the policy. An invalid policy is not a failure to read: the run goes on,
/// and each gate reports the error.
pub struct LoadedPolicy {
    pub parsed: Result<Arc<Policy>>,
}

impl Observer {
    pub fn with_policy(self, policy: Policy) -> Self {
        Self { given_policy: Some(Ok(Arc::new(policy))), ..self }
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
        if let Some(policy) = &self.given_policy {
            return Ok(self.apply_overrides(policy.clone()));
        }
        let trusted = branch_tip(refs, &self.forge.repository().default_branch)?;
        Ok(self.apply_overrides(
            pin::policy(&*self.source.glance(trusted).await?).await?.map(Arc::new),
        ))
    }

    pub(super) async fn policy_at(&self, trusted: &Oid) -> Result<LoadedPolicy> {
        let last = || self.last_policy.lock().unwrap_or_else(PoisonError::into_inner);
        let known = Cached::get(&last(), trusted).cloned();
        if let Some(policy) = self.given_policy.clone().or(known) {
            return Ok(self.apply_overrides(policy));
        }
        let policy = pin::policy(&*pin::all_files(&*self.source, trusted)).await?.map(Arc::new);
        *last() = Some(Cached { key: trusted.clone(), value: policy.clone() });
        Ok(self.apply_overrides(policy))
    }

    fn apply_overrides(&self, policy: Result<Arc<Policy>>) -> LoadedPolicy {
        if self.overrides == Overrides::default() {
            return LoadedPolicy { parsed: policy };
        }
        let parsed = policy.and_then(|policy| Policy::clone(&policy).with(&self.overrides));
        LoadedPolicy { parsed: parsed.map(Arc::new) }
    }
}
