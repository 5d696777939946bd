//! Commits, and the pull requests that put them on a branch.

use jiff::Timestamp;

use super::ids::{Branch, Login, Oid, Subject};

#[derive(Clone, Debug)]
pub struct Commit {
    pub id: Oid,
    pub first_parent: Option<Oid>,
    /// The second parent of a merge commit.
    pub merged: Option<Oid>,
    pub author: String,
    pub authored_at: Timestamp,
    pub message: String,
    /// The committer's date.
    pub at: Timestamp,
}

impl Commit {
    pub fn title(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    /// What a rebase keeps of it.
    pub fn likeness(&self) -> (&str, Timestamp, &str) {
        (&self.author, self.authored_at, self.title())
    }
}

#[derive(Clone, Debug)]
pub struct MergedPull {
    pub subject: Subject,
    pub url: Option<String>,
    pub title: String,
    pub author: Login,
    pub head: Oid,
    pub target: Branch,
    /// The last commit that it put on the target.
    pub commit: Oid,
    /// The local forge knows neither of these.
    pub merged_by: Option<Login>,
    pub merged_at: Option<Timestamp>,
}
