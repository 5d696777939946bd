//! Starts, cancels and awaits one subject's agent calls.

use std::time::Duration;

use jiff::Timestamp;
use tokio::task::JoinError;
use tokio::time::Instant;

use super::Session;
use crate::domain::digest::JobId;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::record::Record;
use crate::engine::observe::Observation;
use crate::engine::stop;
use crate::render::{self, Action};
use crate::rules::plan::Plan;
use crate::rules::publish::GateView;

/// How long an answer waits for others, so that they share a push.
const LINGER: Duration = Duration::from_secs(2);

impl Session<'_> {
    pub(super) fn cancel_unwanted(&mut self, plan: &Plan) {
        self.running.retain(|id, handle| {
            let is_wanted = plan.jobs().iter().any(|job| job.id == *id);
            if !is_wanted {
                handle.abort();
            }
            is_wanted
        });
    }

    pub(super) fn launch(&mut self, seen: &Observation, plan: &Plan, gate: &GateView) {
        let name = render::subject_name(&seen.snapshot.abilities, &self.outcome.subject);
        if self.calls == 0 && !plan.jobs().is_empty() && gate.rally > 0 {
            tracing::info!(
                "{name} rally {} on {}: {}",
                gate.rally,
                seen.snapshot.pull.head.short(),
                render::terminal::panel(gate)
            );
        }
        for job in plan.jobs() {
            if !self.running.contains_key(&job.id) {
                self.calls += 1;
                self.outcome.actions.push(Action::job(job));
                let work = self.engine.workers.clone().work(
                    job.clone(),
                    seen.trusted.clone(),
                    self.calls,
                    self.engine.workers.implementer_session(
                        seen.snapshot.pull.branch.as_ref(),
                        &self.implementer_session,
                    ),
                    name.clone(),
                );
                let id = job.id.clone();
                self.running.insert(id.clone(), self.jobs.spawn(async move { (id, work.await) }));
            }
        }
    }

    /// Until a job ends and its peers have had a moment to follow, or until `wake_at`.
    pub(super) async fn wait(&mut self, wake_at: Option<Timestamp>) -> Result<()> {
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

    pub(super) fn collect(&mut self, ended: Result<(JobId, Record), JoinError>) -> Result<()> {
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
}
