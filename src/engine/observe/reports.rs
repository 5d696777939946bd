//! Builds what `status` and a dry run show. New records are only staged in memory, and never
//! stored.

use super::cache::ObserveCache;
use super::observer::Observer;
use crate::domain::fault::Result;
use crate::domain::ids::Subject;
use crate::domain::record::DocumentRequest;
use crate::engine::outcome::Outcome;
use crate::engine::staging;
use crate::render::Action;
use crate::rules::input::Snapshot;
use crate::rules::plan::{Plan, records};
use crate::rules::publish::GateView;
use crate::rules::work::costs;

impl Observer {
    /// The gate's current state, including the commands and reviews given since the last run.
    pub async fn report(&self, subject: &Subject) -> Outcome {
        let mut outcome = Outcome::new(subject);
        match self.snapshot(subject).await {
            Ok(snapshot) => outcome.set_report(&snapshot, GateView::of(&snapshot)),
            Err(fault) => outcome.fault = Some(fault),
        }
        outcome
    }

    pub async fn snapshot(&self, subject: &Subject) -> Result<Snapshot> {
        self.snapshot_with_new_intents(subject, ObserveCache::default()).await
    }

    /// The snapshot that a document's review would have if this request were made.
    pub async fn preview_document(
        &self,
        subject: &Subject,
        request: DocumentRequest,
    ) -> Result<Snapshot> {
        self.snapshot_with_new_intents(
            subject,
            ObserveCache { document_request: Some(request), ..ObserveCache::default() },
        )
        .await
    }

    async fn snapshot_with_new_intents(
        &self,
        subject: &Subject,
        mut cache: ObserveCache,
    ) -> Result<Snapshot> {
        cache.is_report = true;
        let mut snapshot = self.observe(subject, &[], &mut cache).await?.snapshot;
        staging::add(&mut snapshot, records::new_intents)?;
        // A `request` command may have added roles, whose groups must be looked up too.
        self.look_up_people(&mut snapshot, &mut cache).await?;
        Ok(snapshot)
    }

    /// What a run would do first.
    pub async fn dry_run(&self, subject: &Subject) -> Outcome {
        let mut outcome = Outcome::new(subject);
        let observed = self.observe(subject, &[], &mut ObserveCache::default()).await;
        let staged = observed.and_then(|mut observation| {
            Ok((staging::plan(&mut observation.snapshot)?, observation))
        });
        match staged {
            Ok(((plan, gate), observation)) => {
                let records = &observation.snapshot.journal.records[observation.stored..];
                outcome.actions.extend((!records.is_empty()).then(|| Action::records(records)));
                outcome.actions.extend(matches!(plan, Plan::Reset(_)).then(Action::reset));
                outcome.actions.extend(plan.effects().iter().map(Action::effect));
                outcome.actions.extend(plan.jobs().iter().map(Action::job));
                outcome.actions.extend(plan.guarded().map(Action::guarded));
                outcome.estimate = Some(plan.jobs().iter().map(costs::estimate).sum());
                outcome.set_report(&observation.snapshot, gate);
            }
            Err(fault) => outcome.fault = Some(fault),
        }
        outcome
    }
}
