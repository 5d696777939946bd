//! Comments and statuses on Gitea.

use async_trait::async_trait;
use reqwest::Method;
use serde_json::json;

use super::client::{WRITE_ISSUE, WRITE_REPOSITORY, change, create, invalid};
use super::connect::Gitea;
use super::subject::number_and_name;
use super::wire;
use crate::domain::facts::{Status, StatusSlot};
use crate::domain::fault::Result;
use crate::domain::ids::{CommentId, Oid, Subject};
use crate::forge::spelling::status_body;
use crate::forge::{Comments, Statuses};

pub fn commit(slot: &StatusSlot) -> Result<&Oid> {
    match slot {
        StatusSlot::Commit(commit) => Ok(commit),
        StatusSlot::Pipeline { .. } | StatusSlot::NoPipeline | StatusSlot::ForkPipeline => {
            Err(invalid("Gitea has no pipeline to hold a status", "check --forge"))
        }
    }
}

#[async_trait]
impl Comments for Gitea {
    async fn post(&self, subject: &Subject, body: &str) -> Result<CommentId> {
        let (number, name) = number_and_name(subject)?;
        let action = format!("comment on {name}");
        let purpose = create(&action, WRITE_ISSUE);
        let path = format!("issues/{number}/comments");
        let reply = self.client.write(purpose, Method::POST, &path, &json!({"body": body})).await?;
        Ok(self.client.parse::<wire::Comment>(purpose, &reply)?.id)
    }

    async fn edit(&self, _: &Subject, id: CommentId, body: &str) -> Result<()> {
        let action = format!("edit comment {id}");
        let purpose = change(&action, WRITE_ISSUE);
        let path = format!("issues/comments/{id}");
        self.client.write(purpose, Method::PATCH, &path, &json!({"body": body})).await.map(drop)
    }

    async fn delete(&self, _: &Subject, id: CommentId) -> Result<()> {
        let (action, path) = (format!("delete comment {id}"), format!("issues/comments/{id}"));
        self.client
            .write(change(&action, WRITE_ISSUE), Method::DELETE, &path, &json!({}))
            .await
            .map(drop)
    }

    /// Gitea ignores a second reaction of the same kind.
    async fn react(&self, _: &Subject, id: CommentId) -> Result<()> {
        let action = format!("react to comment {id}");
        let (path, body) = (format!("issues/comments/{id}/reactions"), json!({"content": "eyes"}));
        self.client.write(create(&action, WRITE_ISSUE), Method::POST, &path, &body).await.map(drop)
    }
}

#[async_trait]
impl Statuses for Gitea {
    async fn set(&self, slot: &StatusSlot, status: &Status) -> Result<()> {
        let commit = commit(slot)?;
        let action = format!("set the status of {}", commit.short());
        // Never repeated: a delayed copy could overwrite a newer status from another run.
        let purpose = create(&action, WRITE_REPOSITORY);
        let (path, body) = (format!("statuses/{commit}"), status_body(status));
        self.client.write(purpose, Method::POST, &path, &body).await.map(drop)
    }
}
