//! Finds the commits that merge queues are testing, and the pull requests in each.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::json;

use super::connect::GitHub;
use super::graphql::{PagedQuery, operation};
use super::observe::reading;
use crate::domain::facts::QueueEntry;
use crate::domain::fault::Result;
use crate::domain::ids::{Branch, Number, Oid, Subject};
use crate::forge::rest::Purpose;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    position: i64,
    /// Absent until the queue has built it.
    head_commit: Option<Commit>,
    pull_request: Option<Member>,
}

#[derive(Deserialize)]
struct Commit {
    oid: Oid,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Member {
    number: Number,
    head_ref_oid: Oid,
}

impl GitHub {
    pub(super) async fn read_queues(&self) -> Result<Vec<QueueEntry>> {
        let mut commits = Vec::new();
        for target in self.queueing_branches().await? {
            let entries = self.entries(&target).await?;
            commits.extend(queue_commits(&target, entries));
        }
        Ok(commits)
    }

    /// The branches whose merge queue is testing a commit. GitHub has no list of queues, but each
    /// such commit has a temporary branch that is named after the target.
    async fn queueing_branches(&self) -> Result<BTreeSet<Branch>> {
        #[derive(Deserialize)]
        struct Ref {
            r#ref: String,
        }
        let action = "list the merge queues' branches";
        let purpose = Purpose { action, permission: "contents: read", repeatable: true };
        let url = self.api.address.route(&["git", "matching-refs", "heads", "gh-readonly-queue"]);
        let refs: Vec<Ref> = self.api.get(purpose, url).await?;
        let targets = refs.iter().filter_map(|found| {
            let name = found.r#ref.strip_prefix("refs/heads/gh-readonly-queue/")?;
            name.rsplit_once("/pr-").map(|(target, _)| Branch::new(target))
        });
        Ok(targets.collect())
    }

    async fn entries(&self, target: &Branch) -> Result<Vec<Entry>> {
        let action = format!("read the merge queue of {target}");
        let list = PagedQuery {
            purpose: reading(&action),
            operation: operation!("MergeQueue"),
            variables: json!({ "branch": target }),
            at: "/repository/mergeQueue/entries",
        };
        Ok(self.api.all_if_exists(list).await?.unwrap_or_default())
    }
}

/// The commits under test. Each holds its own pull request and all that are ahead of it in the
/// queue.
fn queue_commits(target: &Branch, mut entries: Vec<Entry>) -> Vec<QueueEntry> {
    entries.sort_by_key(|entry| entry.position);
    let (mut members, mut commits) = (Vec::new(), Vec::new());
    for entry in entries {
        let Some(member) = entry.pull_request else {
            let position = entry.position;
            tracing::warn!(
                "the merge queue of {target} hides its entry {position}, \
                 so the commits from there on get no status"
            );
            break;
        };
        members.push((Subject::Pull(member.number), member.head_ref_oid));
        if let Some(Commit { oid }) = entry.head_commit {
            commits.push(QueueEntry {
                commit: oid,
                target: target.clone(),
                members: members.clone(),
            });
        }
    }
    commits
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(position: u8, built: bool, known: bool) -> Entry {
        let oid = Oid::from_bytes(&[position; 20]);
        Entry {
            position: position.into(),
            head_commit: built.then(|| Commit { oid: oid.clone() }),
            pull_request: known
                .then(|| Member { number: Number(position.into()), head_ref_oid: oid }),
        }
    }

    fn sizes(entries: Vec<Entry>) -> Vec<usize> {
        queue_commits(&Branch::new("main"), entries)
            .iter()
            .map(|commit| commit.members.len())
            .collect()
    }

    #[test]
    fn a_commit_holds_every_entry_ahead_of_it_built_or_not() {
        let entries = vec![entry(3, true, true), entry(1, true, true), entry(2, false, true)];
        assert_eq!(sizes(entries), [1, 3]);
    }

    #[test]
    fn a_commit_with_an_unknown_member_is_never_offered() {
        let entries = vec![entry(1, true, true), entry(2, true, false), entry(3, true, true)];
        assert_eq!(sizes(entries), [1]);
    }
}
