//! Tells whether GitHub would merge a pull request, and asks it to.

use std::time::Duration;

use async_trait::async_trait;
use reqwest::Method as HttpMethod;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::connect::GitHub;
use super::graphql::{PagedQuery, operation};
use super::observe::reading;
use super::transport::Request;
use super::wire;
use crate::domain::facts::{Pull, PullState};
use crate::domain::fault::{Code, Result};
use crate::domain::ids::Oid;
use crate::domain::merge::{MergeResult, Mergeable, Method};
use crate::forge::rest::{self, Purpose};
use crate::forge::{Merges, spelling};

/// The pauses between reads while GitHub works out whether it can merge. It starts on that when
/// first asked.
const PAUSES_MS: [u64; 3] = [500, 1500, 3000];

const QUEUE_NEEDS_ANOTHER_TOKEN: &str = "the merge queue starts no checks for what a workflow's own \
    token adds, so add it by hand, or give rallygate a GitHub App";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Readiness {
    id: String,
    head_ref_oid: Oid,
    #[serde(with = "wire::WirePullState")]
    state: PullState,
    is_draft: bool,
    mergeable: String,
    merge_state_status: String,
    is_merge_queue_enabled: bool,
    is_in_merge_queue: bool,
    auto_merge_request: Option<IgnoredAny>,
}

impl Readiness {
    fn mergeable(&self) -> Mergeable {
        let no = |reason: &str| Mergeable::No(reason.into());
        match (self.mergeable.as_str(), self.merge_state_status.as_str()) {
            _ if self.state != PullState::Open => no(spelling::NOT_OPEN),
            _ if self.is_in_merge_queue => Mergeable::Queued,
            _ if self.is_draft => no(spelling::DRAFT),
            ("CONFLICTING", _) | (_, "DIRTY") => Mergeable::Conflict,
            _ if self.auto_merge_request.is_some() => Mergeable::Queued,
            ("UNKNOWN", _) | (_, "UNKNOWN") => Mergeable::Unknown,
            (_, "CLEAN" | "HAS_HOOKS" | "UNSTABLE") => Mergeable::Yes,
            (_, "BEHIND") => no(spelling::BEHIND),
            _ => no("a rule of the target branch blocks it"),
        }
    }
}

impl GitHub {
    pub(super) async fn read_mergeable(&self, pull: &Pull) -> Result<Mergeable> {
        let (readiness, mergeable) = self.assess(wire::number(&pull.subject)?).await?;
        Ok(if readiness.head_ref_oid == pull.head { mergeable } else { Mergeable::Unknown })
    }

    async fn assess(&self, number: i32) -> Result<(Readiness, Mergeable)> {
        let action = format!("read whether pull request {number} can merge");
        let (query, at) = (operation!("Readiness"), "/repository/pullRequest");
        let mut pauses = PAUSES_MS.into_iter();
        loop {
            let readiness: Readiness =
                self.api.query(reading(&action), query, json!({ "number": number }), at).await?;
            match (readiness.mergeable(), pauses.next()) {
                (Mergeable::Unknown, Some(pause)) => {
                    tokio::time::sleep(Duration::from_millis(pause)).await
                }
                (Mergeable::Yes, _)
                    if readiness.is_merge_queue_enabled && self.is_workflow_token() =>
                {
                    return Ok((readiness, Mergeable::No(QUEUE_NEEDS_ANOTHER_TOKEN.into())));
                }
                (Mergeable::Yes, _) if self.has_unmerged_below(number).await? => {
                    return Ok((
                        readiness,
                        Mergeable::No("a pull request below it in its stack is not merged".into()),
                    ));
                }
                (mergeable, _) => return Ok((readiness, mergeable)),
            }
        }
    }

    /// Whether a pull request below this one in its stack is unmerged. Merging this one would merge
    /// that too.
    async fn has_unmerged_below(&self, number: i32) -> Result<bool> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Entry {
            position: i64,
            pull_request: Option<Member>,
        }
        #[derive(Deserialize)]
        struct Member {
            number: i32,
            state: String,
        }
        let action = format!("read the stack of pull request {number}");
        let list = PagedQuery {
            purpose: reading(&action),
            operation: operation!("Stack"),
            variables: json!({ "number": number }),
            at: "/repository/pullRequest/stack/entries",
        };
        let Some(entries) = self.api.all_if_exists::<Entry>(list).await? else { return Ok(false) };
        let unmerged = entries
            .into_iter()
            .filter(|entry| entry.pull_request.as_ref().is_none_or(|it| it.state != "MERGED"));
        let lowest =
            unmerged.min_by_key(|entry| entry.position).and_then(|entry| entry.pull_request);
        Ok(lowest.is_none_or(|lowest| lowest.number != number))
    }

    /// Adds the pull request to the merge queue, whose own settings choose the merge method.
    async fn enqueue(&self, purpose: Purpose<'_>, id: &str, head: &Oid) -> Result<MergeResult> {
        let variables = json!({ "id": id, "head": head });
        match self.api.query::<IgnoredAny>(purpose, operation!("Enqueue"), variables, "").await {
            Err(fault) if fault.code == Code::Conflict => Ok(MergeResult::Refused(fault.message)),
            queued => queued.map(|_| MergeResult::Queued),
        }
    }

    async fn merge_now(
        &self,
        purpose: Purpose<'_>,
        number: i32,
        head: &Oid,
        method: Method,
    ) -> Result<MergeResult> {
        let url = self.api.address.route(&["pulls", &number.to_string(), "merge"]);
        let body = Some(json!({ "sha": head, "merge_method": spelling::method_name(method) }));
        let reply =
            self.api.write(&Request { purpose, method: HttpMethod::PUT, url, body }).await?;
        match reply.status.as_u16() {
            405 | 409 | 422 => Ok(MergeResult::Refused(rest::refusal_text(&reply))),
            _ => self.api.transport.accept(purpose, reply).map(|_| MergeResult::Merged),
        }
    }
}

#[async_trait]
impl Merges for GitHub {
    /// Checks for blocking rules first, since GitHub lets an admin's token bypass them without
    /// being asked to.
    async fn merge(&self, pull: &Pull, method: Method) -> Result<MergeResult> {
        let number = wire::number(&pull.subject)?;
        let action = format!("merge pull request {number}");
        let purpose = Purpose { action: &action, permission: "contents: write", repeatable: false };
        let (readiness, mergeable) = self.assess(number).await?;
        let result = match mergeable {
            _ if readiness.head_ref_oid != pull.head => return Ok(MergeResult::Moved),
            _ if readiness.state == PullState::Merged => return Ok(MergeResult::Merged),
            Mergeable::Queued => return Ok(MergeResult::Queued),
            Mergeable::No(reason) => return Ok(MergeResult::Refused(reason)),
            Mergeable::Conflict => return Ok(MergeResult::Refused("it has conflicts".into())),
            Mergeable::Unknown => {
                return Ok(MergeResult::Refused("GitHub is still checking it".into()));
            }
            Mergeable::Yes if readiness.is_merge_queue_enabled => {
                self.enqueue(purpose, &readiness.id, &pull.head).await?
            }
            Mergeable::Yes => self.merge_now(purpose, number, &pull.head, method).await?,
        };
        if !matches!(result, MergeResult::Refused(_)) {
            return Ok(result);
        }
        let (after, mergeable) = self.assess(number).await?;
        Ok(match after.state {
            _ if after.head_ref_oid != pull.head => MergeResult::Moved,
            PullState::Merged => MergeResult::Merged,
            _ if mergeable == Mergeable::Queued => MergeResult::Queued,
            _ => result,
        })
    }
}
