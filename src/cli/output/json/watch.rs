//! A watch as users see it: no credential, and nothing of how it is stored.

use jiff::Timestamp;
use serde::Serialize;

use crate::domain::ids::{EventKey, Login, Subject, TargetName, WatchId};
use crate::rules::input::WatchState;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Watch {
    watch_id: WatchId,
    provider: &'static str,
    target: TargetName,
    /// Its number, or a local branch's name.
    pull_request: serde_json::Value,
    resource: String,
    status: &'static str,
    events: Vec<&'static str>,
    created_at: Timestamp,
    updated_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    labels: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notify: Vec<Login>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stop_reason: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pending: Vec<EventKey>,
}

impl Watch {
    pub fn new(
        provider: &'static str,
        resource: String,
        subject: &Subject,
        it: &WatchState,
    ) -> Self {
        let watch = it.watch.clone();
        Self {
            watch_id: watch.id,
            provider,
            target: watch.target,
            pull_request: if let Subject::Pull(number) = subject {
                number.0.into()
            } else {
                subject.to_string().into()
            },
            resource,
            status: it.status.name(),
            events: watch.events.iter().map(|kind| kind.name()).collect(),
            created_at: it.created_at,
            updated_at: it.updated_at,
            note: watch.note,
            labels: watch.labels,
            notify: watch.notify,
            stop_reason: it.status.end().map(|why| why.name()),
            pending: it.left.clone(),
        }
    }
}
