//! Lists the merged pull requests on GitHub, each with the commit that it became.

use async_trait::async_trait;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::connect::GitHub;
use super::graphql::{PagedQuery, operation};
use super::observe::reading;
use super::wire::{self, Actor};
use crate::domain::fault::Result;
use crate::domain::history::MergedPull;
use crate::domain::ids::{Branch, Number, Oid, Subject};
use crate::forge::History;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    number: Number,
    url: String,
    title: String,
    author: Option<Actor>,
    head_ref_oid: Oid,
    base_ref_name: Branch,
    merge_commit: Option<MergeCommit>,
    merged_by: Option<Actor>,
    merged_at: Option<Timestamp>,
    updated_at: Timestamp,
}

#[derive(Deserialize)]
struct MergeCommit {
    oid: Oid,
}

#[async_trait]
impl History for GitHub {
    async fn merged_since(&self, since: Timestamp) -> Result<Vec<MergedPull>> {
        let list = PagedQuery {
            purpose: reading("list the merged pull requests"),
            operation: operation!("Landed"),
            variables: json!({}),
            at: "/repository/pullRequests",
        };
        let is_past = |rows: &[Row]| rows.last().is_some_and(|row| row.updated_at < since);
        let merged = |row: Row| MergedPull {
            subject: Subject::Pull(row.number),
            url: Some(row.url),
            title: row.title,
            author: wire::login(row.author),
            // One whose head was pushed to the target may have no commit of its own.
            commit: row.merge_commit.map_or_else(|| row.head_ref_oid.clone(), |it| it.oid),
            head: row.head_ref_oid,
            target: row.base_ref_name,
            merged_by: row.merged_by.map(|actor| wire::login(Some(actor))),
            merged_at: row.merged_at,
        };
        Ok(self.api.read_pages(list, None, is_past).await?.into_iter().map(merged).collect())
    }
}
