//! Reads pull requests, comments, statuses and people's rights from GitHub.

use std::cmp::Reverse;

use async_trait::async_trait;
use jiff::Timestamp;
use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::json;

use super::adapter::GitHubAdapter;
use super::connect::GitHub;
use super::graphql::{PagedQuery, operation};
use super::transport::Request;
use super::wire;
use crate::domain::facts::{
    Abilities, Access, Conversation, ForgeKind, Issue, Labelling, Listing, Move, PostedStatus,
    Pull, QueueEntry, Repository, StatusSlot, Suggestions, Thread,
};
use crate::domain::fault::Result;
use crate::domain::ids::{AccountId, Branch, Login, Number, Subject};
use crate::domain::merge::{Check, Mergeable};
use crate::domain::people::{Group, Push};
use crate::forge::Adapter as _;
use crate::forge::rest::Purpose;
use crate::forge::spelling::is_ours;
use crate::forge::{Discussed, Observe, Which};

/// The purpose of a read that needs `pull-requests: read`.
pub fn reading(action: &str) -> Purpose<'_> {
    Purpose { action, permission: "pull-requests: read", repeatable: true }
}

#[async_trait]
impl Observe for GitHub {
    fn abilities(&self) -> Abilities {
        Abilities {
            kind: ForgeKind::GitHub,
            hosted: true,
            sigil: '#',
            pull_refs: "refs/pull/",
            body_chars: 65_536,
            pipeline_statuses: false,
            reviews_keep_their_commit: false,
            suggestions: Suggestions::Spanned,
        }
    }

    fn codeowners_paths(&self) -> Vec<&'static str> {
        GitHubAdapter.codeowners_paths().to_vec()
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
        let (query, at) = (operation!("Pull", "PullFacts"), "/repository/pullRequest");
        let pull = self.api.query(reading(&action), query, json!({ "number": number }), at);
        pull.await.map(|pull: wire::Pull| pull.into())
    }

    async fn open_pulls(&self) -> Result<Vec<Listing>> {
        let rows = self.api.all::<wire::Listing>(PagedQuery {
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
        let list = PagedQuery {
            purpose: reading("list the merged pull requests"),
            operation: operation!("MergedPulls"),
            variables: json!({}),
            at: "/repository/pullRequests",
        };
        // GitHub sorts only by the last update. No row on a later page can have been merged after
        // the last row so far was updated.
        let enough = |rows: &[Merged]| {
            let oldest_update = rows.last().map(|row| row.updated_at);
            rows.iter().filter(|row| row.merged_at >= oldest_update).count() >= count
        };
        let mut rows = self.api.read_pages(list, None, enough).await?;
        rows.sort_by_key(|row| Reverse((row.merged_at, row.number)));
        Ok(rows.iter().take(count).map(|row| Subject::Pull(row.number)).collect())
    }

    async fn conversation(&self, subject: &Subject) -> Result<Conversation> {
        match subject {
            Subject::Issue(number) => self.issue_conversation(wire::issue_number(*number)?).await,
            other => self.pull_conversation(wire::number(other)?).await,
        }
    }

    async fn open_conversations(&self) -> Result<Vec<Discussed>> {
        self.read_open_conversations().await
    }

    async fn moves(&self, pull: &Pull) -> Result<Vec<Move>> {
        self.last_moves(wire::number(&pull.subject)?).await
    }

    async fn threads(&self, subject: &Subject) -> Result<Vec<Thread>> {
        self.read_threads(wire::number(subject)?).await
    }

    async fn statuses(&self, slot: &StatusSlot) -> Result<Vec<PostedStatus>> {
        let StatusSlot::Commit(commit) = slot else { return Ok(Vec::new()) };
        let statuses = self.latest_statuses(commit).await?.into_iter();
        Ok(statuses
            .filter(|status| is_ours(&status.context.to_lowercase()))
            .map(Into::into)
            .collect())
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

    async fn account(&self, id: AccountId) -> Result<Option<Login>> {
        self.read_account(id).await
    }

    async fn pushes(&self, pull: &Pull) -> Result<Vec<Push>> {
        self.read_pushes(pull).await
    }

    async fn members(&self, group: &Group) -> Result<Vec<Login>> {
        self.read_members(group).await
    }

    async fn issue(&self, number: Number) -> Result<Option<Issue>> {
        self.read_issue(number).await
    }

    async fn issues(&self, label: &str, which: Which) -> Result<Vec<Issue>> {
        self.read_issues(label, which).await
    }

    async fn recent_issues(&self, since: Timestamp) -> Result<Vec<Issue>> {
        self.read_recent_issues(since).await
    }

    async fn labelling(&self, issue: Number, label: &str) -> Result<Option<Labelling>> {
        self.read_labelling(issue, label).await
    }

    async fn pull_from(&self, branch: &Branch) -> Result<Option<Number>> {
        self.newest_pull_from(branch).await
    }

    async fn checks(&self, slot: &StatusSlot) -> Result<Vec<Check>> {
        self.read_checks(slot).await
    }

    async fn mergeable(&self, pull: &Pull) -> Result<Mergeable> {
        self.read_mergeable(pull).await
    }

    async fn queue(&self) -> Result<Vec<QueueEntry>> {
        self.read_queues().await
    }
}
