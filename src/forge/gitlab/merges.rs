//! Tells whether GitLab would merge a merge request, and asks it to.

use async_trait::async_trait;
use reqwest::Method as HttpMethod;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::api::{creating, repeatable};
use super::connect::GitLab;
use super::topic::iid;
use crate::domain::facts::Pull;
use crate::domain::fault::Result;
use crate::domain::ids::{Number, Oid};
use crate::domain::merge::{MergeResult, Mergeable, Method};
use crate::forge::{Merges, rest, spelling};

#[derive(Deserialize)]
struct Readiness {
    sha: Option<Oid>,
    state: String,
    detailed_merge_status: String,
    /// Any kind of automatic merge, a train included.
    merge_when_pipeline_succeeds: bool,
    user: Option<Rights>,
}

#[derive(Deserialize)]
struct Rights {
    can_merge: bool,
}

impl GitLab {
    async fn readiness(&self, iid: Number) -> Result<Readiness> {
        let action = format!("read whether merge request !{iid} can merge");
        self.api.get(repeatable(&action), &self.path(&format!("merge_requests/{iid}"))).await
    }

    pub(super) async fn read_mergeable(&self, pull: &Pull) -> Result<Mergeable> {
        let readiness = self.readiness(iid(&pull.subject)?).await?;
        let no = |reason: &str| Mergeable::No(reason.into());
        Ok(match readiness.detailed_merge_status.as_str() {
            _ if readiness.state == "locked" => Mergeable::Queued,
            _ if readiness.state != "opened" => no(spelling::NOT_OPEN),
            _ if readiness.sha.as_ref() != Some(&pull.head) => Mergeable::Unknown,
            "conflict" | "broken_status" => Mergeable::Conflict,
            _ if readiness.merge_when_pipeline_succeeds => Mergeable::Queued,
            "checking" | "unchecked" | "preparing" | "approvals_syncing" => Mergeable::Unknown,
            "mergeable" if readiness.user.is_some_and(|user| !user.can_merge) => {
                Mergeable::No(spelling::may_not_merge(&self.repository.me, &pull.target))
            }
            "mergeable" => Mergeable::Yes,
            "draft_status" => no(spelling::DRAFT),
            "ci_must_pass" | "ci_still_running" => no("its pipeline has not passed"),
            "not_approved" => no(spelling::UNAPPROVED),
            "discussions_not_resolved" => no("a thread is not resolved"),
            "need_rebase" => no(spelling::BEHIND),
            other => Mergeable::No(format!("GitLab reports `{other}`")),
        })
    }
}

#[async_trait]
impl Merges for GitLab {
    /// The project's settings decide between a merge commit and a rebase. A request can only choose
    /// to squash.
    async fn merge(&self, pull: &Pull, method: Method) -> Result<MergeResult> {
        let iid = iid(&pull.subject)?;
        let settings = &self.merging;
        if method == Method::Rebase && settings.merge_method.as_deref() == Some("merge") {
            return Ok(MergeResult::Refused(
                "the project merges with merge commits, not by rebase".into(),
            ));
        }
        let action = format!("merge merge request !{iid}");
        let purpose = creating(&action);
        let (http_method, path, done) =
            match settings.merge_trains_enabled.zip(settings.merge_pipelines_enabled) {
                Some((true, true)) => (
                    HttpMethod::POST,
                    format!("merge_trains/merge_requests/{iid}"),
                    MergeResult::Queued,
                ),
                _ => (HttpMethod::PUT, format!("merge_requests/{iid}/merge"), MergeResult::Merged),
            };
        let body = json!({"sha": pull.head, "squash": method == Method::Squash});
        let reply = self.api.exchange(purpose, http_method, &self.path(&path), Some(&body)).await?;
        let reason = match reply.status.as_u16() {
            // On this route, 401 means that the user may not merge. A bad token fails the read
            // below.
            401 => spelling::may_not_merge(&self.repository.me, &pull.target),
            400 | 405 | 406 | 409 | 422 => rest::refusal_text(&reply),
            _ => return self.api.parse::<IgnoredAny>(purpose, &reply).map(|_| done),
        };
        let readiness = self.readiness(iid).await?;
        Ok(match readiness.state.as_str() {
            _ if readiness.sha.as_ref() != Some(&pull.head) => MergeResult::Moved,
            "merged" => MergeResult::Merged,
            "opened" if readiness.merge_when_pipeline_succeeds => MergeResult::Queued,
            _ => MergeResult::Refused(format!("{reason} ({})", readiness.detailed_merge_status)),
        })
    }
}
