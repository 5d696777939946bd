//! Makes one write to the forge, a bounded number of times.

use jiff::Timestamp;
use tokio::time::Instant;

use super::{ATTEMPTS, SETTLE, Session};
use crate::domain::digest::WriteKey;
use crate::domain::fault::{Code, Fault, Result};
use crate::engine::{ensure, stop};
use crate::journal::Version;
use crate::render::Action;
use crate::rules::input::Snapshot;
use crate::rules::publish::Effect;

impl Session<'_> {
    /// Which attempt at this write it is, from 1.
    pub(super) fn attempt(&mut self, key: &WriteKey) -> u32 {
        *self.attempts.entry(key.clone()).and_modify(|count| *count += 1).or_insert(1)
    }

    pub(super) async fn is_still(&self, version: &Version) -> Result<bool> {
        let journals = &self.engine.observer.journals;
        journals.sync().await?;
        Ok(journals.load(&self.outcome.subject).await?.map(|file| file.blob) == *version)
    }

    /// False if the forge must be read again before anything else is written.
    pub(super) async fn ensure(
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
        let attempts = self.attempt(&key);
        if matches!(effect, Effect::Threads(_)) {
            self.cache.threadless = None;
        }
        let unclear = |why: &str| {
            Fault::new(Code::Unavailable, format!("cannot {}: {why}", action.text), "run again")
        };
        let applied = tokio::select! {
            biased;
            () = std::future::ready(()), if attempts > ATTEMPTS => Err(unclear("the forge does not show what was written")),
            applied = ensure::apply(self.engine, snapshot, effect) => applied,
            () = stop::sleep_until(lease_ends) => Err(unclear("the lease ended first")),
        };
        if let Effect::Status(update) = effect
            && update.proof().is_some()
        {
            self.passed = Some((update.status().context.clone(), Instant::now() + SETTLE));
        }
        let fault = match applied {
            Ok(posted) => {
                self.facts.extend(posted);
                self.outcome.actions.push(action);
                if attempts > 1 {
                    tokio::time::sleep(SETTLE).await;
                }
                return Ok(attempts == 1);
            }
            Err(fault) => fault,
        };
        let may_pass = matches!(fault.code, Code::Unavailable | Code::Conflict);
        if fault.code == Code::RateLimited
            || (fault.code == Code::Unauthorized && !effect.is_optional())
        {
            return Err(fault);
        }
        tracing::warn!("{}", fault.with_hint());
        if may_pass {
            tokio::time::sleep(SETTLE).await;
        }
        if !may_pass || attempts >= ATTEMPTS {
            self.abandoned.insert(key);
            if !effect.is_optional() {
                self.outcome.fault.get_or_insert(fault);
            }
        }
        Ok(false)
    }
}
