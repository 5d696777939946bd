//! The loop for one subject: observe, plan, record, execute, until nothing is owed.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use tokio::task::{AbortHandle, JoinError, JoinSet};
use tokio::time::Instant;

use super::observe::{Memory, Observation};
use super::{Engine, Left, Outcome, ensure, stop};
use crate::domain::facts::{PullState, State, Status};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Context, Digest, Subject};
use crate::domain::record::{Entry, Record};
use crate::journal::{self, Version, Write, Written};
use crate::render::{self, Action, English};
use crate::rules::status::{self, Board};
use crate::rules::{self, Effect, Guarded, Job, Plan, Snapshot, Step};

/// How long an answer waits for others, so that they share a push.
const LINGER: Duration = Duration::from_secs(2);
/// How long a write whose reply was lost gets to show up, before we look for it.
const SETTLE: Duration = Duration::from_secs(3);
/// How long what we read of the journal is trusted. A run that supersedes us waits that out.
const TRUST: Duration = Duration::from_secs(30);
const ATTEMPTS: u32 = 4;
/// Turns of the loop without an answer or a wait, after which something is going in circles.
const TURNS: usize = 100;

/// Plans until the plan is more than appends, adding those to the snapshot as it goes.
pub fn stage(snapshot: &mut Snapshot) -> Result<Plan> {
    for _ in 0..10_000 {
        let plan = rules::plan(snapshot, &English);
        if !matches!(plan.steps.first(), Some(Step::Append(_))) {
            return Ok(plan);
        }
        snapshot.journal.records.extend(plan.steps.into_iter().filter_map(|step| match step {
            Step::Append(record) => Some(*record),
            _ => None,
        }));
    }
    Err(circling())
}

fn circling() -> Fault {
    let hint =
        "run again; if this repeats, raise `journal.lease`, and report it with `rallygate log`";
    Fault::new(Code::Conflict, "the run makes no headway", hint)
}

struct Session<'a> {
    engine: &'a Engine,
    outcome: Outcome,
    memory: Memory,
    /// Answers and posts that are not in the journal yet. Unlike decisions, they survive a lost race.
    facts: Vec<Record>,
    may_hold_lease: bool,
    /// The journal was as we know it at this time, or later.
    confirmed: Instant,
    /// The success that we last set, and when a read is sure to show it.
    passed: Option<(Context, Instant)>,
    jobs: JoinSet<(Digest, Record)>,
    running: BTreeMap<Digest, AbortHandle>,
    calls: usize,
    attempts: BTreeMap<Digest, u32>,
    abandoned: BTreeSet<Digest>,
}

