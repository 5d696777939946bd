//! Starts, cancels and awaits one subject's agent calls.

use std::time::Duration;

use jiff::Timestamp;
use tokio::task::JoinError;
use tokio::time::Instant;

use super::state::Session;
use crate::domain::digest::JobId;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::record::Record;
use crate::engine::observe::Observation;
use crate::engine::stop;
use crate::render::{self, Action};
use crate::rules::plan::Plan;
use crate::rules::publish::GateView;

/// How long a finished call waits for others to finish, so that their records share one push.
const BATCH_WAIT: Duration = Duration::from_secs(2);
/// A pause this long is announced, so that a run never seems to hang.
const ANNOUNCED_PAUSE: Duration = Duration::from_secs(3);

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

    pub(super) fn launch(&mut self, observation: &Observation, plan: &Plan, gate: &GateView) {
        let name = render::subject_name(&observation.snapshot.abilities, &self.outcome.subject);
        if self.calls == 0 && !plan.jobs().is_empty() && gate.rally > 0 {
            tracing::info!(
                "{name} rally {} on {}: {}",
                gate.rally,
                observation.snapshot.pull.head.short(),
                render::panel(gate, render::Models::Shown)
            );
        }
        for job in plan.jobs() {
            if !self.running.contains_key(&job.id) {
                self.calls += 1;
                self.outcome.actions.push(Action::job(job));
                let work = self.engine.workers.clone().work(
                    job.clone(),
                    observation.trusted.clone(),
                    self.calls,
                    self.engine.workers.implementer_session(
                        observation.snapshot.pull.branch.as_ref(),
                        &self.implementer_session,
                    ),
                    name.clone(),
                );
                let id = job.id.clone();
                self.running.insert(id.clone(), self.jobs.spawn(async move { (id, work.await) }));
            }
        }
    }

    /// Waits until `wake_at`, or until a call has finished and the others have had [`BATCH_WAIT`]
    /// to finish too.
    pub(super) async fn wait(&mut self, wake_at: Option<Timestamp>) -> Result<()> {
        let mut until = wake_at.map(|time| self.instant(time) + Duration::from_millis(50));
        let pause = until.map_or(Duration::ZERO, |it| it.saturating_duration_since(Instant::now()));
        if self.running.is_empty() && pause >= ANNOUNCED_PAUSE {
            tracing::info!("waiting {} s for another run's posts to show", pause.as_secs());
        }
        loop {
            let ended = tokio::select! {
                biased;
                Some(ended) = self.jobs.join_next() => ended,
                () = stop::sleep_until(until) => return Ok(()),
            };
            self.collect_call(ended)?;
            if self.running.is_empty() {
                return Ok(());
            }
            until = until.into_iter().chain([Instant::now() + BATCH_WAIT]).min();
        }
    }

    pub(super) fn collect_call(&mut self, ended: Result<(JobId, Record), JoinError>) -> Result<()> {
        match ended {
            Ok((id, record)) => {
                self.running.remove(&id);
                self.unsaved.push(record);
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
