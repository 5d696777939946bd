//! Sends a watch's events to its target. A failed delivery is recorded, and does not fail the run.

use std::collections::HashSet;
use std::time::Duration;

use tokio::time::Instant;

use super::services::Engine;
use crate::domain::digest::EffectId;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Subject;
use crate::domain::record::{DeliveryAttempt, Entry, Record};
use crate::domain::watch::Destination;
use crate::notify::Notification;
use crate::render::{self, deliveries};
use crate::rules::input::{Marker, Snapshot, marker};
use crate::rules::work::watch::{Delivery, DeliveryBatch};

/// After this long, the remaining deliveries wait for the next turn of the loop, so that they do
/// not hold up the lease's renewal or the reviews.
const TIME_PER_TURN: Duration = Duration::from_secs(15);

/// Sends the deliveries in order until one fails, and returns a record of each attempt.
pub async fn send_batch(
    engine: &Engine,
    snapshot: &Snapshot,
    batch: &DeliveryBatch,
) -> Vec<Record> {
    let (watch, mut records) = (&batch.watch, Vec::new());
    let (started, mut posted_markers) = (Instant::now(), None);
    for delivery in &batch.deliveries {
        let sent = send(engine, snapshot, batch, delivery, &mut posted_markers).await;
        let error = sent.err().map(|fault| engine.workers.clean(&fault.with_hint()));
        if let Some(error) = &error {
            tracing::warn!("{} did not reach `{}`: {error}", delivery.event.key, watch.target);
        }
        let (has_failed, run) = (error.is_some(), snapshot.run.id.clone());
        let cause = format!("{} {} {run}", delivery.id, delivery.attempt);
        let attempt = DeliveryAttempt {
            id: delivery.id.clone(),
            watch: watch.id.clone(),
            key: delivery.event.key.clone(),
            run,
            error,
        };
        records.push(Record::new(&[&cause], engine.observer.forge.now(), Entry::Delivery(attempt)));
        if has_failed || started.elapsed() > TIME_PER_TURN || engine.stop.is_due() {
            break;
        }
    }
    records
}

/// The markers of our comments on an issue.
async fn markers(
    engine: &Engine,
    snapshot: &Snapshot,
    issue: &Subject,
) -> Result<HashSet<EffectId>> {
    let comments = engine.observer.forge.conversation(issue).await?.comments;
    let ours = comments.iter().filter(|it| it.author == snapshot.repository.me);
    Ok(ours.filter_map(|it| Some(marker::read(&it.body)?.effect)).collect())
}

/// `posted_markers` caches the markers on the target issue for the rest of the batch.
async fn send(
    engine: &Engine,
    snapshot: &Snapshot,
    batch: &DeliveryBatch,
    delivery: &Delivery,
    posted_markers: &mut Option<HashSet<EffectId>>,
) -> Result<()> {
    let watch = &batch.watch;
    snapshot.policy.clone()?;
    if !batch.is_allowed {
        let message =
            format!("the policy no longer has `{}` as it was when the watch started", watch.target);
        return Err(Fault::new(
            Code::InvalidPolicy,
            message,
            "restore it, or start the watch anew",
        ));
    }
    if let Destination::Issue { number } = watch.destination {
        let issue = Subject::Issue(number);
        let marker = Marker { effect: delivery.id.clone().into(), seen: None };
        let posted = match posted_markers {
            Some(posted) => posted,
            None => posted_markers.insert(markers(engine, snapshot, &issue).await?),
        };
        if !posted.contains(&marker.effect) {
            let body = marker::attach(&deliveries::comment(snapshot, watch, delivery), &marker);
            engine.writer()?.comments.post(&issue, &body).await?;
        }
        return Ok(());
    }
    let notification = Notification {
        id: &delivery.id,
        subject: render::full_name(&snapshot.abilities, &snapshot.repository, &snapshot.subject),
        url: snapshot.pull.url.as_deref(),
        watch,
        event: &delivery.event,
        at: delivery.recorded_at,
        pending: &delivery.pending,
        text: deliveries::slack(snapshot, watch, delivery),
    };
    engine.notifier.send(&watch.destination, &notification).await
}
