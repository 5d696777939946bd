//! Reads and sets the status, which on GitLab is an external job of one pipeline.

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde_json::json;

use super::api::{creating, lacks_scope, repeatable};
use super::connect::GitLab;
use super::wire::User;
use crate::domain::facts::{PostedStatus, State, Status, StatusSlot};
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
struct PipelineRef<'a> {
    pipeline: u64,
    commit: &'a Oid,
    git_ref: &'a str,
}

impl GitLab {
    pub(super) async fn posted(&self, slot: &StatusSlot) -> Result<Vec<PostedStatus>> {
        let StatusSlot::Pipeline { id, commit, .. } = slot else { return Ok(Vec::new()) };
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

    /// Posts one state. Tries again while GitLab answers 409 because another write holds its lock.
    async fn send_state(
        &self,
        pipeline_ref: PipelineRef<'_>,
        status: &Status,
        state: &str,
    ) -> Result<Reply> {
        let mut body = json!({
            "state": state,
            "name": status.context,
            "pipeline_id": pipeline_ref.pipeline,
            "ref": pipeline_ref.git_ref,
            "description": text::clip(&status.description, FIELD_CHARS),
        });
        if let Some(url) = status.url.as_deref().filter(|url| url.len() <= FIELD_CHARS) {
            body["target_url"] = url.into();
        }
        let path = self.path(&format!("statuses/{}", pipeline_ref.commit));
        // A success is never repeated: a delayed copy could overwrite a newer status from another
        // run.
        let purpose = if state == "success" { creating(ACTION) } else { repeatable(ACTION) };
        let mut pauses = [100, 400, 1000, 2000, 4000].into_iter();
        loop {
            let reply = self.api.exchange(purpose, Method::POST, &path, Some(&body)).await?;
            match pauses.next() {
                Some(pause) if reply.status == StatusCode::CONFLICT => {
                    tokio::time::sleep(Duration::from_millis(pause)).await
                }
                _ => return Ok(reply),
            }
        }
    }

    fn parse_job(
        &self,
        pipeline_ref: PipelineRef<'_>,
        status: &Status,
        reply: &Reply,
    ) -> Result<Job> {
        self.api.parse(repeatable(ACTION), reply).map_err(|mut fault| {
            if reply.status == StatusCode::FORBIDDEN && !lacks_scope(reply) {
                fault.hint = format!(
                    "{}; if the source branch is protected, also allow that user to merge or push \
                     to it, as GitLab asks that of anyone who adds to its pipelines",
                    fault.hint
                );
            } else if is_bad_request(reply, "has already been taken") {
                fault.hint =
                    format!("rename the CI job `{}`: the status needs that name", status.context);
            } else if matches!(reply.status, StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND) {
                fault.hint =
                    format!("run a new pipeline in place of pipeline {}", pipeline_ref.pipeline);
            }
            fault
        })
    }
}

/// Whether the reply is a 400 that holds these words.
fn is_bad_request(reply: &Reply, words: &str) -> bool {
    reply.status == StatusCode::BAD_REQUEST && String::from_utf8_lossy(&reply.body).contains(words)
}

#[async_trait]
impl Statuses for GitLab {
    async fn set(&self, slot: &StatusSlot, status: &Status) -> Result<()> {
        let StatusSlot::Pipeline { id, commit, git_ref } = slot else {
            return Err(Fault::new(
                Code::InvalidInput,
                "cannot set the status: the head has no pipeline in this project",
                "choose \"Run pipeline\" on the merge request's Pipelines tab",
            ));
        };
        let pipeline_ref = PipelineRef { pipeline: *id, commit, git_ref };
        let state = match status.state {
            State::Approved => "success",
            State::Pending => "pending",
            State::Changes | State::Unknown => "failed",
        };
        let mut reply = self.send_state(pipeline_ref, status, state).await?;
        if is_bad_request(&reply, "Cannot transition status") {
            // We already have a pending job in this pipeline. If it is the newest of its name,
            // nothing more is needed. If someone else's status hides it, it must end before GitLab
            // makes a new one.
            let is_this_status = |posted: &PostedStatus| {
                posted.status.context == status.context
                    && posted.status.state == status.state
                    && posted.creator.as_ref() == Some(&self.repository.me)
            };
            if self.posted(slot).await?.iter().any(is_this_status) {
                return Ok(());
            }
            self.parse_job(
                pipeline_ref,
                status,
                &self.send_state(pipeline_ref, status, "failed").await?,
            )?;
            reply = self.send_state(pipeline_ref, status, state).await?;
        }
        let landed = self.parse_job(pipeline_ref, status, &reply)?.pipeline_id;
        if landed == *id {
            return Ok(());
        }
        // Older servers make a pipeline when the named one is gone. It must not count as passed.
        let stray = PipelineRef { pipeline: landed, ..pipeline_ref };
        self.parse_job(stray, status, &self.send_state(stray, status, "failed").await?)?;
        Err(Fault::new(
            Code::Conflict,
            format!("GitLab put the status on pipeline {landed}, not on pipeline {id}"),
            "choose \"Run pipeline\" on the merge request's Pipelines tab",
        ))
    }
}
