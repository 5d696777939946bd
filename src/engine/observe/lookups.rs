//! Adds to a snapshot what the rules say they need.

use std::collections::btree_map::Entry;
use std::sync::{Arc, PoisonError};

use super::{Memory, Observer};
use crate::domain::facts::Slot;
use crate::domain::fault::{Code, Result};
use crate::domain::ids::{Login, Oid};
use crate::domain::merge::Check;
use crate::engine::pin;
use crate::journal;
use crate::rules::budget::{self, Spending};
use crate::rules::{Snapshot, needs};

impl Observer {
    pub(super) async fn look_up(&self, snapshot: &mut Snapshot, memory: &mut Memory) -> Result<()> {
        if snapshot.pinned.is_some() {
            if let Some((issue, label)) = needs::label(snapshot) {
                snapshot.found.labelling = self.forge.labelling(issue, label).await?;
            }
            if let Some(branch) = needs::proposal(snapshot) {
                snapshot.found.proposal = self.forge.pull_from(branch).await?;
            }
            self.look_up_people(snapshot, memory).await?;
            self.look_up_access(needs::others(snapshot), snapshot, memory).await?;
            self.look_up_code(snapshot, memory).await?;
            self.look_up_month(snapshot).await?;
        }
        self.look_up_checks(snapshot, memory).await
    }

    /// All that the tally needs.
    pub(super) async fn look_up_people(
        &self,
        snapshot: &mut Snapshot,
        memory: &mut Memory,
    ) -> Result<()> {
        if snapshot.pinned.is_none() {
            return Ok(());
        }
        self.look_up_access(needs::voters(snapshot), snapshot, memory).await?;
        for group in needs::groups(snapshot) {
            if let Entry::Vacant(slot) = memory.members.entry(group) {
                match self.forge.members(slot.key()).await {
                    Err(fault) if fault.is_transient() => {
                        return Err(fault);
                    }
                    members => slot.insert(members),
                };
            }
        }
        snapshot.found.members.clone_from(&memory.members);
        if needs::moves(snapshot) {
            snapshot.found.moved_at = match memory.moved_at {
                Some(known) => known,
                None => self.forge.moved_at(&snapshot.subject).await?,
            };
        }
        Ok(())
    }

    async fn look_up_access(
        &self,
        logins: Vec<Login>,
        snapshot: &mut Snapshot,
        memory: &mut Memory,
    ) -> Result<()> {
        for login in logins {
            if memory.access.iter().all(|(known, _)| *known != login) {
                let access = self.forge.access(&login).await?;
                memory.access.push((login, access));
            }
        }
        snapshot.found.access.clone_from(&memory.access);
        Ok(())
    }

    async fn look_up_code(&self, snapshot: &mut Snapshot, memory: &mut Memory) -> Result<()> {
        let Some(pinned) = snapshot.pinned.clone() else { return Ok(()) };
        let head = pin::all_files(&*self.source, &pinned.change.head);
        for cited in needs::citations(snapshot) {
            if let Entry::Vacant(slot) = memory.places.0.entry(cited) {
                let place = pin::place(&*head, &pinned.change, slot.key()).await?;
                slot.insert(place);
            }
        }
        snapshot.places = memory.places.clone();
        for pin in needs::earlier(snapshot) {
            // A force-push may have taken the commit away. Then all lines of a changed file are new.
            match self.source.obtain(&[(pin.head.to_string(), pin.head.clone())]).await {
                Ok(true) => {
                    let change = self.source.change(&pin.base, &pin.head).await?;
                    snapshot.earlier.insert(pin.identity, Arc::new(change));
                }
                Ok(false) => {}
                Err(fault) => tracing::debug!("an earlier head is gone: {fault}"),
            }
        }
        if let Some((theirs, ours)) = needs::ancestry(snapshot) {
            let branch = snapshot
                .pull
                .branch
                .as_ref()
                .map(|it| format!("refs/heads/{it}"))
                .unwrap_or_default();
            let has_theirs = self.source.obtain(&[(branch, theirs.clone())]).await?;
            snapshot.found.has_landed = has_theirs && self.source.holds(theirs, ours).await?;
        }
        Ok(())
    }

    async fn look_up_month(&self, snapshot: &mut Snapshot) -> Result<()> {
        let Some(policy) = snapshot.policy.as_deref().ok().filter(|it| it.budget.is_monthly())
        else {
            return Ok(());
        };
        let (start, mut month) = (budget::month_start(snapshot.now), Spending::default());
        for subject in self.shelf.subjects().await?.iter().filter(|it| **it != snapshot.subject) {
            let Some(file) = self.shelf.load(subject).await? else { continue };
            let mut known = self.spending.lock().unwrap_or_else(PoisonError::into_inner);
            month = month
                + *known.entry(file.blob.clone()).or_insert_with(|| {
                    let records = journal::decode(Some(&file)).records;
                    Spending::of(records.iter().filter(|record| record.at >= start), Some(policy))
                });
        }
        snapshot.found.month = month;
        Ok(())
    }

    async fn look_up_checks(&self, snapshot: &mut Snapshot, memory: &mut Memory) -> Result<()> {
        let wanted = needs::checks(snapshot);
        if wanted.head {
            match self.forge.checks(&snapshot.pull.slot).await {
                Ok(checks) => snapshot.found.checks = Some(checks),
                // Only a merge depends on them.
                Err(fault) if fault.code == Code::Unauthorized && !wanted.mergeable => {
                    tracing::warn!("{}", fault.with_hint());
                    return Ok(());
                }
                Err(fault) => return Err(fault),
            }
        }
        let (before, on_target) = wanted.usual;
        snapshot.found.usual_checks.0 = self.checks_of(before, memory).await?;
        if snapshot.found.checks.as_ref().is_some_and(Vec::is_empty) {
            snapshot.found.usual_checks.1 = self.checks_of(on_target, memory).await?;
        }
        if wanted.mergeable {
            snapshot.found.mergeable = Some(self.forge.mergeable(&snapshot.pull).await?);
        }
        Ok(())
    }

    async fn checks_of(&self, commit: Option<Oid>, memory: &mut Memory) -> Result<Vec<Check>> {
        let Some(commit) = commit else { return Ok(Vec::new()) };
        Ok(match memory.checks.entry(commit.clone()) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(slot) => match self.forge.checks(&Slot::Commit(commit)).await {
                Err(fault) if fault.code == Code::NotFound => Vec::new(),
                checks => slot.insert(checks?).clone(),
            },
        })
    }
}
