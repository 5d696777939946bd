//! What a run does for a subject as it leaves, whether or not it has failed.

use super::{Session, TURNS};
use crate::domain::facts::PullState;
use crate::domain::fault::{Fault, Result};
use crate::engine::ensure;
use crate::engine::staging::circling;
use crate::journal;
use crate::render::{self, Action};
use crate::rules::plan::lease;
use crate::rules::publish::{Effect, PostedStatuses, statuses};

impl Session<'_> {
    /// What could not be read is UNKNOWN, and must not stay green.
    pub(super) async fn post_unknown(&mut self, fault: &Fault) -> Result<()> {
        let forge = &self.engine.observer.forge;
        let pull = self.cache.pull.as_ref().filter(|pull| pull.state == PullState::Open);
        let (Some(_), Some(pull)) = (&self.engine.writer, pull) else { return Ok(()) };
        let mut fault = fault.clone();
        self.engine.workers.secrets.scrub(&mut fault.message);
        // Not knowing what is shown is no reason to leave it.
        let posted = forge.statuses(&pull.slot).await.unwrap_or_default();
        let (repository, policy) = (forge.repository(), self.cache.policy.as_deref());
        let posted = PostedStatuses {
            abilities: forge.abilities(),
            me: &repository.me,
            slot: &pull.slot,
            posted: &posted,
        };
        let description = render::unreadable_status(&fault);
        if let Some(update) =
            statuses::of_unreadable(&posted, repository, policy, pull, description)
        {
            ensure::set_status(self.engine, &update).await?;
            self.outcome.actions.push(Action::effect(&Effect::Status(update)));
        }
        Ok(())
    }

    /// Ends the calls, stores the answers that were paid for, and lets go of the lease.
    pub(super) async fn leave(&mut self, has_failed: bool) -> Result<()> {
        self.jobs.abort_all();
        while let Some(ended) = self.jobs.join_next().await {
            self.collect(ended)?;
        }
        let observer = &self.engine.observer;
        let has_shut = has_failed && !self.outcome.actions.is_empty();
        if self.facts.is_empty() && !self.may_hold_lease && !has_shut {
            return Ok(());
        }
        for _ in 0..TURNS {
            if let Err(fault) = observer.journals.sync().await {
                // The write is conditional, so a stale view of the journal can do no harm.
                tracing::debug!("{fault}");
            }
            let file = observer.journals.load(&self.outcome.subject).await?;
            let journal = journal::decode(file.as_ref());
            let (run, now) = (&observer.run.id, observer.forge.now());
            let records = lease::leaving_records(&journal, &self.facts, run, now, has_failed);
            let version = file.map(|file| file.blob);
            if records.is_empty()
                || journal.damage.is_some()
                || self.store(&version, &records, false).await?.is_some()
            {
                return Ok(());
            }
        }
        Err(circling())
    }
}
