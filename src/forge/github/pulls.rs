//! Finds and opens pull requests on GitHub, and asks for their review.

use async_trait::async_trait;
use reqwest::StatusCode;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::connect::GitHub;
use super::graphql::{PagedQuery, operation};
use super::observe::reading;
use super::transport::Request;
use super::wire;
use super::write::PULLS_WRITE;
use crate::domain::facts::Pull;
use crate::domain::fault::Result;
use crate::domain::ids::{Branch, Login, Number};
use crate::domain::merge::NewPull;
use crate::forge::Pulls;
use crate::forge::rest::Purpose;

impl GitHub {
    pub(super) async fn newest_pull_from(&self, branch: &Branch) -> Result<Option<Number>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Row {
            number: Number,
            is_cross_repository: bool,
        }
        let action = format!("find the pull request of {branch}");
        let list = PagedQuery {
            purpose: reading(&action),
            operation: operation!("PullsFrom"),
            variables: json!({ "branch": branch }),
            at: "/repository/pullRequests",
        };
        let own =
            |rows: &[Row]| rows.iter().find(|row| !row.is_cross_repository).map(|row| row.number);
        Ok(own(&self.api.read_pages(list, None, |rows| own(rows).is_some()).await?))
    }
}

#[async_trait]
impl Pulls for GitHub {
    async fn propose(&self, pull: &NewPull) -> Result<Number> {
        #[derive(Deserialize)]
        struct Opened {
            number: Number,
        }
        let action = format!("open a pull request from {}", pull.branch);
        let purpose = Purpose { action: &action, permission: PULLS_WRITE, repeatable: false };
        let request = |draft: bool| {
            let body = json!({
                "title": pull.title, "body": pull.body, "head": pull.branch, "base": pull.target,
                "draft": draft,
            });
            Request::post(purpose, self.api.address.route(&["pulls"]), body)
        };
        let mut reply = self.api.write(&request(true)).await?;
        if reply.status == StatusCode::UNPROCESSABLE_ENTITY
            && String::from_utf8_lossy(&reply.body)
                .contains("Draft pull requests are not supported")
        {
            reply = self.api.write(&request(false)).await?;
        }
        let opened = self.api.parse::<Opened>(purpose, reply).map_err(|mut fault| {
            if fault.message.contains("already exists") {
                fault.hint = "continue in the branch's open pull request, or close it".into();
            } else if fault.message.contains("not permitted to create") {
                fault.hint =
                    "under Settings > Actions, allow GitHub Actions to create pull requests".into();
            }
            fault
        });
        Ok(opened?.number)
    }

    async fn mark_ready(&self, pull: &Pull) -> Result<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Node {
            id: String,
            is_draft: bool,
        }
        let number = wire::number(&pull.subject)?;
        let action = format!("mark pull request {number} as ready");
        let (query, at) = (operation!("PullId"), "/repository/pullRequest");
        let node: Node =
            self.api.query(reading(&action), query, json!({ "number": number }), at).await?;
        if !node.is_draft {
            return Ok(());
        }
        let purpose = Purpose { action: &action, permission: "contents: write", repeatable: true };
        let variables = json!({ "id": node.id });
        self.api
            .query::<IgnoredAny>(purpose, operation!("MarkReady"), variables, "")
            .await
            .map(drop)
    }

    async fn ask_again(&self, pull: &Pull, reviewer: &Login) -> Result<()> {
        let number = wire::number(&pull.subject)?.to_string();
        let action = format!("ask {reviewer} to review pull request {number}");
        let purpose = Purpose { action: &action, permission: PULLS_WRITE, repeatable: false };
        let url = self.api.address.route(&["pulls", &number, "requested_reviewers"]);
        self.submit(Request::post(purpose, url, json!({ "reviewers": [reviewer] }))).await.map(drop)
    }
}
