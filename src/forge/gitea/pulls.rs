//! Reads, finds and opens pull requests on Gitea, and asks for their review.

use std::ops::ControlFlow;

use async_trait::async_trait;
use reqwest::{Method, StatusCode};
use serde_json::json;
use tokio::time::Instant;

use super::client::{READ_REPOSITORY, WRITE_REPOSITORY, change, create, invalid, read};
use super::connect::Gitea;
use super::subject::number;
use super::wire;
use crate::domain::facts::Pull;
use crate::domain::fault::Result;
use crate::domain::ids::{Branch, Login, Number};
use crate::domain::merge::NewPull;
use crate::forge::Pulls;

pub fn to_pull(pull: wire::Pull) -> Result<Pull> {
    let number = pull.number;
    pull.try_into().map_err(|error| {
        invalid(
            format!("cannot use the head of pull request {number}: {error}"),
            "push its branch again; repositories in git's SHA-256 format are not supported",
        )
        .caused_by(error)
    })
}

impl Gitea {
    pub(super) fn pulls_url(&self, query: &str) -> url::Url {
        let mut url = self.client.repo("pulls");
        url.set_query(Some(query));
        url
    }

    pub(super) async fn wire_pull(&self, number: Number) -> Result<wire::Pull> {
        let action = format!("read pull request {number}");
        let url = self.client.repo(&format!("pulls/{number}"));
        self.client.get(read(&action, READ_REPOSITORY), url).await
    }

    /// Reads a pull request. Gitea lists anyone who comments on a line as a "requested reviewer",
    /// so only those with an open request are kept.
    pub(super) async fn read_pull(&self, number: Number) -> Result<Pull> {
        let mut cached = self.cache.of(number).await;
        let found = self.wire_pull(number).await?;
        let is_reviewed = found.review_comments > 0;
        let mut pull = to_pull(found)?;
        let reviews = if is_reviewed || !pull.reviewers.is_empty() {
            self.read_reviews(number).await?
        } else {
            Vec::new()
        };
        let asked =
            || reviews.iter().filter(|review| review.is_request()).flat_map(|review| &review.user);
        pull.reviewers.retain(|login| asked().any(|user| user.login == *login));
        cached.reviews = Some((Instant::now(), reviews));
        Ok(pull)
    }

    /// Gitea cannot filter by the head, so this reads from the newest pull request back.
    pub(super) async fn newest_pull_from(&self, branch: &Branch) -> Result<Option<Number>> {
        let action = format!("find the pull request of {branch}");
        let mut found = None;
        let take = |page: Vec<wire::Pull>| {
            found = page.iter().filter(|pull| pull.is_from(branch)).map(|pull| pull.number).max();
            found.map_or(ControlFlow::Continue(page.len()), |_| ControlFlow::Break(()))
        };
        self.client
            .pages(read(&action, READ_REPOSITORY), self.pulls_url("state=all"), take)
            .await?;
        Ok(found)
    }
}

#[async_trait]
impl Pulls for Gitea {
    async fn propose(&self, pull: &NewPull) -> Result<Number> {
        let action = format!("open a pull request from {}", pull.branch);
        let purpose = create(&action, WRITE_REPOSITORY);
        let title = format!("WIP: {}", pull.title);
        let body =
            json!({"title": title, "body": pull.body, "head": pull.branch, "base": pull.target});
        let reply = self.client.try_write(purpose, Method::POST, "pulls", &body).await?;
        let opened = self.client.parse::<wire::Pull>(purpose, &reply).map_err(|mut fault| {
            if reply.status == StatusCode::CONFLICT {
                fault.hint = "continue in the branch's open pull request, or close it".into();
            }
            fault
        });
        Ok(opened?.number)
    }

    async fn mark_ready(&self, pull: &Pull) -> Result<()> {
        let number = number(&pull.subject)?;
        let action = format!("mark pull request {number} as ready");
        let purpose = change(&action, WRITE_REPOSITORY);
        let (path, body) = (format!("pulls/{number}"), json!({"title": pull.title}));
        let reply = self.client.write(purpose, Method::PATCH, &path, &body).await?;
        if self.client.parse::<wire::Pull>(purpose, &reply)?.draft {
            let message = format!("cannot {action}: this server has its own prefix for drafts");
            return Err(invalid(message, "take the prefix off the title"));
        }
        Ok(())
    }

    async fn ask_again(&self, pull: &Pull, reviewer: &Login) -> Result<()> {
        let number = number(&pull.subject)?;
        let action = format!("ask {reviewer} to review pull request {number}");
        let (path, body) =
            (format!("pulls/{number}/requested_reviewers"), json!({"reviewers": [reviewer]}));
        self.client
            .write(create(&action, WRITE_REPOSITORY), Method::POST, &path, &body)
            .await
            .map(drop)
    }
}
