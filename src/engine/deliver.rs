//! Sends a watch's events to its target. A failure is a record, and never the run's.

use super::Engine;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Subject;
use crate::domain::record::{Delivery, Entry, Record};
use crate::domain::watch::Destination;
use crate::notify::Notice;
use crate::render::{self, notices};
use crate::rules::Snapshot;
use crate::rules::marker::{self, Marker};
use crate::rules::watch::{Consignment, Parcel};

pub async fn all(engine: &Engine, snapshot: &Snapshot, consignment: &Consignment) -> Vec<Record> {
    let (watch, mut records) = (&consignment.watch, Vec::new());
    for parcel in &consignment.parcels {
        let sent = send(engine, snapshot, consignment, parcel).await;
        let error = sent
            .err()
            .map(|fault| engine.workers.clean(&format!("{}; {}", fault.message, fault.hint)));
        if let Some(error) = &error {
            tracing::warn!("{} did not reach `{}`: {error}", parcel.event.key, watch.target);
        }
        let (has_failed, run) = (error.is_some(), snapshot.run.id.clone());
        let cause = format!("{} {} {run}", parcel.id, parcel.attempt);
        let delivery = Delivery {
            id: parcel.id.clone(),
            watch: watch.id.clone(),
            key: parcel.event.key.clone(),
            run,
            error,
        };
        records.push(Record::new(
            &[&cause],
            engine.observer.forge.now(),
            Entry::Delivery(delivery),
        ));
        if has_failed {
            break;
        }
    }
    records
}

async fn send(
    engine: &Engine,
    snapshot: &Snapshot,
    consignment: &Consignment,
    parcel: &Parcel,
) -> Result<()> {
    let watch = &consignment.watch;
    if !consignment.is_allowed {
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
        let marker = Marker { effect: parcel.id.clone(), seen: None };
        let comments = engine.observer.forge.conversation(&issue).await?.comments;
        if comments.iter().all(|it| marker::read(&it.body).as_ref() != Some(&marker)) {
            let body = marker::attach(&notices::comment(snapshot, watch, parcel), &marker);
            engine.writer()?.comments.post(&issue, &body).await?;
        }
        return Ok(());
    }
    let notice = Notice {
        id: &parcel.id,
        subject: render::full_name(&snapshot.abilities, &snapshot.repository, &snapshot.subject),
        url: snapshot.pull.url.as_deref(),
        watch,
        event: &parcel.event,
        at: parcel.recorded_at,
        pending: &parcel.pending,
        text: notices::slack(snapshot, watch, parcel),
    };
    engine.courier.send(&watch.destination, &notice).await
}
