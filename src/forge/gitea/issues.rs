//! Reads, files and closes issues on Gitea.

use std::ops::ControlFlow;

use async_trait::async_trait;
use jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::client::{READ_ISSUE, READ_ORGANIZATION, WRITE_ISSUE, append, change, create, read};
use super::connect::Gitea;
use super::wire;
use crate::domain::facts::Issue;
use crate::domain::fault::{Code, Result};
use crate::domain::ids::Number;
use crate::forge::traits::RECENT_ISSUES;
use crate::forge::{Issues, Which};

#[derive(Deserialize)]
pub struct Label {
    id: i64,
    pub name: String,
}

#[derive(Deserialize)]
struct WireIssue {
    number: Number,
    html_url: String,
    title: String,
    body: Option<String>,
    user: Option<wire::User>,
    state: String,
    labels: Option<Vec<Label>>,
    updated_at: Timestamp,
    pull_request: Option<IgnoredAny>,
}

impl From<WireIssue> for Issue {
    fn from(found: WireIssue) -> Self {
        Self {
            number: found.number,
            url: found.html_url,
            title: found.title,
            body: found.body.unwrap_or_default(),
            author: wire::login(found.user),
            open: found.state == "open",
            labels: found.labels.into_iter().flatten().map(|label| label.name).collect(),
            updated_at: found.updated_at,
        }
    }
}

impl Gitea {
    pub(super) async fn read_issue(&self, number: Number) -> Result<Option<Issue>> {
        let action = format!("read issue {number}");
        let url = self.client.repo(&format!("issues/{number}"));
        let found: Option<WireIssue> =
            self.client.get_if_allowed(read(&action, READ_ISSUE), url).await?;
        Ok(found.filter(|found| found.pull_request.is_none()).map(Issue::from))
    }

    /// The issues with this label. The label is looked up first, since Gitea ignores a filter on
    /// one that does not exist.
    pub(super) async fn read_issues(&self, label: &str, which: Which) -> Result<Vec<Issue>> {
        if self.label_id(label).await?.is_none() {
            return Ok(Vec::new());
        }
        let state = if which == Which::Open { "open" } else { "all" };
        let mut url = self.client.repo("issues");
        url.query_pairs_mut().extend_pairs([
            ("type", "issues"),
            ("state", state),
            ("labels", label),
        ]);
        let action = format!("list the issues labelled {label}");
        let found: Vec<WireIssue> = match self.client.list(read(&action, READ_ISSUE), url).await {
            Err(fault) if fault.code == Code::NotFound => Vec::new(),
            found => found?,
        };
        let found = found.into_iter().filter(|found| found.pull_request.is_none());
        let mut issues: Vec<Issue> = found.map(Issue::from).collect();
        issues.retain(|issue| issue.labels.iter().any(|name| name == label));
        issues.sort_by_key(|issue| issue.number);
        issues.dedup_by_key(|issue| issue.number);
        Ok(issues)
    }

    /// Gitea lists them by the time of their creation, newest first.
    pub(super) async fn read_recent_issues(&self, since: Timestamp) -> Result<Vec<Issue>> {
        let mut url = self.client.repo("issues");
        let since = format!("{since:.0}");
        url.query_pairs_mut().extend_pairs([
            ("type", "issues"),
            ("state", "open"),
            ("since", since.as_str()),
        ]);
        let mut found: Vec<WireIssue> = Vec::new();
        let take = |page: Option<Vec<WireIssue>>| {
            let more = append(&mut found, page);
            if found.len() < RECENT_ISSUES { more } else { ControlFlow::Break(()) }
        };
        match self.client.pages(read("list the recent issues", READ_ISSUE), url, take).await {
            Err(fault) if fault.code == Code::NotFound => Ok(Vec::new()),
            listed => listed.map(|()| found.into_iter().map(Issue::from).collect()),
        }
    }

    /// The repository's label of this name, or else its organization's, if we may see that.
    async fn label_id(&self, name: &str) -> Result<Option<i64>> {
        let find = |labels: Vec<Label>| labels.iter().find(|it| it.name == name).map(|it| it.id);
        let action = "list the labels";
        match self.client.list(read(action, READ_ISSUE), self.client.repo("labels")).await.map(find)
        {
            Ok(None) => {}
            Err(fault) if fault.code == Code::NotFound => return Ok(None),
            found => return found,
        }
        let url = self.client.root(["orgs", self.owner.as_ref(), "labels"]);
        match self.client.list(read(action, READ_ORGANIZATION), url).await {
            Err(fault) if matches!(fault.code, Code::NotFound | Code::Unauthorized) => Ok(None),
            labels => labels.map(find),
        }
    }

    async fn make_label(&self, name: &str) -> Result<i64> {
        let action = format!("make the label {name}");
        let purpose = create(&action, WRITE_ISSUE);
        let body = json!({"name": name, "color": "#ededed"});
        let reply = self.client.write(purpose, Method::POST, "labels", &body).await?;
        Ok(self.client.parse::<Label>(purpose, &reply)?.id)
    }
}

#[async_trait]
impl Issues for Gitea {
    async fn file(&self, title: &str, body: &str, label: &str) -> Result<Issue> {
        let label = match self.label_id(label).await? {
            Some(id) => id,
            None => self.make_label(label).await?,
        };
        let purpose = create("open an issue", WRITE_ISSUE);
        let body = json!({"title": title, "body": body, "labels": [label]});
        let reply = self.client.write(purpose, Method::POST, "issues", &body).await?;
        Ok(self.client.parse::<WireIssue>(purpose, &reply)?.into())
    }

    async fn close(&self, issue: Number) -> Result<()> {
        let action = format!("close issue {issue}");
        let (path, body) = (format!("issues/{issue}"), json!({"state": "closed"}));
        self.client.write(change(&action, WRITE_ISSUE), Method::PATCH, &path, &body).await.map(drop)
    }
}
