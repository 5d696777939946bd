//! Reads the jobs, bridges and external statuses of a pipeline or a commit.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::api::repeatable;
use super::connect::GitLab;
use crate::domain::facts::StatusSlot;
use crate::domain::fault::Result;
use crate::domain::merge::{Check, CheckKind, CheckState};
use crate::forge::spelling::is_ours;

#[derive(Deserialize)]
struct Job {
    id: u64,
    name: String,
    status: String,
    allow_failure: Option<bool>,
    web_url: Option<String>,
    target_url: Option<String>,
}

impl Job {
    fn check(self, kind: CheckKind) -> Check {
        let state = match self.status.as_str() {
            "success" | "skipped" => CheckState::Passed,
            "failed" | "canceled" | "manual" if self.allow_failure == Some(true) => {
                CheckState::Passed
            }
            "failed" | "canceled" => CheckState::Failed,
            _ => CheckState::Pending,
        };
        Check {
            id: self.id.to_string(),
            name: self.name,
            kind,
            state,
            url: self.web_url.or(self.target_url),
        }
    }
}

impl GitLab {
    pub(super) async fn read_checks(&self, slot: &StatusSlot) -> Result<Vec<Check>> {
        let lists = match slot {
            StatusSlot::Pipeline { id, commit, .. } => vec![
                (CheckKind::Run, format!("pipelines/{id}/jobs")),
                (CheckKind::Run, format!("pipelines/{id}/bridges")),
                (
                    CheckKind::Status,
                    format!("repository/commits/{commit}/statuses?pipeline_id={id}&stage=external"),
                ),
            ],
            // The first list also holds the external statuses, unmarked. The second tells which
            // they are.
            StatusSlot::Commit(commit) => vec![
                (CheckKind::Run, format!("repository/commits/{commit}/statuses")),
                (CheckKind::Status, format!("repository/commits/{commit}/statuses?stage=external")),
            ],
            StatusSlot::NoPipeline | StatusSlot::ForkPipeline => Vec::new(),
        };
        let mut jobs = Vec::new();
        for (kind, path) in lists {
            let found: Vec<Job> =
                self.api.list(repeatable("read the jobs and statuses"), &self.path(&path)).await?;
            jobs.extend(found.into_iter().filter(|job| !is_ours(&job.name)).map(|job| (job, kind)));
        }
        jobs.sort_by_key(|(job, _)| job.id);
        let newest: BTreeMap<_, _> =
            jobs.into_iter().map(|(job, kind)| (job.name.clone(), job.check(kind))).collect();
        Ok(newest.into_values().collect())
    }
}
