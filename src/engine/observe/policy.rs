//! Finds the policy in force: the default branch's or a given one, with the run's flags on top.

use std::sync::{Arc, PoisonError};

use super::{Observer, branch_tip};
use crate::domain::fault::Result;
use crate::domain::ids::Oid;
use crate::engine::pin;
use crate::git::Refs;
use crate::policy::{Overrides, Policy};

impl Observer {
    pub fn with_policy(self, policy: Policy) -> Self {
        Self { given_policy: Some(Ok(Arc::new(policy))), ..self }
    }

    /// Fails if the policy cannot take them. A broken policy is left to each subject's gate.
    pub async fn with_overrides(mut self, overrides: Overrides) -> Result<Self> {
        if overrides != Overrides::default() {
            if let Ok(policy) = self.policy(&self.journals.sync().await?).await? {
                Policy::clone(&policy).with(&overrides)?;
            }
            self.overrides = overrides;
        }
        Ok(self)
    }

    /// The policy of the default branch as `refs` has it. The inner error is the policy's own.
    pub async fn policy(&self, refs: &Refs) -> Result<Result<Arc<Policy>>> {
        let trusted = branch_tip(refs, &self.forge.repository().default_branch)?;
        if self.given_policy.is_none() {
            self.source.obtain(std::slice::from_ref(&trusted)).await?;
        }
        self.policy_at(&trusted.1).await
    }

    /// The default branch's commit, fetched.
    pub(in crate::engine) async fn trusted(&self, refs: &Refs) -> Result<Oid> {
        let trusted = branch_tip(refs, &self.forge.repository().default_branch)?;
        self.source.obtain(std::slice::from_ref(&trusted)).await?;
        Ok(trusted.1)
    }

    /// Like [`Self::policy`], for a run that may need no other commit.
    pub(in crate::engine) async fn policy_alone(&self, refs: &Refs) -> Result<Result<Arc<Policy>>> {
        if let Some(policy) = &self.given_policy {
            return Ok(self.adjusted(policy.clone()));
        }
        let trusted = branch_tip(refs, &self.forge.repository().default_branch)?;
        Ok(self.adjusted(pin::policy(&*self.source.glance(trusted).await?).await?.map(Arc::new)))
    }

    pub(super) async fn policy_at(&self, trusted: &Oid) -> Result<Result<Arc<Policy>>> {
        let last = || self.last_policy.lock().unwrap_or_else(PoisonError::into_inner);
        let known =
            last().clone().filter(|(commit, _)| commit == trusted).map(|(_, policy)| policy);
        if let Some(policy) = self.given_policy.clone().or(known) {
            return Ok(self.adjusted(policy));
        }
        let policy = pin::policy(&*pin::all_files(&*self.source, trusted)).await?.map(Arc::new);
        *last() = Some((trusted.clone(), policy.clone()));
        Ok(self.adjusted(policy))
    }

    fn adjusted(&self, policy: Result<Arc<Policy>>) -> Result<Arc<Policy>> {
        match self.overrides == Overrides::default() {
            true => policy,
            false => Policy::clone(&*policy?).with(&self.overrides).map(Arc::new),
        }
    }
}
