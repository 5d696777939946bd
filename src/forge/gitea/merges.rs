//! Tells whether Gitea would merge a pull request, and asks it to.

use std::time::Duration;

use async_trait::async_trait;
use reqwest::{Method as HttpMethod, StatusCode};
use serde_json::json;

use super::client::{WRITE_REPOSITORY, create};
use super::connect::Gitea;
use super::pulls::to_pull;
use super::subject::number;
use crate::domain::facts::{Pull, PullState};
use crate::domain::fault::Result;
use crate::domain::ids::Number;
use crate::domain::merge::{Check, CheckState, MergeResult, Mergeable, Method};
use crate::forge::{Merges, rest, spelling};

/// Gitea says "not mergeable" both for a conflict and while it is still checking. We ask again
/// after each of these pauses before we take it for a conflict.
const PAUSES_MS: [u64; 5] = [250, 500, 1000, 2000, 4000];

impl Gitea {
    pub(super) async fn read_mergeable(&self, pull: &Pull) -> Result<Mergeable> {
        let number = number(&pull.subject)?;
        let mut pauses = PAUSES_MS.into_iter();
        loop {
            let found = self.wire_pull(number).await?;
            let is_clean = found.mergeable;
            let current = to_pull(found)?;
            match pauses.next() {
                _ if current.state != PullState::Open => {
                    return Ok(Mergeable::No(spelling::NOT_OPEN.into()));
                }
                _ if current.head != pull.head => return Ok(Mergeable::Unknown),
                _ if current.draft => return Ok(Mergeable::No(spelling::DRAFT.into())),
                _ if is_clean => {
                    return Ok(self
                        .unmet_rule(number, &current)
                        .await?
                        .map_or(Mergeable::Yes, Mergeable::No));
                }
                Some(pause) => tokio::time::sleep(Duration::from_millis(pause)).await,
                None => return Ok(Mergeable::Conflict),
            }
        }
    }

    /// The first branch rule that the pull request does not meet, among those that Gitea shows to a
    /// writer. It enforces the others at the merge.
    async fn unmet_rule(&self, number: Number, pull: &Pull) -> Result<Option<String>> {
        let rules = self.protection(&pull.target).await?;
        if !rules.user_can_merge {
            return Ok(Some(spelling::may_not_merge(&self.repository.me, &pull.target)));
        }
        if rules.required_approvals > 0 {
            let reviews = self.read_reviews(number).await?;
            if reviews.iter().filter(|review| review.is_official_approval()).count()
                < rules.required_approvals
            {
                return Ok(Some(spelling::UNAPPROVED.into()));
            }
        }
        if !rules.enable_status_check {
            return Ok(None);
        }
        let checks: Vec<Check> =
            self.latest_statuses(&pull.slot).await?.into_iter().map(Check::from).collect();
        let passed = |name: &str| {
            checks.iter().any(|check| check.name == name && check.state == CheckState::Passed)
        };
        let mut required = rules.status_check_contexts.iter().flatten();
        let unmet =
            required.find(|name| !name.contains(['*', '?', '[', '{', '\\']) && !passed(name));
        Ok(unmet.map(|name| format!("the required status {name} has not passed")))
    }
}

#[async_trait]
impl Merges for Gitea {
    async fn merge(&self, pull: &Pull, method: Method) -> Result<MergeResult> {
        let number = number(&pull.subject)?;
        let action = format!("merge pull request {number}");
        let purpose = create(&action, WRITE_REPOSITORY);
        let style = spelling::method_name(method);
        // Without `force_merge`, the rules hold for an admin too.
        let (path, body) =
            (format!("pulls/{number}/merge"), json!({"Do": style, "head_commit_id": pull.head}));
        let mut pauses = PAUSES_MS.into_iter();
        let reason = loop {
            let reply = self.client.try_write(purpose, HttpMethod::POST, &path, &body).await?;
            if !matches!(reply.status, StatusCode::METHOD_NOT_ALLOWED | StatusCode::CONFLICT) {
                return self.client.check(purpose, &reply).map(|()| MergeResult::Merged);
            }
            let reason = rest::refusal_text(&reply);
            match pauses.next() {
                Some(pause) if reason.contains("try again later") => {
                    tokio::time::sleep(Duration::from_millis(pause)).await
                }
                _ => break reason,
            }
        };
        let current = to_pull(self.wire_pull(number).await?)?;
        Ok(match current.state {
            _ if current.head != pull.head => MergeResult::Moved,
            PullState::Merged => MergeResult::Merged,
            PullState::Open | PullState::Closed => MergeResult::Refused(reason),
        })
    }
}
