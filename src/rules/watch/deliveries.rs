//! What each watch has yet to send, and when it may try.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use super::events::is_end;
use super::{WatchState, WatchStatus};
use crate::domain::ids::{Digest, EventKey};
use crate::domain::record::{Delivery, Event, Watch};
use crate::domain::watch::Destination;
use crate::rules::ledger::{Ledger, Row};
use crate::rules::snapshot::Snapshot;
use crate::rules::step::Effect;

/// The minutes to wait after each failed attempt. The last holds for all that follow.
const PAUSES: [i64; 6] = [0, 1, 5, 30, 120, 360];
/// After about a month of failures, a stopped watch gives up, so that its journal can be archived.
const ATTEMPTS: usize = 120;
/// For each watch, between two writes of the journal.
const BATCH: usize = 200;

/// What one watch sends now, in order. The first failure holds back the rest.
#[derive(Clone, Debug)]
pub struct DeliveryBatch {
    pub watch: Watch,
    pub parcels: Vec<Parcel>,
    /// Whether the policy still names the variables or the issue that the watch has stored.
    pub is_allowed: bool,
}

#[derive(Clone, Debug)]
pub struct Parcel {
    pub id: Digest,
    /// From 1.
    pub attempt: usize,
    pub event: Event,
    pub recorded_at: Timestamp,
    /// With a merge or a close: the inbox's events that were never resolved.
    pub pending: Vec<EventKey>,
}

/// Each parcel that has not arrived, with the time of its last attempt.
fn queue(ledger: Ledger<'_>, it: &WatchState) -> Vec<(Parcel, Option<Timestamp>)> {
    if it.watch.destination == Destination::Inbox {
        return Vec::new();
    }
    let mut attempts: HashMap<&Digest, Vec<Row<'_, Delivery>>> = HashMap::new();
    for attempt in ledger.deliveries() {
        attempts.entry(&attempt.it.id).or_default().push(attempt);
    }
    let is_its = |event: &Row<'_, Event>| {
        it.lines.contains(&event.line)
            && it.watch.events.contains(&event.kind)
            && event.happened.is_none_or(|at| at.as_second() >= it.created_at.as_second())
    };
    let parcel = |event: Row<'_, Event>| {
        let id = Digest::of([it.watch.id.as_ref(), event.record.id.as_ref()]);
        let made = attempts.get(&id).map_or(&[][..], Vec::as_slice);
        let (event, recorded_at) = (event.it.clone(), event.record.at);
        let parcel =
            Parcel { id, attempt: made.len() + 1, event, recorded_at, pending: Vec::new() };
        made.iter()
            .all(|it| it.error.is_some())
            .then(|| (parcel, made.last().map(|it| it.record.at)))
    };
    ledger.events().filter(is_its).filter_map(parcel).collect()
}

pub(super) fn unsent(ledger: Ledger<'_>, it: &WatchState) -> Vec<EventKey> {
    let events = queue(ledger, it).into_iter().map(|(parcel, _)| parcel.event);
    events.filter(|event| !is_end(event)).map(|event| event.key).collect()
}

/// Each watch that has something to send, with when it may.
fn owed(snapshot: &Snapshot) -> Vec<(Watch, Vec<Parcel>, Option<Timestamp>)> {
    let ledger = snapshot.ledger();
    let watches = super::all(&snapshot.journal);
    let owed = watches.iter().filter(|it| it.status != WatchStatus::Paused).filter_map(|it| {
        let queue = queue(ledger, it);
        let (first, last_try) =
            queue.first().filter(|(first, _)| it.is_live() || first.attempt <= ATTEMPTS)?;
        let pause = PAUSES[first.attempt.saturating_sub(2).min(PAUSES.len() - 1)];
        let at = last_try.and_then(|at| at.checked_add(SignedDuration::from_mins(pause)).ok());
        Some((it.watch.clone(), queue.into_iter().map(|(parcel, _)| parcel).collect(), at))
    });
    owed.collect()
}

pub fn next_at(snapshot: &Snapshot) -> Option<Timestamp> {
    owed(snapshot).into_iter().map(|(_, _, at)| at.unwrap_or(snapshot.now)).min()
}

pub fn due(snapshot: &Snapshot) -> Vec<Effect> {
    let inbox = super::all(&snapshot.journal).into_iter().rfind(WatchState::is_inbox);
    // A target that has failed is left alone for the rest of the run.
    let has_failed = |watch: &Watch| {
        snapshot
            .ledger()
            .deliveries()
            .any(|it| it.watch == watch.id && it.run == snapshot.run.id && it.error.is_some())
    };
    let due = owed(snapshot)
        .into_iter()
        .filter(|(watch, _, at)| at.is_none_or(|at| at <= snapshot.now) && !has_failed(watch));
    let consign = |(watch, mut parcels, _): (Watch, Vec<Parcel>, _)| {
        parcels.truncate(BATCH);
        for parcel in parcels.iter_mut().filter(|parcel| is_end(&parcel.event)) {
            parcel.pending = inbox.as_ref().map(|it| it.left.clone()).unwrap_or_default();
        }
        let mut named = snapshot.valid_policy().into_iter().flat_map(|it| it.targets.values());
        let is_allowed = named.any(|it| *it == watch.destination);
        Effect::Deliver(DeliveryBatch { watch, parcels, is_allowed })
    };
    due.map(consign).collect()
}
