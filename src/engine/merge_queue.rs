//! Sets the status of each commit in a merge queue, from the verdicts on the pull requests in it.

use std::collections::{BTreeMap, BTreeSet};

use super::services::Engine;
use super::{effects, staging};
use crate::domain::facts::{QueueEntry, StatusSlot};
use crate::domain::fault::Result;
use crate::render::{Action, English};
use crate::rules::plan::{needs, records};
use crate::rules::publish::{Effect, PostedStatuses, statuses};
use crate::rules::verdict::{Assessment, Blocker, QueueMember, status_name};

impl Engine {
    /// A pull request whose grounds have changed on the target gets its recheck first. Otherwise this
    /// writes to no journal, and calls no model. What people have said since a pull request's last
    /// run can shut its gate here, but never open it.
    pub async fn serve_queue(&self) -> Result<Vec<Action>> {
        let forge = &self.observer.forge;
        let entries = forge.queue().await?;
        let subjects: BTreeSet<_> =
            entries.iter().flat_map(|entry| &entry.members).map(|(subject, _)| subject).collect();
        let (mut members, mut policy, mut actions) = (Vec::new(), None, Vec::new());
        for subject in subjects {
            let mut snapshot = self.observer.as_recorded(subject).await?;
            if snapshot.is_advisory() {
                return Ok(actions);
            }
            let is_recheck = |it: &Blocker| matches!(it, Blocker::Rechecking { .. });
            if Assessment::of_snapshot(&snapshot).verdict.blockers().iter().any(is_recheck) {
                let outcome = self.serve(subject).await;
                actions.extend(outcome.actions);
                outcome.fault.inspect(|fault| tracing::warn!("{subject}: {}", fault.with_hint()));
                snapshot = self.observer.as_recorded(subject).await?;
            }
            let recorded = Assessment::of_snapshot(&snapshot).verdict;
            staging::add(&mut snapshot, records::new_intents)?;
            let verdict = recorded.or_worse(Assessment::of_snapshot(&snapshot).verdict);
            let (grounds, mut grounds_hold) = (needs::grounds_in_queue(&snapshot), BTreeMap::new());
            let holding = entries.iter().filter(|it| it.members.iter().any(|it| it.0 == *subject));
            for QueueEntry { commit, .. } in holding.filter(|_| verdict.proof().is_ok()) {
                let holds = self.observer.grounds_hold_on(&snapshot, commit, &grounds).await?;
                grounds_hold.extend(holds.map(|holds| (commit.clone(), holds)));
            }
            policy = policy.or(snapshot.policy.ok());
            members.push(QueueMember { pull: snapshot.pull, verdict, grounds_hold });
        }
        for entry in &entries {
            let slot = StatusSlot::Commit(entry.commit.clone());
            let posted = PostedStatuses {
                abilities: forge.abilities(),
                me: &forge.repository().me,
                slot: &slot,
                posted: &forge.statuses(&slot).await?,
            };
            let context =
                status_name::for_target(policy.as_deref(), forge.repository(), &entry.target);
            if let Some(update) =
                statuses::of_queue_entry(&posted, &context, entry, &members, &English)
            {
                effects::set_status(self, &update).await?;
                let action = Action::effect(&Effect::Status(update));
                tracing::info!("merge queue commit {}: {}", entry.commit.short(), action.text);
                actions.push(action);
            }
        }
        Ok(actions)
    }
}
