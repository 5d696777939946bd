//! Works out which events each watch still has to deliver, and when it may next try.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use super::events;
use crate::domain::digest::DeliveryId;
use crate::domain::ids::EventKey;
use crate::domain::record::{DeliveryAttempt, Event, Watch};
use crate::domain::watch::Destination;
use crate::rules::input::{Input, JournalView, Row, WatchState, WatchStatus};

/// The minutes to wait after the first failed attempt, the second, and so on. The last value
/// applies to all later ones.
const RETRY_MINUTES: [i64; 6] = [0, 1, 5, 30, 120, 360];
/// A stopped watch gives up after this many attempts, which take about a month, so that its journal
/// can be archived.
const MAX_ATTEMPTS: usize = 120;
/// The most deliveries that one watch makes before the journal is written again.
const MAX_BATCH: usize = 200;

/// What one watch sends now, in order. The first failure holds back the rest.
#[derive(Clone, Debug)]
pub struct DeliveryBatch {
    pub watch: Watch,
    pub deliveries: Vec<Delivery>,
    /// Whether the policy still has the destination that the watch stored when it started.
    pub is_allowed: bool,
}

#[derive(Clone, Debug)]
pub struct Delivery {
    pub id: DeliveryId,
    /// The number of this attempt, from 1.
    pub attempt: usize,
    pub event: Event,
    pub recorded_at: Timestamp,
    /// For a merge or a close event, the keys of the inbox's events that were never resolved.
    pub pending: Vec<EventKey>,
}

/// A delivery that has not succeeded yet.
struct Undelivered {
    delivery: Delivery,
    last_attempt_at: Option<Timestamp>,
}

/// What one watch still has to deliver.
struct Backlog {
    watch: Watch,
    deliveries: Vec<Delivery>,
    /// When the pause after a failure ends. `None` if nothing has failed.
    retry_at: Option<Timestamp>,
}

/// A watch's undelivered events, oldest first.
fn queue(journal: &JournalView<'_>, it: &WatchState) -> Vec<Undelivered> {
    if it.watch.destination == Destination::Inbox {
        return Vec::new();
    }
    let mut attempts: HashMap<&DeliveryId, Vec<Row<'_, DeliveryAttempt>>> = HashMap::new();
    for attempt in journal.deliveries() {
        attempts.entry(&attempt.it.id).or_default().push(attempt);
    }
    // What the policy asks for on a new pull request must not depend on how soon the first run comes.
    let hears_all = it.watch.is_by_policy
        && journal.gates().next().is_none_or(|gate| gate.line > it.lines.start);
    let is_for_this_watch = |event: &Row<'_, Event>| {
        it.lines.contains(&event.line)
            && it.watch.events.contains(&event.kind)
            && (hears_all
                || event.happened.is_none_or(|at| at.as_second() >= it.created_at.as_second()))
    };
    let delivery = |event: Row<'_, Event>| {
        let id = DeliveryId::of([it.watch.id.as_ref(), event.record.id.as_ref()]);
        let earlier_attempts = attempts.get(&id).map_or(&[][..], Vec::as_slice);
        let (event, recorded_at) = (event.it.clone(), event.record.at);
        let delivery = Delivery {
            id,
            attempt: earlier_attempts.len() + 1,
            event,
            recorded_at,
            pending: Vec::new(),
        };
        earlier_attempts.iter().all(|it| it.error.is_some()).then(|| Undelivered {
            delivery,
            last_attempt_at: earlier_attempts.last().map(|it| it.record.at),
        })
    };
    journal.events().filter(is_for_this_watch).filter_map(delivery).collect()
}

pub(super) fn unsent(journal: &JournalView<'_>, it: &WatchState) -> Vec<EventKey> {
    let events = queue(journal, it).into_iter().map(|it| it.delivery.event);
    events.filter(|event| !events::is_end(event)).map(|event| event.key).collect()
}

/// The backlog of each watch that is not paused and has something to deliver.
fn backlogs(input: &Input<'_>) -> Vec<Backlog> {
    let journal = &input.journal;

    let backlogs =
        journal.watches.iter().filter(|it| it.status != WatchStatus::Paused).filter_map(|it| {
            let queue = queue(journal, it);
            let Undelivered { delivery: first, last_attempt_at } = queue
                .first()
                .filter(|first| it.is_live() || first.delivery.attempt <= MAX_ATTEMPTS)?;
            let pause = RETRY_MINUTES[first.attempt.saturating_sub(2).min(RETRY_MINUTES.len() - 1)];
            let retry_at = last_attempt_at
                .and_then(|at| at.checked_add(SignedDuration::from_mins(pause)).ok());
            let deliveries = queue.into_iter().map(|it| it.delivery).collect();
            Some(Backlog { watch: it.watch.clone(), deliveries, retry_at })
        });
    backlogs.collect()
}

pub fn next_at(input: &Input<'_>) -> Option<Timestamp> {
    backlogs(input).into_iter().map(|it| it.retry_at.unwrap_or(input.now)).min()
}

pub fn due(input: &Input<'_>) -> Vec<DeliveryBatch> {
    let inbox = input.journal.last_inbox();
    // After a target has failed, this run does not try it again.
    let has_failed = |watch: &Watch| {
        input
            .journal
            .deliveries()
            .any(|it| it.watch == watch.id && it.run == input.run.id && it.error.is_some())
    };
    let due = backlogs(input)
        .into_iter()
        .filter(|it| it.retry_at.is_none_or(|at| at <= input.now) && !has_failed(&it.watch));
    let batch = |Backlog { watch, mut deliveries, .. }| {
        deliveries.truncate(MAX_BATCH);
        for delivery in deliveries.iter_mut().filter(|delivery| events::is_end(&delivery.event)) {
            delivery.pending = inbox.as_ref().map(|it| it.left.clone()).unwrap_or_default();
        }
        let mut named = input.valid_policy().into_iter().flat_map(|it| it.targets.values());
        let is_allowed = named.any(|it| *it == watch.destination);
        DeliveryBatch { watch, deliveries, is_allowed }
    };
    due.map(batch).collect()
}
