//! Reads, files and closes issues on GitHub.

use async_trait::async_trait;
use jiff::Timestamp;
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::connect::GitHub;
use super::graphql::{PagedQuery, SinglePage, operation};
use super::transport::Request;
use super::wire;
use super::write::ISSUES_WRITE;
use crate::domain::facts::{Issue, Labelling};
use crate::domain::fault::{Code, Result};
use crate::domain::ids::Number;
use crate::forge::rest::Purpose;
use crate::forge::traits::RECENT_ISSUES;
use crate::forge::{Issues, Which};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireIssue {
    number: Number,
    url: String,
    title: String,
    body: String,
    author: Option<wire::Actor>,
    closed: bool,
    labels: Option<SinglePage<Label>>,
    updated_at: Timestamp,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

impl From<WireIssue> for Issue {
    fn from(found: WireIssue) -> Self {
        let labels = found.labels.into_iter().flat_map(|labels| labels.nodes);
        Self {
            number: found.number,
            url: found.url,
            title: found.title,
            body: found.body,
            author: wire::login(found.author),
            open: !found.closed,
            labels: labels.map(|label| label.name).collect(),
            updated_at: found.updated_at,
        }
    }
}

pub fn reading_issues(action: &str) -> Purpose<'_> {
    Purpose { action, permission: "issues: read", repeatable: true }
}

impl GitHub {
    pub(super) async fn read_issue(&self, number: Number) -> Result<Option<Issue>> {
        let Ok(number) = wire::issue_number(number) else { return Ok(None) };
        let action = format!("read issue {number}");
        let (query, at) = (operation!("Issue", "IssueFacts"), "/repository/issue");
        let found = self.api.query::<Option<WireIssue>>(
            reading_issues(&action),
            query,
            json!({ "number": number }),
            at,
        );
        match found.await {
            Err(fault) if matches!(fault.code, Code::NotFound | Code::Unauthorized) => Ok(None),
            found => Ok(found?.map(Issue::from)),
        }
    }

    pub(super) async fn read_issues(&self, label: &str, which: Which) -> Result<Vec<Issue>> {
        let action = format!("list the issues labelled {label}");
        let states: &[&str] = if which == Which::Open { &["OPEN"] } else { &["OPEN", "CLOSED"] };
        let found = self.api.all::<WireIssue>(PagedQuery {
            purpose: reading_issues(&action),
            operation: operation!("Issues", "IssueFacts"),
            variables: json!({ "label": label, "states": states }),
            at: "/repository/issues",
        });
        Ok(found.await?.into_iter().map(Issue::from).collect())
    }

    pub(super) async fn read_recent_issues(&self, since: Timestamp) -> Result<Vec<Issue>> {
        let variables = json!({ "since": format!("{since:.0}"), "count": RECENT_ISSUES });
        let (query, at) = (operation!("RecentIssues", "IssueFacts"), "/repository/issues");
        let found: SinglePage<WireIssue> =
            self.api.query(reading_issues("list the recent issues"), query, variables, at).await?;
        Ok(found.nodes.into_iter().map(Issue::from).collect())
    }

    /// Who last added the label. GitHub ignores letter case in labels.
    pub(super) async fn read_labelling(
        &self,
        issue: Number,
        label: &str,
    ) -> Result<Option<Labelling>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Event {
            actor: Option<wire::Actor>,
            label: Label,
            created_at: Timestamp,
        }
        let action = format!("read who labelled issue {issue}");
        let events = self.api.all::<Event>(PagedQuery {
            purpose: reading_issues(&action),
            operation: operation!("Labellings"),
            variables: json!({ "number": wire::issue_number(issue)? }),
            at: "/repository/issue/timelineItems",
        });
        let last =
            events.await?.into_iter().rfind(|event| event.label.name.eq_ignore_ascii_case(label));
        Ok(last.map(|event| Labelling { by: wire::login(event.actor), at: event.created_at }))
    }

    async fn ensure_label(&self, name: &str) -> Result<()> {
        let action = format!("make the label {name}");
        let url = self.api.address.route(&["labels", name]);
        match self.api.get::<IgnoredAny>(reading_issues(&action), url).await {
            Err(fault) if fault.code == Code::NotFound => {}
            found => return found.map(drop),
        }
        let purpose = Purpose { action: &action, permission: ISSUES_WRITE, repeatable: false };
        let (url, body) =
            (self.api.address.route(&["labels"]), json!({ "name": name, "color": "ededed" }));
        let reply = self.api.write(&Request::post(purpose, url, body)).await?;
        let already_exists = reply.status == StatusCode::UNPROCESSABLE_ENTITY
            && String::from_utf8_lossy(&reply.body).contains("already_exists");
        if already_exists { Ok(()) } else { self.api.transport.accept(purpose, reply).map(drop) }
    }
}

#[async_trait]
impl Issues for GitHub {
    async fn file(&self, title: &str, body: &str, label: &str) -> Result<Issue> {
        #[derive(Deserialize)]
        struct Filed {
            number: Number,
            html_url: String,
            title: String,
            body: Option<String>,
            labels: Vec<Label>,
            updated_at: Timestamp,
        }
        self.ensure_label(label).await?;
        let purpose =
            Purpose { action: "open an issue", permission: ISSUES_WRITE, repeatable: false };
        let body = json!({ "title": title, "body": body, "labels": [label] });
        let request = Request::post(purpose, self.api.address.route(&["issues"]), body);
        let filed: Filed = self.api.parse(purpose, self.api.write(&request).await?)?;
        Ok(Issue {
            number: filed.number,
            url: filed.html_url,
            title: filed.title,
            body: filed.body.unwrap_or_default(),
            author: self.repository.me.clone(),
            open: true,
            labels: filed.labels.into_iter().map(|label| label.name).collect(),
            updated_at: filed.updated_at,
        })
    }

    async fn close(&self, issue: Number) -> Result<()> {
        let action = format!("close issue {issue}");
        let purpose = Purpose { action: &action, permission: ISSUES_WRITE, repeatable: true };
        let url = self.api.address.route(&["issues", &issue.to_string()]);
        let body = Some(json!({ "state": "closed" }));
        self.submit(Request { purpose, method: Method::PATCH, url, body }).await.map(drop)
    }
}
