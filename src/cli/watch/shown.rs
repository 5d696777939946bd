//! A watch as users see it: no credential, and nothing of how it is stored.

use jiff::Timestamp;
use serde::Serialize;

use crate::cli::connect::Site;
use crate::domain::ids::{EventKey, Login, Subject, TargetName, WatchId};
use crate::render;
use crate::rules::watch::{WatchStatus, Watching};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Shown {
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

pub fn status_name(status: WatchStatus) -> &'static str {
    match status {
        WatchStatus::Active => "active",
        WatchStatus::Paused => "paused",
        WatchStatus::Stopped(_) => "stopped",
    }
}

impl Shown {
    pub fn new(site: &Site, subject: &Subject, it: &Watching) -> Self {
        let watch = it.watch.clone();
        Self {
            watch_id: watch.id,
            provider: site.forge.abilities().kind.name(),
            target: watch.target,
            pull_request: if let Subject::Pull(number) = subject {
                number.0.into()
            } else {
                subject.to_string().into()
            },
            resource: site.name(subject),
            status: status_name(it.status),
            events: watch.events.iter().map(|kind| kind.name()).collect(),
            created_at: it.created_at,
            updated_at: it.updated_at,
            note: watch.note,
            labels: watch.labels,
            notify: watch.notify,
            stop_reason: if let WatchStatus::Stopped(why) = it.status {
                Some(why.name())
            } else {
                None
            },
            pending: it.left.clone(),
        }
    }

    pub fn line(&self) -> String {
        let why = self.stop_reason.map(|why| format!(" ({why})")).unwrap_or_default();
        let left = if self.pending.is_empty() {
            String::new()
        } else {
            format!("  pending: {}", render::list(&self.pending))
        };
        format!(
            "{}  {} -> {}  {}{why}  {}{left}\n",
            self.watch_id,
            self.resource,
            self.target,
            self.status,
            self.events.join(",")
        )
    }
}
