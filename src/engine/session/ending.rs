//! What a run does when it is finished with a subject, whether or not it has failed.

use super::state::{MAX_TURNS, Session};
use crate::domain::facts::PullState;
use crate::domain::fault::{Fault, Result};
use crate::engine::effects;
use crate::engine::staging::no_progress;
use crate::journal;
use crate::render::{self, Action};
use crate::rules::plan::lease;
use crate::rules::publish::{Effect, PostedStatuses, statuses};

impl Session<'_> {
    /// Sets the status to UNKNOWN after a failure, so that an earlier success does not stay in
    /// place.
    pub(super) async fn post_unknown(&mut self, fault: &Fault) -> Result<()> {
        let forge = &self.engine.observer.forge;
        let pull = self.cache.pull.as_ref().filter(|pull| pull.state == PullState::Open);
        let (Some(_), Some(pull)) = (&self.engine.writer, pull) else { return Ok(()) };
        let mut fault = fault.clone();
        self.engine.workers.secrets.scrub(&mut fault.message);
        // If the current status cannot be read, set it anyway.
        let posted = forge.statuses(&pull.slot).await.unwrap_or_default();
        let (repository, policy) = (forge.repository(), self.cache.policy.as_deref());
        let posted = PostedStatuses {
            abilities: forge.abilities(),
            me: &repository.me,
            slot: &pull.slot,
            posted: &posted,
        };
        let description = render::unreadable_status(&fault);
        if let Some(update) = statuses::of_unreadable(
            &posted,
            repository,
            policy,
            self.cache.says_advisory,
            pull,
            description,
        ) {
            effects::set_status(self.engine, &update).await?;
            self.outcome.actions.push(Action::effect(&Effect::Status(update)));
        }
        Ok(())
    }

    /// Cancels the running calls, stores the answers that have been paid for, and releases the
    /// lease.
    pub(super) async fn finish(&mut self, has_failed: bool) -> Result<()> {
        self.jobs.abort_all();
        while let Some(ended) = self.jobs.join_next().await {
            self.collect_call(ended)?;
        }
        let observer = &self.engine.observer;
        let failed_after_acting = has_failed && !self.outcome.actions.is_empty();
        if self.unsaved.is_empty() && !self.may_hold_lease && !failed_after_acting {
            return Ok(());
        }
        for _ in 0..MAX_TURNS {
            if let Err(fault) = observer.journals.sync().await {
                // Safe to ignore: the write below succeeds only if the journal is still as we read
                // it.
                tracing::debug!("{fault}");
            }
            let file = observer.journals.load(&self.outcome.subject).await?;
            let journal = journal::decode(file.as_ref());
            let (run, now) = (&observer.run.id, observer.forge.now());
            let records = lease::leaving_records(&journal, &self.unsaved, run, now, has_failed);
            let version = file.map(|file| file.blob);
            if records.is_empty()
                || journal.damage.is_some()
                || self.store(&version, &records, false).await?.is_some()
            {
                return Ok(());
            }
        }
        Err(no_progress())
    }
}
