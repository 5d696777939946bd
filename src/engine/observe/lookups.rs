//! Fetches the further facts that the rules ask for in `needs`, and adds them to the snapshot.

use std::collections::btree_map::Entry;
use std::sync::Arc;

use super::cache::{Cached, ObserveCache};
use super::observer::Observer;
use crate::domain::facts::{Access, PullState, StatusSlot};
use crate::domain::fault::{Code, Result};
use crate::domain::ids::{Branch, Login, Number, Oid, Subject};
use crate::domain::merge::Check;
use crate::engine::pin;
use crate::engine::quotes::QuoteFinder;
use crate::rules::input::{Input, OtherChecks, Snapshot, accounts};
use crate::rules::plan::{Ancestry, needs};
use crate::rules::work::merge;

impl Observer {
    pub(super) async fn look_up(
        &self,
        snapshot: &mut Snapshot,
        cache: &mut ObserveCache,
    ) -> Result<()> {
        if snapshot.pinned.is_some() {
            if let Some((issue, label)) = needs::label(&Input::of(snapshot)) {
                snapshot.lookups.labelling = self.forge.labelling(issue, &label).await?;
            }
            if let Some(branch) = needs::proposal(&Input::of(snapshot)) {
                snapshot.lookups.proposal = self.forge.pull_from(&branch).await?;
            }
            self.look_up_people(snapshot, cache).await?;
            self.look_up_access(needs::other_users(&Input::of(snapshot)), snapshot, cache).await?;
            self.look_up_grounds(snapshot, cache).await?;
            self.look_up_code(snapshot, cache).await?;
            self.look_up_month(snapshot).await?;
        }
        self.look_up_checks(snapshot, cache).await
    }

    /// Fetches what is needed to count people's verdicts: access levels, group members, and when
    /// the head moved.
    pub(super) async fn look_up_people(
        &self,
        snapshot: &mut Snapshot,
        cache: &mut ObserveCache,
    ) -> Result<()> {
        if snapshot.pinned.is_none() {
            return Ok(());
        }
        self.look_up_accounts(snapshot, cache).await?;
        self.look_up_pushes(snapshot, cache).await?;
        let wanted = needs::people(&Input::of(snapshot));
        self.look_up_access(wanted.users, snapshot, cache).await?;
        for group in wanted.groups {
            if let Entry::Vacant(slot) = cache.members.entry(group) {
                match self.forge.members(slot.key()).await {
                    Err(fault) if fault.is_transient() => return Err(fault),
                    members => slot.insert(members),
                };
            }
        }
        snapshot.lookups.members.clone_from(&cache.members);
        if wanted.moves {
            snapshot.lookups.moves = Some(match &cache.moves {
                Some(known) => known.clone(),
                None => self.forge.moves(&snapshot.pull).await?,
            });
        }
        Ok(())
    }

    /// Gives the people in the journal their present logins.
    async fn look_up_accounts(
        &self,
        snapshot: &mut Snapshot,
        cache: &mut ObserveCache,
    ) -> Result<()> {
        for recorded in accounts::unnamed(snapshot) {
            if let Some(account) = recorded.account()
                && !cache.accounts.contains(&recorded)
            {
                let present = self.forge.account(account).await?;
                if present.is_none() {
                    cache.access.push((recorded.departed(), Access::Outsider));
                }
                cache.accounts.push(present.unwrap_or_else(|| recorded.departed()));
            }
        }
        accounts::update_logins(snapshot, &cache.accounts);
        Ok(())
    }

    async fn look_up_pushes(
        &self,
        snapshot: &mut Snapshot,
        cache: &mut ObserveCache,
    ) -> Result<()> {
        if !snapshot.lookups.pushes.is_empty() || !needs::pushes(&Input::of(snapshot)) {
            return Ok(());
        }
        let key = (snapshot.subject.clone(), snapshot.pull.head.clone());
        let pushes = match Cached::get(&cache.pushes, &key) {
            Some(known) => known.clone(),
            None => self.forge.pushes(&snapshot.pull).await?,
        };
        snapshot.lookups.pushes.clone_from(&pushes);
        cache.pushes = Some(Cached { key, value: pushes });
        Ok(())
    }

    async fn look_up_access(
        &self,
        logins: Vec<Login>,
        snapshot: &mut Snapshot,
        cache: &mut ObserveCache,
    ) -> Result<()> {
        for login in logins {
            if cache.access.iter().all(|(known, _)| *known != login) {
                let access = self.forge.access(&login).await?;
                cache.access.push((login, access));
            }
        }
        snapshot.lookups.access.clone_from(&cache.access);
        Ok(())
    }

