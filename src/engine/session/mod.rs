//! The loop for one subject: observe, plan, record, execute, until nothing is owed.

mod calls;
mod ending;
mod guarded;
mod posts;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::Instant;

use super::jobs::ImplementerSession;
use super::observe::{Observation, ObserveCache};
use super::staging::{self, circling};
use super::{Engine, Outcome, Postponed};
use crate::domain::digest::{JobId, WriteKey};
use crate::domain::facts::State;
use crate::domain::fault::Result;
use crate::domain::ids::{Context, Subject};
use crate::domain::record::{Entry, Record};
use crate::journal::{self, Version, Write, Written};
use crate::render::{self, Action};
use crate::rules::input::JournalView;
use crate::rules::plan::{Plan, lease};
use crate::rules::publish::GateView;

/// How long a write whose reply was lost gets to show up, before we look for it.
const SETTLE: Duration = Duration::from_secs(3);
/// How long what we read of the journal is trusted. A run that supersedes us waits that out.
const TRUST: Duration = Duration::from_secs(30);
const ATTEMPTS: u32 = 4;
/// Turns of the loop without an answer or a wait, after which something is going in circles.
const TURNS: usize = 100;

struct Session<'a> {
    engine: &'a Engine,
    outcome: Outcome,
    cache: ObserveCache,
    /// Answers and posts that are not in the journal yet. Unlike decisions, they survive a lost race.
    facts: Vec<Record>,
    may_hold_lease: bool,
    /// The journal was as we know it at this time, or later.
    confirmed: Instant,
    /// The success that we last set, and when a read is sure to show it.
    passed: Option<(Context, Instant)>,
    jobs: JoinSet<(JobId, Record)>,
    running: BTreeMap<JobId, AbortHandle>,
    calls: usize,
    implementer_session: Arc<ImplementerSession>,
    attempts: BTreeMap<WriteKey, u32>,
    abandoned: BTreeSet<WriteKey>,
}

impl Engine {
    /// Does all that is owed for one subject. Its failure is part of the outcome.
    pub async fn serve(&self, subject: &Subject) -> Outcome {
        let mut session = Session {
            engine: self,
            outcome: Outcome::new(subject),
            cache: ObserveCache::default(),
            facts: Vec::new(),
            may_hold_lease: false,
            confirmed: Instant::now(),
            passed: None,
            jobs: JoinSet::new(),
            running: BTreeMap::new(),
            calls: 0,
            implementer_session: Arc::default(),
            attempts: BTreeMap::new(),
            abandoned: BTreeSet::new(),
        };
        let failed = session.turns().await.err();
        if let Some(fault) = &failed {
            session.outcome.seen = None;
            if let Err(also) = session.post_unknown(fault).await {
                tracing::warn!("the status could not be set either: {also}");
            }
        }
        let parted = session.leave(failed.is_some()).await;
        let mut outcome = session.outcome;
        outcome.fault = failed.or(outcome.fault).or(parted.err());
        outcome
    }
}

