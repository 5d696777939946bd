//! Reads merge requests, and finds the pipeline that each one's status belongs to.

use jiff::Timestamp;
use serde::Deserialize;

use super::api::{GlobalId, repeatable};
use super::connect::GitLab;
use super::topic::Topic;
use super::wire::{DiffRefs, User};
use crate::domain::facts::{Listing, Pull, PullState, StatusSlot};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Login, Number, Oid, Subject};
use crate::forge::spelling::without_prefixes;

/// GitLab marks a draft by a prefix on its title. We remove it, so that the title stays the same
/// when the draft becomes ready.
const DRAFT_PREFIXES: [&str; 3] = ["draft:", "[draft]", "(draft)"];

#[derive(Deserialize)]
struct MergeRequest {
    web_url: String,
    title: String,
    description: Option<String>,
    author: User,
    state: WireState,
    draft: bool,
    source_branch: Branch,
    /// Absent once a fork is deleted.
    source_project_id: Option<u64>,
    reviewers: Option<Vec<User>>,
    head_pipeline: Option<Pipeline>,
    diff_refs: Option<DiffRefs>,
    merged_at: Option<Timestamp>,
    #[serde(flatten)]
    row: Row,
}

#[derive(Deserialize)]
struct Row {
    iid: Number,
    /// Absent until GitLab has prepared the merge request.
    sha: Option<Oid>,
    target_branch: Branch,
    updated_at: Timestamp,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum WireState {
    /// A merge request is locked while a merge is tried.
    #[serde(alias = "locked")]
    Opened,
    Closed,
    Merged,
}

#[derive(Deserialize)]
struct Pipeline {
    id: u64,
    project_id: u64,
    sha: Oid,
    #[serde(rename = "ref")]
    git_ref: String,
    status: String,
    source: String,
    yaml_errors: Option<String>,
    user: Option<User>,
}

impl Pipeline {
    /// Whether our status would be its only job, and so would make it pass alone. That is so if it
    /// was skipped, its CI file is broken, or GitLab made it for a status of ours.
    fn has_no_jobs(&self, me: &Login) -> bool {
        let ours = self.user.as_ref().is_some_and(|user| user.username == *me);
        self.status == "skipped"
            || self.yaml_errors.is_some()
            || (self.source == "external" && ours)
    }
}

impl GitLab {
    pub(super) async fn merge_request(&self, iid: Number) -> Result<Pull> {
        let action = format!("read merge request !{iid}");
        let path = self.path(&format!("merge_requests/{iid}"));
        let found: MergeRequest = self.api.get(repeatable(&action), &path).await?;
        let head = found.row.sha.ok_or_else(|| {
            Fault::new(
                Code::Unavailable,
                format!("merge request !{iid} has no head commit"),
                "push its source branch, or run again once GitLab has prepared it",
            )
        })?;
        let state = match found.state {
            WireState::Opened => PullState::Open,
            WireState::Closed => PullState::Closed,
            WireState::Merged => PullState::Merged,
        };
        let base = found.diff_refs.as_ref().and_then(|refs| refs.base_sha.clone());
        if let Some(refs) = found.diff_refs {
            self.diffs.put(iid, refs);
        }
        Ok(Pull {
            subject: Subject::Pull(iid),
            branch: (found.source_project_id == Some(self.project)).then_some(found.source_branch),
            reviewers: found
                .reviewers
                .into_iter()
                .flatten()
                .map(|user| self.remember_user(user))
                .collect(),
            url: Some(found.web_url),
            title: without_prefixes(&found.title, &DRAFT_PREFIXES).into(),
            description: found.description.unwrap_or_default(),
            author: self.remember_user(found.author),
            state,
            draft: found.draft,
            slot: self.slot(iid, &head, found.head_pipeline).await?,
            head,
            target: found.row.target_branch,
            merged_from: if state == PullState::Merged { base } else { None },
            merged_at: found.merged_at,
            updated_at: found.row.updated_at,
        })
    }

    /// Where the head's status belongs. After a push, `head_pipeline` still names the old head's
    /// pipeline until there is a new one.
    async fn slot(
        &self,
        iid: Number,
        head: &Oid,
        pipeline: Option<Pipeline>,
    ) -> Result<StatusSlot> {
        let pipeline = pipeline.filter(|pipeline| !pipeline.has_no_jobs(&self.repository.me));
        let Some(Pipeline { id, project_id, sha, git_ref, .. }) = pipeline else {
            return Ok(StatusSlot::NoPipeline);
        };
        let merges = ["merge", "train"].map(|kind| format!("refs/merge-requests/{iid}/{kind}"));
        let current = sha == *head
            || (merges.contains(&git_ref) && self.is_pipeline_for(iid, id, head).await?);
        Ok(if !current {
            StatusSlot::NoPipeline
        } else if project_id != self.project {
            StatusSlot::ForkPipeline
        } else {
            StatusSlot::Pipeline { id, commit: sha, git_ref }
        })
    }

    /// Whether a merged-results or merge-train pipeline was made for `head`. REST does not say, and
    /// a train's commit may be squashed, so its parents do not either.
    async fn is_pipeline_for(&self, iid: Number, pipeline: u64, head: &Oid) -> Result<bool> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Heads {
            diff_head_sha: Option<Oid>,
            /// Null unless it belongs to `diff_head_sha`.
            head_pipeline: Option<Node>,
        }
        #[derive(Deserialize)]
        struct Node {
            id: GlobalId,
        }

        if self.tested_heads.get(&pipeline).is_none() {
            let action = format!("read the pipeline of merge request !{iid}");
            let fields = "diffHeadSha headPipeline { id }";
            let heads: Heads = self
                .api
                .query(repeatable(&action), &self.repository.name, Topic::MergeRequest(iid), fields)
                .await?;
            let id = heads.head_pipeline.and_then(|node| node.id.number());
            if let Some((id, tested)) = id.zip(heads.diff_head_sha) {
                self.tested_heads.put(id, tested);
            }
        }
        Ok(self.tested_heads.get(&pipeline).as_ref() == Some(head))
    }

    pub(super) async fn open_merge_requests(&self) -> Result<Vec<Listing>> {
        let path = self.path("merge_requests?state=opened&order_by=created_at&sort=asc");
        let rows: Vec<Row> =
            self.api.list(repeatable("list the open merge requests"), &path).await?;
        let listing = |Row { iid, sha, target_branch, updated_at }| {
            let Some(head) = sha else {
                tracing::warn!("merge request !{iid} has no head commit yet, and is left out");
                return None;
            };
            Some(Listing { subject: Subject::Pull(iid), head, target: target_branch, updated_at })
        };
        Ok(rows.into_iter().filter_map(listing).collect())
    }

    pub(super) async fn merged_merge_requests(&self, count: usize) -> Result<Vec<Subject>> {
        let path = self.path("merge_requests?state=merged&order_by=merged_at&sort=desc");
        let purpose = repeatable("list the merged merge requests");
        let rows: Vec<Row> = self.api.first(purpose, &path, count).await?;
        Ok(rows.into_iter().map(|row| Subject::Pull(row.iid)).collect())
    }
}