    async fn look_up_code(&self, snapshot: &mut Snapshot, cache: &mut ObserveCache) -> Result<()> {
        let Some(pinned) = snapshot.pinned.clone() else { return Ok(()) };
        let head = pin::all_files(&*self.source, pinned.change.result());
        let merged = snapshot
            .lookups
            .merged
            .as_ref()
            .filter(|_| needs::quotes_the_merge(&Input::of(snapshot)));
        let merged = merged.map(|commit| pin::all_files(&*self.source, commit));
        let mut at_head = QuoteFinder::new(&*head, &pinned.change);
        let mut in_merge = merged.as_deref().map(|files| QuoteFinder::new(files, &pinned.change));
        for cited in needs::citations(&Input::of(snapshot)) {
            if let Entry::Vacant(slot) = cache.code.places.0.entry(cited) {
                let place = at_head.place_or_on_target(in_merge.as_mut(), slot.key()).await?;
                slot.insert(place);
            }
        }
        snapshot.places = cache.code.places.clone();
        for pin in needs::earlier(&Input::of(snapshot)) {
            // A force-push may have removed the commit. In that case, all lines of a changed file
            // count as new.
            match self.source.obtain(&[(pin.head.to_string(), pin.head.clone())]).await {
                Ok(true) => {
                    let leaves_unread = pin::leaves_unread(cache.policy.clone());
                    let change = self.source.change(&pin.base, &pin.head, leaves_unread).await?;
                    snapshot.earlier.insert(pin.identity, Arc::new(change));
                }
                Ok(false) => {}
                Err(fault) => tracing::debug!("an earlier head is gone: {fault}"),
            }
        }
        if let Some(Ancestry { theirs, ours }) = needs::ancestry(&Input::of(snapshot)) {
            let branch = snapshot
                .pull
                .branch
                .as_ref()
                .map(|it| format!("refs/heads/{it}"))
                .unwrap_or_default();
            let has_theirs = self.source.obtain(&[(branch, theirs.clone())]).await?;
            let has_ours = has_theirs && self.source.holds(&theirs, &ours).await?;
            snapshot.lookups.landed = has_ours.then_some(ours);
        }
        Ok(())
    }

    async fn look_up_checks(
        &self,
        snapshot: &mut Snapshot,
        cache: &mut ObserveCache,
    ) -> Result<()> {
        let Some(wanted) = needs::checks(&Input::of(snapshot)) else { return Ok(()) };
        let on_head = match self.forge.checks(&snapshot.pull.slot).await {
            Ok(checks) => checks,
            // A token that may not read checks is an error only when we are about to merge.
            Err(fault) if fault.code == Code::Unauthorized && !wanted.mergeable => {
                tracing::warn!("{}", fault.with_hint());
                return Ok(());
            }
            Err(fault) => return Err(fault),
        };
        let on_earlier_head = self.checks_of(wanted.earlier_head, cache).await?;
        let usual = if wanted.mergeable { self.usual_checks(cache).await? } else { Vec::new() };
        let has_ci = on_head.is_empty()
            && (!usual.is_empty() || !self.checks_of(wanted.target, cache).await?.is_empty());
        snapshot.lookups.checks = Some(OtherChecks { on_head, on_earlier_head, usual, has_ci });
        if wanted.mergeable {
            snapshot.lookups.parent = self.open_pull_from(wanted.parent_branch).await?;
            snapshot.lookups.mergeable = Some(self.forge.mergeable(&snapshot.pull).await?);
        }
        Ok(())
    }

    async fn checks_of(&self, commit: Option<Oid>, cache: &mut ObserveCache) -> Result<Vec<Check>> {
        let Some(commit) = commit else { return Ok(Vec::new()) };
        Ok(match cache.checks.entry(commit.clone()) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(slot) => {
                slot.insert(self.checks_in(&StatusSlot::Commit(commit)).await?).clone()
            }
        })
    }

    /// The checks of the last merged pull requests. Unlike the target's tip, these also show CI that
    /// runs only on pull requests.
    async fn usual_checks(&self, cache: &mut ObserveCache) -> Result<Vec<String>> {
        if cache.usual_checks.is_none() && self.forge.abilities().hosted {
            let mut merged = Vec::new();
            for subject in self.forge.merged_pulls(merge::USUAL_AMONG).await? {
                merged.push(self.checks_in(&self.forge.pull(&subject).await?.slot).await?);
            }
            cache.usual_checks = Some(merge::usual_checks(&merged));
        }
        Ok(cache.usual_checks.clone().unwrap_or_default())
    }

    async fn open_pull_from(&self, branch: Option<Branch>) -> Result<Option<Number>> {
        let Some(branch) = branch else { return Ok(None) };
        let Some(number) = self.forge.pull_from(&branch).await? else { return Ok(None) };
        let pull = self.forge.pull(&Subject::Pull(number)).await?;
        Ok((pull.state == PullState::Open).then_some(number))
    }

    /// A commit or a pipeline that no longer exists has no checks.
    async fn checks_in(&self, slot: &StatusSlot) -> Result<Vec<Check>> {
        match self.forge.checks(slot).await {
            Err(fault) if fault.code == Code::NotFound => Ok(Vec::new()),
            checks => checks,
        }
    }
}
