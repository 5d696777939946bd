//! Gives a merge queue's commits the status that their members have earned.

use super::Engine;
use crate::domain::facts::{QueueEntry, Slot, Status};
use crate::domain::fault::Result;
use crate::render::{self, Action};
use crate::rules::Gate;
use crate::rules::status::{self, PostedStatuses};

impl Engine {
    /// Calls no model.
    pub async fn serve_queue(&self) -> Result<Vec<Action>> {
        let entries = self.observer.forge.queue().await?;
        let mut subjects: Vec<_> =
            entries.iter().flat_map(|entry| &entry.members).map(|(subject, _)| subject).collect();
        subjects.sort();
        subjects.dedup();
        let mut snapshots = Vec::new();
        for subject in subjects {
            snapshots.push(self.observer.as_recorded(subject).await?);
        }
        let members: Vec<_> =
            snapshots.iter().map(|snapshot| (snapshot, Gate::of(snapshot))).collect();
        let policy = snapshots.first().and_then(|snapshot| snapshot.policy.as_deref().ok());
        let mut actions = Vec::new();
        for entry in &entries {
            let state = status::of_queue(entry, &members);
            let context =
                status::context_for(policy, self.observer.forge.repository(), &entry.target);
            let status =
                Status { context, state, description: render::queue_status(state), url: None };
            actions.extend(self.show(entry, status).await?);
        }
        Ok(actions)
    }

    async fn show(&self, entry: &QueueEntry, status: Status) -> Result<Option<Action>> {
        let (forge, slot) = (&self.observer.forge, Slot::Commit(entry.commit.clone()));
        let posted = forge.statuses(&slot).await?;
        let board = PostedStatuses {
            abilities: forge.abilities(),
            me: &forge.repository().me,
            slot: &slot,
            posted: &posted,
        };
        let (Some(effect), Some(writer)) = (board.ensure(status.clone(), true), &self.writer)
        else {
            return Ok(None);
        };
        writer.statuses.set(&slot, &status).await?;
        let action = Action::effect(&effect);
        tracing::info!("merge queue commit {}: {}", entry.commit.short(), action.text);
        Ok(Some(action))
    }
}
