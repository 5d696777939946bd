//! Executes one effect, and decides after a failure whether to retry it, give it up or fail the
//! run.

use jiff::Timestamp;
use tokio::time::Instant;

use super::state::{MAX_ATTEMPTS, PostedSuccess, Session, VISIBILITY_DELAY};
use crate::domain::digest::WriteKey;
use crate::domain::fault::{Code, Fault, Result};
use crate::engine::{effects, stop};
use crate::journal::Version;
use crate::render::Action;
use crate::rules::input::Snapshot;
use crate::rules::publish::Effect;

impl Session<'_> {
    /// Counts an attempt at this write, and returns its number, from 1.
    pub(super) fn count_attempt(&mut self, key: &WriteKey) -> u32 {
        *self.attempts.entry(key.clone()).and_modify(|count| *count += 1).or_insert(1)
    }

    pub(super) async fn journal_is_at(&self, version: &Version) -> Result<bool> {
        let journals = &self.engine.observer.journals;
        journals.sync().await?;
        Ok(journals.load(&self.outcome.subject).await?.map(|file| file.blob) == *version)
    }

    /// Returns false if the forge must be read again before anything else is written.
    pub(super) async fn apply_effect(
        &mut self,
        snapshot: &Snapshot,
        effect: &Effect,
        lease_until: Option<Timestamp>,
    ) -> Result<bool> {
        let (key, action) = (effect.key(), Action::effect(effect));
        let lease_ends = lease_until.map(|until| self.instant(until));
        if lease_ends.is_some_and(|end| end <= Instant::now()) {
            return Ok(false);
        }
        let attempts = self.count_attempt(&key);
        if matches!(effect, Effect::Threads(_)) {
            self.cache.version_without_threads = None;
        }
        let unconfirmed = |why: &str| {
            Fault::new(Code::Unavailable, format!("cannot {}: {why}", action.text), "run again")
        };
        let applied = tokio::select! {
            biased;
            () = std::future::ready(()), if attempts > MAX_ATTEMPTS => Err(unconfirmed("the forge does not show what was written")),
            applied = effects::apply(self.engine, snapshot, effect) => applied,
            () = stop::sleep_until(lease_ends) => Err(unconfirmed("the lease ended first")),
        };
        if let Effect::Status(update) = effect
            && update.proof().is_some()
        {
            self.last_success = Some(PostedSuccess {
                context: update.status().context.clone(),
                visible_at: Instant::now() + VISIBILITY_DELAY,
            });
        }
        let fault = match applied {
            Ok(posted) => {
                self.unsaved.extend(posted);
                self.outcome.actions.push(action);
                if attempts > 1 {
                    tokio::time::sleep(VISIBILITY_DELAY).await;
                }
                return Ok(attempts == 1);
            }
            Err(fault) => fault,
        };
        let is_retryable = matches!(fault.code, Code::Unavailable | Code::Conflict);
        if fault.code == Code::RateLimited
            || (fault.code == Code::Unauthorized && !effect.is_optional())
        {
            return Err(fault);
        }
        tracing::warn!("{}", fault.with_hint());
        if is_retryable {
            tokio::time::sleep(VISIBILITY_DELAY).await;
        }
        if !is_retryable || attempts >= MAX_ATTEMPTS {
            self.abandoned.insert(key);
            if !effect.is_optional() {
                self.outcome.fault.get_or_insert(fault);
            }
        }
        Ok(false)
    }
}