impl Session<'_> {
    async fn turns(&mut self) -> Result<()> {
        let (engine, subject) = (self.engine, self.outcome.subject.clone());
        let mut turns = 0;
        loop {
            turns += 1;
            if turns > TURNS {
                return Err(circling());
            }
            while let Some(ended) = self.jobs.try_join_next() {
                self.collect(ended)?;
            }
            self.confirmed = Instant::now();
            let observing = engine.observer.observe(&subject, &self.facts, &mut self.cache);
            let Some(seen) = engine.stop.before(observing).await else {
                self.outcome.left = Some(Postponed::Stopped);
                return Ok(());
            };
            let mut seen = seen?;
            seen.snapshot.abandoned.clone_from(&self.abandoned);
            seen.snapshot.running = self.running.keys().cloned().collect();
            let (plan, gate) = staging::plan(&mut seen.snapshot)?;
            if let Some((context, shows)) = &self.passed
                && self.confirmed < *shows
                && (gate.state, &gate.context) != (State::Approved, context)
            {
                // It must be taken back, and this read may not show it yet.
                tokio::time::sleep_until(*shows).await;
                continue;
            }
            if !self.record(&mut seen, &plan).await? {
                continue;
            }
            if let Some(fault) = render::refused_command(&seen.snapshot, &gate) {
                self.outcome.fault = Some(fault);
            }
            self.outcome.left = matches!(plan, Plan::StandBy(_)).then_some(Postponed::Leased);
            self.outcome.see(&seen.snapshot, gate.clone());
            if plan.is_finished() {
                return Ok(());
            }
            if self.execute(&seen, &plan, &gate).await? {
                engine.stop.before(self.wait(plan.wake_at())).await.transpose()?;
                turns = 0;
            }
        }
    }

    /// Stores what the plan rests on. False if the journal is no longer as observed.
    async fn record(&mut self, seen: &mut Observation, plan: &Plan) -> Result<bool> {
        if let Plan::Reset(opening) = plan {
            if self.store(&seen.version, opening, true).await?.is_some() {
                self.outcome.actions.push(Action::reset());
            }
            return Ok(false);
        }
        let new = &seen.snapshot.journal.records[seen.stored..];
        if seen.snapshot.damage().is_some() {
            return Ok(true);
        }
        if !new.is_empty() {
            self.may_hold_lease |= new.iter().any(|record| matches!(record.entry, Entry::Lease(_)));
            self.confirmed = Instant::now();
            let Some(version) = self.store(&seen.version, new, false).await? else {
                return Ok(false);
            };
            self.outcome.actions.push(Action::records(new));
            if self.cache.threadless.as_ref() == Some(&seen.version) {
                self.cache.threadless = Some(version.clone());
            }
            seen.version = version;
        }
        self.facts.clear();
        let snapshot = &seen.snapshot;
        self.may_hold_lease = lease::release_record(
            &JournalView::of(&snapshot.journal),
            &snapshot.run.id,
            snapshot.now,
        )
        .is_some();
        Ok(true)
    }

    async fn store(
        &self,
        expected: &Version,
        records: &[Record],
        set_aside: bool,
    ) -> Result<Option<Version>> {
        let (subject, expected) = (self.outcome.subject.clone(), expected.clone());
        let write = Write { subject, expected, lines: journal::encode(records), set_aside };
        Ok(match self.engine.store.store(write).await? {
            Written::Done(version) => Some(version),
            Written::Conflict => None,
        })
    }

    /// Posts come before calls, so that a token that cannot post is found out before anything is
    /// spent. True if the next turn should wait for a job or for the plan's time.
    async fn execute(&mut self, seen: &Observation, plan: &Plan, gate: &GateView) -> Result<bool> {
        self.cancel_unwanted(plan);
        let mut has_written = false;
        for effect in plan.effects() {
            // One write is made however slow the forge is, so that the run gets on.
            let is_old = self.confirmed.elapsed() > TRUST;
            if self.engine.stop.is_due()
                || (is_old && (has_written || !self.is_still(&seen.version).await?))
                || !self.ensure(&seen.snapshot, effect, plan.lease_until()).await?
            {
                return Ok(false);
            }
            has_written = true;
        }
        if let Some(guarded) = plan.guarded() {
            let is_fresh =
                self.confirmed.elapsed() <= TRUST || self.is_still(&seen.version).await?;
            if is_fresh && !self.engine.stop.is_due() {
                self.guarded(&seen.snapshot, guarded).await?;
            }
            return Ok(false);
        }
        let is_leased =
            plan.lease_until().is_some_and(|until| until > self.engine.observer.forge.now());
        if !is_leased {
            return Ok(plan.lease_until().is_none() && !has_written);
        }
        self.launch(seen, plan, gate);
        Ok(!self.running.is_empty() || !has_written)
    }

    /// A time by the forge's clock, on ours.
    fn instant(&self, time: Timestamp) -> Instant {
        let left = time.duration_since(self.engine.observer.forge.now());
        Instant::now() + left.try_into().unwrap_or(Duration::ZERO)
    }
}
