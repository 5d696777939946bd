//! What `status` and a dry run show: records are staged in memory, and none is stored.

use super::{ObserveCache, Observer};
use crate::domain::fault::Result;
use crate::domain::ids::Subject;
use crate::domain::record::Asked;
use crate::engine::{Outcome, staging};
use crate::render::Action;
use crate::rules::input::Snapshot;
use crate::rules::plan::{Plan, records};
use crate::rules::publish::GateView;
use crate::rules::work::costs;

impl Observer {
    /// The gate as it stands, with what people have said since the last run.
    pub async fn look(&self, subject: &Subject) -> Outcome {
        let mut outcome = Outcome::new(subject);
        match self.snapshot(subject).await {
            Ok(snapshot) => outcome.see(&snapshot, GateView::of(&snapshot)),
            Err(fault) => outcome.fault = Some(fault),
        }
        outcome
    }

    pub async fn snapshot(&self, subject: &Subject) -> Result<Snapshot> {
        self.heard(subject, ObserveCache::default()).await
    }

    /// A document's review, as it would be if it were asked for.
    pub async fn foresee(&self, subject: &Subject, asked: Asked) -> Result<Snapshot> {
        self.heard(subject, ObserveCache { asked: Some(asked), ..ObserveCache::default() }).await
    }

    async fn heard(&self, subject: &Subject, mut cache: ObserveCache) -> Result<Snapshot> {
        cache.is_report = true;
        let mut snapshot = self.observe(subject, &[], &mut cache).await?.snapshot;
        staging::add(&mut snapshot, records::new_intents)?;
        // A request may have brought roles, and their teams.
        self.look_up_people(&mut snapshot, &mut cache).await?;
        Ok(snapshot)
    }

    /// What a run would do first.
    pub async fn rehearse(&self, subject: &Subject) -> Outcome {
        let mut outcome = Outcome::new(subject);
        let observed = self.observe(subject, &[], &mut ObserveCache::default()).await;
        let staged = observed.and_then(|mut seen| Ok((staging::plan(&mut seen.snapshot)?, seen)));
        match staged {
            Ok(((plan, gate), seen)) => {
                let records = &seen.snapshot.journal.records[seen.stored..];
                outcome.actions.extend((!records.is_empty()).then(|| Action::records(records)));
                outcome.actions.extend(matches!(plan, Plan::Reset(_)).then(Action::reset));
                outcome.actions.extend(plan.effects().iter().map(Action::effect));
                outcome.actions.extend(plan.jobs().iter().map(Action::job));
                outcome.actions.extend(plan.guarded().map(Action::guarded));
                outcome.estimate = Some(plan.jobs().iter().map(costs::estimate).sum());
                outcome.see(&seen.snapshot, gate);
            }
            Err(fault) => outcome.fault = Some(fault),
        }
        outcome
    }
}