impl Engine {
    /// Does all that is owed for one subject. Its failure is part of the outcome.
    pub async fn serve(&self, subject: &Subject) -> Outcome {
        let mut session = Session {
            engine: self,
            outcome: Outcome::new(subject),
            memory: Memory::default(),
            facts: Vec::new(),
            may_hold_lease: false,
            confirmed: Instant::now(),
            passed: None,
            jobs: JoinSet::new(),
            running: BTreeMap::new(),
            calls: 0,
            attempts: BTreeMap::new(),
            abandoned: BTreeSet::new(),
        };
        let failed = session.turns().await.err();
        if let Some(fault) = &failed {
            session.outcome.seen = None;
            if let Err(also) = session.shut(fault).await {
                tracing::warn!("the status could not be set either: {also}");
            }
        }
        let parted = session.part(failed.is_some()).await;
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
            let observing = engine.observer.observe(&subject, &self.facts, &mut self.memory);
            let Some(seen) = engine.stop.before(observing).await else {
                self.outcome.left = Some(Left::Stopped);
                return Ok(());
            };
            let mut seen = seen?;
            seen.snapshot.abandoned.clone_from(&self.abandoned);
            let plan = stage(&mut seen.snapshot)?;
            if let Some((context, shows)) = &self.passed
                && self.confirmed < *shows
                && (plan.gate.state, &plan.gate.context) != (State::Approved, context)
            {
                // It must be taken back, and this read may not show it yet.
                tokio::time::sleep_until(*shows).await;
                continue;
            }
            if !self.record(&mut seen, &plan).await? {
                continue;
            }
            if let Some(why) = render::terminal::refused_command(&seen.snapshot, &plan.gate) {
                self.outcome.fault =
                    Some(Fault::new(Code::InvalidInput, "the command did nothing", why));
            }
            self.outcome.left = plan.standing_by.then_some(Left::Leased);
            self.outcome.see(&seen.snapshot, plan.gate.clone());
            if plan.steps.is_empty() && plan.wake_at.is_none() {
                return Ok(());
            }
            if self.execute(&seen, &plan).await? {
                engine.stop.before(self.wait(plan.wake_at)).await.transpose()?;
                turns = 0;
            }
        }
    }

    /// Stores what the plan rests on. False if the journal is no longer as observed.
    async fn record(&mut self, seen: &mut Observation, plan: &Plan) -> Result<bool> {
        if let Some(Step::Guarded(Guarded::SetAside { opening })) = plan.steps.first() {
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
            if self.memory.threadless.as_ref() == Some(&seen.version) {
                self.memory.threadless = Some(version.clone());
            }
            seen.version = version;
        }
        self.facts.clear();
        let snapshot = &seen.snapshot;
        self.may_hold_lease =
            rules::parting(&snapshot.journal.records, &snapshot.run.id, snapshot.now).is_some();
        Ok(true)
    }

    async fn store(
        &self,
        expected: &Version,
        records: &[Record],
        set_aside: bool,
    ) -> Result<Option<Version>> {
        let (subject, expected) = (self.outcome.subject.clone(), expected.clone());
        Ok(
            match self
                .engine
                .store
                .store(Write { subject, expected, lines: journal::encode(records), set_aside })
                .await?
            {
                Written::Done(version) => Some(version),
                Written::Conflict => None,
            },
        )
    }

    /// Posts come before calls, so that a token that cannot post is found out before anything is
    /// spent. True if the next turn should wait for a job or for the plan's time.
    async fn execute(&mut self, seen: &Observation, plan: &Plan) -> Result<bool> {
        let jobs = plan.steps.iter().filter_map(|step| match step {
            Step::Job(job) => Some(&**job),
            _ => None,
        });
        let jobs: Vec<&Job> = jobs.collect();
        self.running.retain(|id, handle| {
            let is_wanted = jobs.iter().any(|job| job.id == *id);
            if !is_wanted {
                handle.abort();
            }
            is_wanted
        });
        let mut has_written = false;
        for step in &plan.steps {
            if let Step::Ensure(effect) = step {
                // One write is made however slow the forge is, so that the run gets on.
                let is_old = self.confirmed.elapsed() > TRUST;
                if self.engine.stop.is_due()
                    || (is_old && (has_written || !self.is_still(&seen.version).await?))
                    || !self.ensure(&seen.snapshot, effect, plan.lease_until).await?
                {
                    return Ok(false);
                }
                has_written = true;
            }
        }
        let is_leased =
            plan.lease_until.is_some_and(|until| until > self.engine.observer.forge.now());
        if !is_leased {
            return Ok(plan.lease_until.is_none() && !has_written);
        }
        let name = render::subject_name(&seen.snapshot.abilities, &self.outcome.subject);
        if self.calls == 0 && !jobs.is_empty() {
            tracing::info!(
                "{name} rally {} on {}: {}",
                plan.gate.rally,
                seen.snapshot.pull.head.short(),
                render::terminal::panel(&plan.gate)
            );
        }
        for job in jobs {
            if !self.running.contains_key(&job.id) {
                self.calls += 1;
                self.outcome.actions.push(Action::job(job));
                let work = self.engine.workers.clone().work(
                    job.clone(),
                    seen.trusted.clone(),
                    self.calls,
                    name.clone(),
                );
                let id = job.id.clone();
                self.running.insert(id.clone(), self.jobs.spawn(async move { (id, work.await) }));
            }
        }
        Ok(!self.running.is_empty() || !has_written)
    }

    async fn is_still(&self, version: &Version) -> Result<bool> {
        let shelf = &self.engine.observer.shelf;
        shelf.sync().await?;
        Ok(shelf.load(&self.outcome.subject).await?.map(|file| file.blob) == *version)
    }

    /// False if the forge must be read again before anything else is written.
    async fn ensure(
        &mut self,
        snapshot: &Snapshot,
        effect: &Effect,
        lease_until: Option<Timestamp>,
    ) -> Result<bool> {
        let (Some(writer), key, action) =
            (&self.engine.writer, effect.key(), Action::effect(effect))
        else {
            return Err(Fault::new(
                Code::InvalidInput,
                "this forge takes no posts",
                "use a hosted forge",
            ));
        };
        let lease_ends = lease_until.map(|until| self.instant(until));
        if lease_ends.is_some_and(|end| end <= Instant::now()) {
            return Ok(false);
        }
        let attempts =
            *self.attempts.entry(key.clone()).and_modify(|count| *count += 1).or_insert(1);
        if matches!(effect, Effect::Threads(_)) {
            self.memory.threadless = None;
        }
        let unclear = |why: &str| {
            Fault::new(Code::Unavailable, format!("cannot {}: {why}", action.text), "run again")
        };
        let applied = tokio::select! {
            biased;
            () = std::future::ready(()), if attempts > ATTEMPTS => Err(unclear("the forge does not show what was written")),
            applied = ensure::apply(writer, snapshot, effect) => applied,
            () = stop::sleep_until(lease_ends) => Err(unclear("the lease ended first")),
        };
        if let Effect::Status { status, .. } = effect
            && status.state == State::Approved
        {
            self.passed = Some((status.context.clone(), Instant::now() + SETTLE));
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
        tracing::warn!("{}; {}", fault.message, fault.hint);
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

    /// A time by the forge's clock, on ours.
    fn instant(&self, time: Timestamp) -> Instant {
        let left = time.duration_since(self.engine.observer.forge.now());
        Instant::now() + left.try_into().unwrap_or(Duration::ZERO)
    }

    /// Until a job ends and its peers have had a moment to follow, or until `wake_at`.
    async fn wait(&mut self, wake_at: Option<Timestamp>) -> Result<()> {
        let mut until = wake_at.map(|time| self.instant(time) + Duration::from_millis(50));
        loop {
            let ended = tokio::select! {
                biased;
                Some(ended) = self.jobs.join_next() => ended,
                () = stop::sleep_until(until) => return Ok(()),
            };
            self.collect(ended)?;
            if self.running.is_empty() {
                return Ok(());
            }
            until = until.into_iter().chain([Instant::now() + LINGER]).min();
        }
    }

    fn collect(&mut self, ended: Result<(Digest, Record), JoinError>) -> Result<()> {
        match ended {
            Ok((id, record)) => {
                self.running.remove(&id);
                self.facts.push(record);
                Ok(())
            }
            Err(error) if error.is_cancelled() => Ok(()),
            Err(error) => Err(Fault::new(
                Code::Unavailable,
                format!("an agent call crashed: {error}"),
                "run again, and report this",
            )),
        }
    }

    /// What could not be read is UNKNOWN, and must not stay green.
    async fn shut(&mut self, fault: &Fault) -> Result<()> {
        let forge = &self.engine.observer.forge;
        let pull = self.memory.pull.as_ref().filter(|pull| pull.state == PullState::Open);
        let (Some(writer), Some(pull)) = (&self.engine.writer, pull) else { return Ok(()) };
        let mut fault = fault.clone();
        self.engine.workers.secrets.scrub(&mut fault.message);
        let context =
            status::context_for(self.memory.policy.as_deref(), forge.repository(), &pull.target);
        let status = Status {
            context,
            state: State::Unknown,
            description: render::unreadable_status(&fault),
            url: pull.url.clone(),
        };
        // Not knowing what is shown is no reason to leave it.
        let posted = forge.statuses(&pull.slot).await.unwrap_or_default();
        let board = Board {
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
    async fn part(&mut self, has_failed: bool) -> Result<()> {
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
            if let Err(fault) = observer.shelf.sync().await {
                // The write is conditional, so a stale view of the journal can do no harm.
                tracing::debug!("{fault}");
            }
            let file = observer.shelf.load(&self.outcome.subject).await?;
            let page = journal::decode(file.as_ref());
            let mut records = self.facts.clone();
            records.retain(|fact| page.records.iter().all(|record| record.id != fact.id));
            let (run, now) = (&observer.run.id, observer.forge.now());
            records.extend(rules::parting(&page.records, run, now));
            if has_failed && records.is_empty() {
                records.extend(rules::unsettle(&page.records, run, now));
            }
            let version = file.map(|file| file.blob);
            if records.is_empty()
                || page.damage.is_some()
                || self.store(&version, &records, false).await?.is_some()
            {
                return Ok(());
            }
        }
        Err(circling())
    }
}
