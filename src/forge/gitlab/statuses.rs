//! Reads and sets the status, which on GitLab is an external job of one pipeline.

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde_json::json;

use super::api::{creating, lacks_scope, repeatable};
use super::{GitLab, User};
use crate::domain::facts::{PostedStatus, Slot, State, Status};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Context, Oid};
use crate::domain::text;
use crate::forge::Statuses;
use crate::forge::spelling::is_ours;
use crate::http::Reply;

/// The most characters in a description or a URL.
const FIELD_CHARS: usize = 255;
const ACTION: &str = "set the status";

#[derive(Deserialize)]
struct Job {
    id: u64,
    pipeline_id: u64,
    name: Context,
    status: String,
    description: Option<String>,
    target_url: Option<String>,
    author: Option<User>,
}

#[derive(Clone, Copy)]
struct Target<'a> {
    pipeline: u64,
    commit: &'a Oid,
    git_ref: &'a str,
}

impl GitLab {
    pub(super) async fn posted(&self, slot: &Slot) -> Result<Vec<PostedStatus>> {
        let Slot::Pipeline { id, commit, .. } = slot else { return Ok(Vec::new()) };
        let action = format!("read the statuses of pipeline {id}");
        // Without the stage, the list also holds the pipeline's CI jobs.
        let path = format!("repository/commits/{commit}/statuses?pipeline_id={id}&stage=external");
        let mut jobs: Vec<Job> = self.api.list(repeatable(&action), &self.path(&path)).await?;
        jobs.retain(|job| job.pipeline_id == *id && is_ours(job.name.as_ref()));
        jobs.sort_by_key(|job| job.id);
        let newest: BTreeMap<_, _> = jobs.into_iter().map(|job| (job.name.clone(), job)).collect();
        let posted = |job: Job| {
            let state = match job.status.as_str() {
                "success" => State::Approved,
                "pending" | "running" => State::Pending,
                "failed" => State::Changes,
                _ => State::Unknown,
            };
            let description = job.description.unwrap_or_default();
            PostedStatus {
                status: Status { context: job.name, state, description, url: job.target_url },
                creator: job.author.map(|user| user.username),
            }
        };
        Ok(newest.into_values().map(posted).collect())
    }

    /// Sends one state, again while another write holds the commit's lock.
    async fn send_state(&self, target: Target<'_>, status: &Status, state: &str) -> Result<Reply> {
        let mut body = json!({
            "state": state,
            "name": status.context,
            "pipeline_id": target.pipeline,
            "ref": target.git_ref,
            "description": text::clip(&status.description, FIELD_CHARS),
        });
        if let Some(url) = status.url.as_deref().filter(|url| url.len() <= FIELD_CHARS) {
            body["target_url"] = url.into();
        }
        let path = self.path(&format!("statuses/{}", target.commit));
        // A late second copy of a success could cover a newer status from another run.
        let purpose = if state == "success" { creating(ACTION) } else { repeatable(ACTION) };
        let mut pauses = [100, 400, 1000, 2000, 4000].into_iter();
        loop {
            let reply = self.api.exchange(purpose, Method::POST, &path, Some(&body)).await?;
            match pauses.next().filter(|_| reply.status == StatusCode::CONFLICT) {
                Some(pause) => tokio::time::sleep(Duration::from_millis(pause)).await,
                None => return Ok(reply),
            }
        }
    }

    fn accepted(&self, target: Target<'_>, status: &Status, reply: &Reply) -> Result<Job> {
        self.api.parse(repeatable(ACTION), reply).map_err(|mut fault| {
            if reply.status == StatusCode::FORBIDDEN && !lacks_scope(reply) {
                fault.hint = format!(
                    "{}; if the source branch is protected, also allow that user to merge or push \
                     to it, as GitLab asks that of anyone who adds to its pipelines",
                    fault.hint
                );
            } else if says(reply, "has already been taken") {
                fault.hint =
                    format!("rename the CI job `{}`: the status needs that name", status.context);
            } else if matches!(reply.status, StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND) {
                fault.hint = format!("run a new pipeline in place of pipeline {}", target.pipeline);
            }
            fault
        })
    }
}

/// Whether a request was refused as bad, in these words.
fn says(reply: &Reply, words: &str) -> bool {
    reply.status == StatusCode::BAD_REQUEST && String::from_utf8_lossy(&reply.body).contains(words)
}

#[async_trait]
impl Statuses for GitLab {
    async fn set(&self, slot: &Slot, status: &Status) -> Result<()> {
        let Slot::Pipeline { id, commit, git_ref } = slot else {
            return Err(Fault::new(
                Code::InvalidInput,
                "cannot set the status: the head has no pipeline in this project",
                "choose \"Run pipeline\" on the merge request's Pipelines tab",
            ));
        };
        let target = Target { pipeline: *id, commit, git_ref };
        let state = match status.state {
            State::Approved => "success",
            State::Pending => "pending",
            State::Changes | State::Unknown => "failed",
        };
        let mut reply = self.send_state(target, status, state).await?;
        if says(&reply, "Cannot transition status") {
            // We have a pending job there already. If it shows, all is well. If someone else's
            // status hides it, it must end before GitLab makes a new one.
            let shows = |posted: &PostedStatus| {
                posted.status.context == status.context
                    && posted.status.state == status.state
                    && posted.creator.as_ref() == Some(&self.repository.me)
            };
            if self.posted(slot).await?.iter().any(shows) {
                return Ok(());
            }
            self.accepted(target, status, &self.send_state(target, status, "failed").await?)?;
            reply = self.send_state(target, status, state).await?;
        }
        let landed = self.accepted(target, status, &reply)?.pipeline_id;
        if landed == *id {
            return Ok(());
        }
        // Older servers make a pipeline when the named one is gone. It must not count as passed.
        let stray = Target { pipeline: landed, ..target };
        self.accepted(stray, status, &self.send_state(stray, status, "failed").await?)?;
        Err(Fault::new(
            Code::Conflict,
            format!("GitLab put the status on pipeline {landed}, not on pipeline {id}"),
            "choose \"Run pipeline\" on the merge request's Pipelines tab",
        ))
    }
}
