//! The turns of the loop for one subject.

use tokio::time::Instant;

use super::state::{MAX_JOURNAL_AGE, MAX_TURNS, PostedSuccess, Session};
use crate::domain::facts::State;
use crate::domain::fault::Result;
use crate::domain::ids::Subject;
use crate::domain::record::Entry;
use crate::engine::observe::Observation;
use crate::engine::outcome::{Outcome, Postponed};
use crate::engine::services::Engine;
use crate::engine::staging::{self, no_progress};
use crate::render::{self, Action};
use crate::rules::input::JournalView;
use crate::rules::plan::{Plan, lease};
use crate::rules::publish::GateView;

impl Engine {
    /// Does all the work that is owed for one subject. A failure is reported in the outcome.
    pub async fn serve(&self, subject: &Subject) -> Outcome {
        let mut session = Session::new(self, subject);
        let failed = session.turns().await.err();
        if let Some(fault) = &failed {
            session.outcome.report = None;
            if let Err(also) = session.post_unknown(fault).await {
                tracing::warn!("the status could not be set either: {also}");
            }
        }
        let finished = session.finish(failed.is_some()).await;
        let mut outcome = session.outcome;
        outcome.fault = failed.or(outcome.fault).or(finished.err());
        outcome
    }
}

impl Session<'_> {
    async fn turns(&mut self) -> Result<()> {
        let (engine, subject) = (self.engine, self.outcome.subject.clone());
        let mut turns = 0;
        loop {
            turns += 1;
            if turns > MAX_TURNS {
                return Err(no_progress());
            }
            while let Some(ended) = self.jobs.try_join_next() {
                self.collect_call(ended)?;
            }
            self.journal_checked_at = Instant::now();
            let observing = engine.observer.observe(&subject, &self.unsaved, &mut self.cache);
            let Some(observation) = engine.stop.before(observing).await else {
                self.outcome.postponed = Some(Postponed::Stopped);
                return Ok(());
            };
            let mut observation = observation?;
            observation.snapshot.abandoned.clone_from(&self.abandoned);
            observation.snapshot.running = self.running.keys().cloned().collect();
            let (plan, gate) = staging::plan(&mut observation.snapshot)?;
            if let Some(PostedSuccess { context, visible_at }) = &self.last_success
                && self.journal_checked_at < *visible_at
                && (gate.state, &gate.context) != (State::Approved, context)
            {
                // Our success must be withdrawn, but this read may be too early to show it. Wait,
                // and read again.
                tokio::time::sleep_until(*visible_at).await;
                continue;
            }
            if !self.record(&mut observation, &plan).await? {
                continue;
            }
            if let Some(fault) = render::refused_command(&observation.snapshot, &gate) {
                self.outcome.fault = Some(fault);
            }
            self.outcome.postponed = matches!(plan, Plan::StandBy(_)).then_some(Postponed::Leased);
            self.outcome.set_report(&observation.snapshot, gate.clone());
            if plan.is_finished() {
                return Ok(());
            }
            if self.execute(&observation, &plan, &gate).await? {
                engine.stop.before(self.wait(plan.wake_at())).await.transpose()?;
                turns = 0;
            }
        }
    }

    /// Stores the staged records, on which the plan depends. Returns false if the journal is no
    /// longer as it was observed, and so must be read again.
    async fn record(&mut self, observation: &mut Observation, plan: &Plan) -> Result<bool> {
        if let Plan::Reset(opening) = plan {
            if self.store(&observation.version, opening, true).await?.is_some() {
                self.outcome.actions.push(Action::reset());
            }
            return Ok(false);
        }
        let new = &observation.snapshot.journal.records[observation.stored..];
        if observation.snapshot.damage().is_some() {
            return Ok(true);
        }
        if !new.is_empty() {
            self.may_hold_lease |= new.iter().any(|record| matches!(record.entry, Entry::Lease(_)));
            self.journal_checked_at = Instant::now();
            let Some(version) = self.store(&observation.version, new, false).await? else {
                return Ok(false);
            };
            self.outcome.actions.push(Action::records(new));
            if self.cache.version_without_threads.as_ref() == Some(&observation.version) {
                self.cache.version_without_threads = Some(version.clone());
            }
            observation.version = version;
        }
        self.unsaved.clear();
        let snapshot = &observation.snapshot;
        self.may_hold_lease = lease::release_record(
            &JournalView::of(&snapshot.journal),
            &snapshot.run.id,
            snapshot.now,
        )
        .is_some();
        Ok(true)
    }

    /// Carries out the plan. Returns true if the next turn should wait for a call to finish or for
    /// the plan's wake-up time.
    ///
    /// Posts come before calls, so that a token that cannot post is noticed before any money is
    /// spent.
    async fn execute(
        &mut self,
        observation: &Observation,
        plan: &Plan,
        gate: &GateView,
    ) -> Result<bool> {
        self.cancel_unwanted(plan);
        let mut has_written = false;
        for effect in plan.effects() {
            // Always allow one write in a turn, so that the run makes progress on a slow forge.
            let is_stale = self.journal_checked_at.elapsed() > MAX_JOURNAL_AGE;
            if self.engine.stop.is_due()
                || (is_stale && (has_written || !self.journal_is_at(&observation.version).await?))
                || !self.apply_effect(&observation.snapshot, effect, plan.lease_until()).await?
            {
                return Ok(false);
            }
            has_written = true;
        }
        if let Some(guarded) = plan.guarded() {
            let is_fresh = self.journal_checked_at.elapsed() <= MAX_JOURNAL_AGE
                || self.journal_is_at(&observation.version).await?;
            if is_fresh && !self.engine.stop.is_due() {
                self.push_or_merge(&observation.snapshot, guarded).await?;
            }
            return Ok(false);
        }
        let is_leased =
            plan.lease_until().is_some_and(|until| until > self.engine.observer.forge.now());
        if !is_leased {
            return Ok(plan.lease_until().is_none() && !has_written);
        }
        self.launch(observation, plan, gate);
        Ok(!self.running.is_empty() || !has_written)
    }
}
