//! Reads, files and closes issues on GitLab.

use async_trait::async_trait;
use jiff::Timestamp;
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::api::encode;
use super::api::{creating, repeatable};
use super::connect::GitLab;
use super::quick_actions;
use super::wire::User;
use crate::domain::facts::{Issue, Labelling};
use crate::domain::fault::Result;
use crate::domain::ids::{Login, Number};
use crate::forge::traits::RECENT_ISSUES;
use crate::forge::{Issues, Which};

#[derive(Deserialize)]
struct WireIssue {
    iid: Number,
    web_url: String,
    title: String,
    description: Option<String>,
    author: User,
    state: String,
    labels: Vec<String>,
    updated_at: Timestamp,
    confidential: bool,
}

impl GitLab {
    fn translate_issue(&self, found: WireIssue) -> Issue {
        Issue {
            number: found.iid,
            url: found.web_url,
            title: found.title,
            body: found.description.unwrap_or_default(),
            author: self.remember_user(found.author),
            open: found.state == "opened",
            labels: found.labels,
            updated_at: found.updated_at,
        }
    }

    pub(super) async fn read_issue(&self, number: Number) -> Result<Option<Issue>> {
        let action = format!("read issue #{number}");
        let purpose = repeatable(&action);
        let path = self.path(&format!("issues/{number}"));
        let reply = self.api.exchange(purpose, Method::GET, &path, None).await?;
        if matches!(reply.status, StatusCode::NOT_FOUND | StatusCode::FORBIDDEN) {
            return Ok(None);
        }
        let found: WireIssue = self.api.parse(purpose, &reply)?;
        Ok((!found.confidential).then(|| self.translate_issue(found)))
    }

    pub(super) async fn read_issues(&self, label: &str, which: Which) -> Result<Vec<Issue>> {
        if !self.has_issues {
            return Ok(Vec::new());
        }
        let action = format!("list the issues labelled {label}");
        let state = if which == Which::Open { "opened" } else { "all" };
        let query = format!("labels={}&state={state}&order_by=created_at&sort=asc", encode(label));
        let path = self.path(&format!("issues?{query}"));
        let mut found: Vec<WireIssue> = self.api.list(repeatable(&action), &path).await?;
        // GitLab reads `None` and `Any` as special filters, so the label is checked again here.
        found.retain(|issue| !issue.confidential && issue.labels.iter().any(|name| name == label));
        Ok(found.into_iter().map(|found| self.translate_issue(found)).collect())
    }

    pub(super) async fn read_recent_issues(&self, since: Timestamp) -> Result<Vec<Issue>> {
        if !self.has_issues {
            return Ok(Vec::new());
        }
        let query = format!("state=opened&order_by=updated_at&updated_after={since:.0}");
        let (purpose, path) =
            (repeatable("list the recent issues"), self.path(&format!("issues?{query}")));
        let mut found: Vec<WireIssue> = self.api.first(purpose, &path, RECENT_ISSUES).await?;
        found.retain(|issue| !issue.confidential);
        Ok(found.into_iter().map(|found| self.translate_issue(found)).collect())
    }

    pub(super) async fn read_labelling(
        &self,
        issue: Number,
        name: &str,
    ) -> Result<Option<Labelling>> {
        #[derive(Deserialize)]
        struct Event {
            id: u64,
            action: String,
            user: Option<User>,
            label: Option<Label>,
            created_at: Timestamp,
        }
        #[derive(Deserialize)]
        struct Label {
            name: String,
        }
        let action = format!("read who labelled issue #{issue}");
        let path = self.path(&format!("issues/{issue}/resource_label_events"));
        let events: Vec<Event> = self.api.list(repeatable(&action), &path).await?;
        let adds = |event: &Event| {
            event.action == "add" && event.label.as_ref().is_some_and(|label| label.name == name)
        };
        Ok(events.into_iter().filter(adds).max_by_key(|event| event.id).map(|event| Labelling {
            by: event.user.map_or_else(|| Login::new("ghost"), |user| self.remember_user(user)),
            at: event.created_at,
        }))
    }
}

#[async_trait]
impl Issues for GitLab {
    /// GitLab creates a missing label by itself.
    async fn file(&self, title: &str, body: &str, label: &str) -> Result<Issue> {
        let body =
            json!({"title": title, "description": quick_actions::escape(body), "labels": label});
        let filed = self
            .api
            .write(creating("open an issue"), Method::POST, &self.path("issues"), &body)
            .await?;
        Ok(self.translate_issue(filed))
    }

    async fn close(&self, issue: Number) -> Result<()> {
        let action = format!("close issue #{issue}");
        let (path, body) = (self.path(&format!("issues/{issue}")), json!({"state_event": "close"}));
        self.api.write::<IgnoredAny>(repeatable(&action), Method::PUT, &path, &body).await.map(drop)
    }
}
