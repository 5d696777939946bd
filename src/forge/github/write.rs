//! Writes top-level comments and commit statuses to GitHub.

use async_trait::async_trait;
use reqwest::Method;
use serde_json::json;

use super::connect::GitHub;
use super::transport::Request;
use super::wire::{self, Written};
use crate::domain::facts::{Status, StatusSlot};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{CommentId, Subject};
use crate::forge::rest::Purpose;
use crate::forge::spelling::status_body;
use crate::forge::{Comments, Statuses};

pub const PULLS_WRITE: &str = "pull-requests: write";
pub const ISSUES_WRITE: &str = "issues: write";

/// The permission to write in the subject's conversation.
fn permission(subject: &Subject) -> &'static str {
    if matches!(subject, Subject::Issue(_)) { ISSUES_WRITE } else { PULLS_WRITE }
}

impl GitHub {
    /// Reacts to a comment. `collection` is `issues` or `pulls`. GitHub ignores a repeated
    /// reaction.
    pub(super) async fn add_reaction(
        &self,
        subject: &Subject,
        collection: &str,
        id: CommentId,
    ) -> Result<()> {
        let action = format!("react to comment {id}");
        let purpose =
            Purpose { action: &action, permission: permission(subject), repeatable: false };
        let url = self.api.address.route(&[collection, "comments", &id.to_string(), "reactions"]);
        self.submit(Request::post(purpose, url, json!({ "content": "eyes" }))).await.map(drop)
    }

    pub(super) async fn submit(&self, request: Request<'_>) -> Result<Written> {
        self.api.parse(request.purpose, self.api.write(&request).await?)
    }

    /// Replaces the text of the comment or review at `route`.
    pub(super) async fn edit_body(
        &self,
        subject: &Subject,
        method: Method,
        route: &[&str],
        body: &str,
    ) -> Result<()> {
        let purpose =
            Purpose { action: "edit a comment", permission: permission(subject), repeatable: true };
        let (url, body) = (self.api.address.route(route), Some(json!({ "body": body })));
        self.submit(Request { purpose, method, url, body }).await.map(drop)
    }
}

#[async_trait]
impl Comments for GitHub {
    async fn post(&self, subject: &Subject, body: &str) -> Result<CommentId> {
        let (kind, number) = match subject {
            Subject::Issue(number) => ("issue", number.to_string()),
            other => ("pull request", wire::number(other)?.to_string()),
        };
        let action = format!("comment on {kind} {number}");
        let purpose =
            Purpose { action: &action, permission: permission(subject), repeatable: false };
        let url = self.api.address.route(&["issues", &number, "comments"]);
        let written = self.submit(Request::post(purpose, url, json!({ "body": body }))).await?;
        Ok(CommentId(written.id))
    }

    async fn edit(&self, subject: &Subject, id: CommentId, body: &str) -> Result<()> {
        self.edit_body(subject, Method::PATCH, &["issues", "comments", &id.to_string()], body).await
    }

    async fn delete(&self, subject: &Subject, id: CommentId) -> Result<()> {
        let purpose = Purpose {
            action: "delete a comment",
            permission: permission(subject),
            repeatable: true,
        };
        let url = self.api.address.route(&["issues", "comments", &id.to_string()]);
        self.api
            .write(&Request { purpose, method: Method::DELETE, url, body: None })
            .await
            .map(drop)
    }

    async fn react(&self, subject: &Subject, id: CommentId) -> Result<()> {
        self.add_reaction(subject, "issues", id).await
    }
}

#[async_trait]
impl Statuses for GitHub {
    async fn set(&self, slot: &StatusSlot, status: &Status) -> Result<()> {
        let StatusSlot::Commit(commit) = slot else {
            let message = "a status on GitHub belongs to a commit, not to a pipeline";
            return Err(Fault::new(Code::InvalidInput, message, "check --forge"));
        };
        let action = format!("set the status of {}", commit.short());
        // Never repeated: a delayed copy could overwrite a newer status from another run.
        let purpose = Purpose { action: &action, permission: "statuses: write", repeatable: false };
        let url = self.api.address.route(&["statuses", commit.as_ref()]);
        self.submit(Request::post(purpose, url, status_body(status))).await.map(drop)
    }
}
