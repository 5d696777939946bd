//! Reads pull requests, comments, statuses and people's rights from GitHub.

use std::cmp::Reverse;
use std::collections::HashSet;

use async_trait::async_trait;
use jiff::Timestamp;
use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::json;

use super::graphql::{Paged, operation};
use super::transport::Request;
use super::{GitHub, wire};
use crate::domain::facts::{
    Abilities, Access, Comment, Issue, Listing, PostedStatus, Pull, QueueEntry, Repository, Slot,
    Suggestions, Thread,
};
use crate::domain::fault::{Code, Result};
use crate::domain::ids::{Login, Number, Subject};
use crate::forge::Observe;
use crate::forge::rest::Purpose;

/// A read that needs `pull-requests: read`.
pub fn reading(action: &str) -> Purpose<'_> {
    Purpose { action, permission: "pull-requests: read", repeatable: true }
}

#[async_trait]
impl Observe for GitHub {
    fn abilities(&self) -> Abilities {
        Abilities {
            kind: crate::domain::facts::ForgeKind::GitHub,
            hosted: true,
            sigil: '#',
            pull_refs: "refs/pull/",
            body_chars: 65_536,
            pipeline_statuses: false,
            suggestions: Suggestions::Spanned,
            resolves_threads: true,
        }
    }

    fn repository(&self) -> &Repository {
        &self.repository
    }

    fn now(&self) -> Timestamp {
        self.api.transport.rest.now()
    }

    async fn pull(&self, subject: &Subject) -> Result<Pull> {
        let number = wire::number(subject)?;
        let action = format!("read pull request {number}");
        let (query, at) = (operation!("Pull"), "/repository/pullRequest");
        let pull = self.api.query(reading(&action), query, json!({ "number": number }), at);
        pull.await.map(|pull: wire::Pull| pull.into())
    }

    async fn open_pulls(&self) -> Result<Vec<Listing>> {
        let rows = self.api.all::<wire::Listing>(Paged {
            purpose: reading("list the open pull requests"),
            operation: operation!("OpenPulls"),
            variables: json!({}),
            at: "/repository/pullRequests",
        });
        Ok(rows.await?.into_iter().map(Into::into).collect())
    }

    async fn merged_pulls(&self, count: usize) -> Result<Vec<Subject>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Merged {
            number: Number,
            merged_at: Option<Timestamp>,
            updated_at: Timestamp,
        }
        let list = Paged {
            purpose: reading("list the merged pull requests"),
            operation: operation!("MergedPulls"),
            variables: json!({}),
            at: "/repository/pullRequests",
        };
        // GitHub sorts only by the last update, so no later row was merged after this page's last.
        let enough = |rows: &[Merged]| {
            let horizon = rows.last().map(|row| row.updated_at);
            rows.iter().filter(|row| row.merged_at >= horizon).count() >= count
        };
        let mut rows = self.api.resume(list, None, enough).await?;
        rows.sort_by_key(|row| Reverse((row.merged_at, row.number)));
        Ok(rows.iter().take(count).map(|row| Subject::Pull(row.number)).collect())
    }

    async fn conversation(&self, subject: &Subject) -> Result<crate::domain::facts::Conversation> {
        let number = wire::number(subject)?;
        let action = format!("read the comments of pull request {number}");
        let comments = self.api.all::<wire::Comment>(Paged {
            purpose: reading(&action),
            operation: operation!("Comments"),
            variables: json!({ "number": number }),
            at: "/repository/pullRequest/comments",
        });
        Ok(crate::domain::facts::Conversation {
            comments: comments.await?.into_iter().map(Into::into).collect(),
            reviews: Vec::new(),
        })
    }

    async fn threads(&self, subject: &Subject) -> Result<Vec<Thread>> {
        self.read_threads(wire::number(subject)?).await
    }

    /// The combined status omits creators, so this reads the whole history, newest first.
    async fn statuses(&self, slot: &Slot) -> Result<Vec<PostedStatus>> {
        let Slot::Commit(commit) = slot else { return Ok(Vec::new()) };
        let action = format!("read the statuses of {}", commit.short());
        let purpose = Purpose { action: &action, permission: "statuses: read", repeatable: true };
        let route = ["commits", commit.as_ref(), "statuses"];
        let mut history: Vec<wire::Status> = self.api.list(purpose, &route).await?;
        let mut seen = HashSet::new();
        history.retain(|status| {
            let context = status.context.to_lowercase();
            context.starts_with("rallygate") && seen.insert(context)
        });
        Ok(history.into_iter().map(Into::into).collect())
    }

    async fn access(&self, user: &Login) -> Result<Access> {
        #[derive(Deserialize)]
        struct Rights {
            permission: String,
        }
        let action = format!("read the rights of {user}");
        let purpose = Purpose { action: &action, permission: "metadata: read", repeatable: true };
        let url = self.api.address.route(&["collaborators", user.as_ref(), "permission"]);
        let reply = self.api.exchange(&Request::get(purpose, url)).await?;
        if reply.status == StatusCode::NOT_FOUND {
            return Ok(Access::Outsider);
        }
        // GitHub reports `maintain` as `write`, and `triage` as `read`.
        Ok(match self.api.parse::<Rights>(purpose, reply)?.permission.as_str() {
            "admin" => Access::Admin,
            "write" => Access::Writer,
            _ => Access::Outsider,
        })
    }

    async fn issue(&self, number: Number) -> Result<Option<Issue>> {
        #[derive(Deserialize)]
        struct Text {
            title: String,
            body: String,
        }
        let Ok(small) = i32::try_from(number.0) else { return Ok(None) };
        let action = format!("read issue {number}");
        let purpose = Purpose { action: &action, permission: "issues: read", repeatable: true };
        let variables = json!({ "number": small });
        match self.api.query(purpose, operation!("Issue"), variables, "/repository/issue").await {
            Ok(Some(Text { title, body })) => Ok(Some(Issue {
                url: String::new(),
                author: Login::new("ghost"),
                open: true,
                labels: Vec::new(),
                updated_at: jiff::Timestamp::default(),
                number,
                title,
                body,
            })),
            Ok(None) => Ok(None),
            Err(fault) if matches!(fault.code, Code::NotFound | Code::Unauthorized) => Ok(None),
            Err(fault) => Err(fault),
        }
    }

    async fn queue(&self) -> Result<Vec<QueueEntry>> {
        self.read_queues().await
    }
}

impl crate::forge::Pulls for GitHub {}
impl crate::forge::Merges for GitHub {}
impl crate::forge::Issues for GitHub {}
