//! What each watch has yet to send, and when it may try.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use super::events;
use crate::domain::digest::DeliveryId;
use crate::domain::ids::EventKey;
use crate::domain::record::{DeliveryAttempt, Event, Watch};
use crate::domain::watch::Destination;
use crate::rules::input::{Input, JournalView, Row, WatchState, WatchStatus};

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
    pub deliveries: Vec<Delivery>,
    /// Whether the policy still names the variables or the issue that the watch has stored.
    pub is_allowed: bool,
}

#[derive(Clone, Debug)]
pub struct Delivery {
    pub id: DeliveryId,
    /// From 1.
    pub attempt: usize,
    pub event: Event,
    pub recorded_at: Timestamp,
    /// With a merge or a close: the inbox's events that were never resolved.
    pub pending: Vec<EventKey>,
}

/// Each delivery that has not arrived, with the time of its last attempt.
fn queue(journal: &JournalView<'_>, it: &WatchState) -> Vec<(Delivery, Option<Timestamp>)> {
    if it.watch.destination == Destination::Inbox {
        return Vec::new();
    }
    let mut attempts: HashMap<&DeliveryId, Vec<Row<'_, DeliveryAttempt>>> = HashMap::new();
    for attempt in journal.deliveries() {
        attempts.entry(&attempt.it.id).or_default().push(attempt);
    }
    let is_its = |event: &Row<'_, Event>| {
        it.lines.contains(&event.line)
            && it.watch.events.contains(&event.kind)
            && event.happened.is_none_or(|at| at.as_second() >= it.created_at.as_second())
    };
    let delivery = |event: Row<'_, Event>| {
        let id = DeliveryId::of([it.watch.id.as_ref(), event.record.id.as_ref()]);
        let made = attempts.get(&id).map_or(&[][..], Vec::as_slice);
        let (event, recorded_at) = (event.it.clone(), event.record.at);
        let delivery =
            Delivery { id, attempt: made.len() + 1, event, recorded_at, pending: Vec::new() };
        made.iter()
            .all(|it| it.error.is_some())
            .then(|| (delivery, made.last().map(|it| it.record.at)))
    };
    journal.events().filter(is_its).filter_map(delivery).collect()
}

pub(super) fn unsent(journal: &JournalView<'_>, it: &WatchState) -> Vec<EventKey> {
    let events = queue(journal, it).into_iter().map(|(delivery, _)| delivery.event);
    events.filter(|event| !events::is_end(event)).map(|event| event.key).collect()
}

/// Each watch that has something to send, with when it may.
fn owed(input: &Input<'_>) -> Vec<(Watch, Vec<Delivery>, Option<Timestamp>)> {
    let journal = &input.journal;

    let owed =
        journal.watches.iter().filter(|it| it.status != WatchStatus::Paused).filter_map(|it| {
            let queue = queue(journal, it);
            let (first, last_try) =
                queue.first().filter(|(first, _)| it.is_live() || first.attempt <= ATTEMPTS)?;
            let pause = PAUSES[first.attempt.saturating_sub(2).min(PAUSES.len() - 1)];
            let at = last_try.and_then(|at| at.checked_add(SignedDuration::from_mins(pause)).ok());
            Some((it.watch.clone(), queue.into_iter().map(|(delivery, _)| delivery).collect(), at))
        });
    owed.collect()
}

pub fn next_at(input: &Input<'_>) -> Option<Timestamp> {
    owed(input).into_iter().map(|(_, _, at)| at.unwrap_or(input.now)).min()
}

pub fn due(input: &Input<'_>) -> Vec<DeliveryBatch> {
    let inbox = input.journal.last_inbox();
    // A target that has failed is left alone for the rest of the run.
    let has_failed = |watch: &Watch| {
        input
            .journal
            .deliveries()
            .any(|it| it.watch == watch.id && it.run == input.run.id && it.error.is_some())
    };
    let due = owed(input)
        .into_iter()
        .filter(|(watch, _, at)| at.is_none_or(|at| at <= input.now) && !has_failed(watch));
    let consign = |(watch, mut deliveries, _): (Watch, Vec<Delivery>, _)| {
        deliveries.truncate(BATCH);
        for delivery in deliveries.iter_mut().filter(|delivery| events::is_end(&delivery.event)) {
            delivery.pending = inbox.as_ref().map(|it| it.left.clone()).unwrap_or_default();
        }
        let mut named = input.valid_policy().into_iter().flat_map(|it| it.targets.values());
        let is_allowed = named.any(|it| *it == watch.destination);
        DeliveryBatch { watch, deliveries, is_allowed }
    };
    due.map(consign).collect()
}
