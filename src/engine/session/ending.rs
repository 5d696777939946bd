//! What a run does for a subject as it leaves, whether or not it has failed.

use super::{Session, TURNS};
use crate::domain::facts::{PullState, State, Status};
use crate::domain::fault::{Fault, Result};
use crate::engine::staging::circling;
use crate::journal;
use crate::render::{self, Action};
use crate::rules;
use crate::rules::status::{self, PostedStatuses};

impl Session<'_> {
    /// What could not be read is UNKNOWN, and must not stay green.
    pub(super) async fn shut(&mut self, fault: &Fault) -> Result<()> {
        let forge = &self.engine.observer.forge;
        let pull = self.cache.pull.as_ref().filter(|pull| pull.state == PullState::Open);
        let (Some(writer), Some(pull)) = (&self.engine.writer, pull) else { return Ok(()) };
        let mut fault = fault.clone();
        self.engine.workers.secrets.scrub(&mut fault.message);
        // Not knowing what is shown is no reason to leave it.
        let posted = forge.statuses(&pull.slot).await.unwrap_or_default();
        let context = match self.cache.policy.as_deref() {
            None => status::context_as_posted(forge.repository(), pull, &posted),
            policy => status::context_for(policy, forge.repository(), &pull.target),
        };
        let status = Status {
            context,
            state: State::Unknown,
            description: render::unreadable_status(&fault),
            url: pull.url.clone(),
        };
        let board = PostedStatuses {
            abilities: forge.abilities(),
            me: &forge.repository().me,
            slot: &pull.slot,
            posted: &posted,
        };
        if let Some(effect) = board.ensure(status.clone(), false) {
            writer.statuses.set(&pull.slot, &status).await?;
            self.outcome.actions.push(Action::effect(&effect));
        }
        Ok(())
    }

    /// Ends the calls, stores the answers that were paid for, and lets go of the lease.
    pub(super) async fn part(&mut self, has_failed: bool) -> Result<()> {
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
            let mut records = self.facts.clone();
            records.retain(|fact| journal.records.iter().all(|record| record.id != fact.id));
            let (run, now) = (&observer.run.id, observer.forge.now());
            records.extend(rules::parting(&journal.records, run, now));
            if has_failed && records.is_empty() {
                records.extend(rules::unsettle(&journal.records, run, now));
            }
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
