//! Lists the merged merge requests on GitLab, each with the commit that it became.

use async_trait::async_trait;
use jiff::Timestamp;
use serde::Deserialize;

use super::api::{encode, repeatable};
use super::connect::GitLab;
use super::wire::User;
use crate::domain::fault::Result;
use crate::domain::history::MergedPull;
use crate::domain::ids::{Branch, Number, Oid, Subject};
use crate::forge::History;

#[derive(Deserialize)]
struct Row {
    iid: Number,
    web_url: String,
    title: String,
    author: User,
    sha: Option<Oid>,
    target_branch: Branch,
    /// A fast-forward has neither this nor, unless it squashes, the next.
    merge_commit_sha: Option<Oid>,
    squash_commit_sha: Option<Oid>,
    merge_user: Option<User>,
    merged_at: Option<Timestamp>,
}

#[async_trait]
impl History for GitLab {
    async fn merged_since(&self, since: Timestamp) -> Result<Vec<MergedPull>> {
        let since = encode(&since.max(Timestamp::UNIX_EPOCH).to_string());
        let filter = format!("state=merged&order_by=created_at&sort=asc&updated_after={since}");
        let path = self.path(&format!("merge_requests?{filter}"));
        let rows: Vec<Row> =
            self.api.list(repeatable("list the merged merge requests"), &path).await?;
        let merged = |row: Row| {
            let head = row.sha?;
            Some(MergedPull {
                subject: Subject::Pull(row.iid),
                url: Some(row.web_url),
                title: row.title,
                author: row.author.username,
                commit: row
                    .merge_commit_sha
                    .or(row.squash_commit_sha)
                    .unwrap_or_else(|| head.clone()),
                head,
                target: row.target_branch,
                merged_by: row.merge_user.map(|user| user.username),
                merged_at: row.merged_at,
            })
        };
        Ok(rows.into_iter().filter_map(merged).collect())
    }
}
