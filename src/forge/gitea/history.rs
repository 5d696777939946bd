//! Lists the merged pull requests on Gitea, each with the commit that it became.

use std::ops::ControlFlow;

use async_trait::async_trait;
use jiff::Timestamp;

use super::client::{READ_REPOSITORY, read};
use super::connect::Gitea;
use super::pulls::to_pull;
use super::wire;
use crate::domain::facts::Pull;
use crate::domain::fault::Result;
use crate::domain::history::MergedPull;
use crate::domain::ids::Oid;
use crate::forge::History;

#[async_trait]
impl History for Gitea {
    async fn merged_since(&self, since: Timestamp) -> Result<Vec<MergedPull>> {
        let mut rows = Vec::new();
        let take = |page: Vec<wire::Pull>| {
            let is_past = page.last().is_some_and(|row| row.updated_at < since);
            let count = page.len();
            rows.extend(page.into_iter().filter(|row| row.merged));
            if is_past { ControlFlow::Break(()) } else { ControlFlow::Continue(count) }
        };
        let purpose = read("list the merged pull requests", READ_REPOSITORY);
        self.client.pages(purpose, self.pulls_url("state=closed&sort=recentupdate"), take).await?;
        rows.into_iter().map(merged).collect()
    }
}

fn merged(mut row: wire::Pull) -> Result<MergedPull> {
    let merged_by = row.merged_by.take().map(|user| user.login);
    let commit = row.merge_commit_sha.take().and_then(|id| Oid::try_from(id).ok());
    let Pull { subject, url, title, author, head, target, merged_at, .. } = to_pull(row)?;
    let commit = commit.unwrap_or_else(|| head.clone());
    Ok(MergedPull { subject, url, title, author, head, target, commit, merged_by, merged_at })
}
