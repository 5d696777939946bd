//! Reads who pushed to a merge request's branch.
//!
//! The versions of the diff give each head, and the system notes "added N commits" give the pushers.
//! A push may leave no note, and a note comes a moment after its version.

use serde::Deserialize;

use super::connect::GitLab;
use super::topic::{Topic, iid};
use crate::domain::facts::Pull;
use crate::domain::fault::Result;
use crate::domain::ids::{Login, Oid};
use crate::domain::people::Push;

#[derive(Deserialize)]
struct Version {
    id: u64,
    head_commit_sha: Option<Oid>,
}

impl GitLab {
    pub(super) async fn read_pushes(&self, pull: &Pull) -> Result<Vec<Push>> {
        let iid = iid(&pull.subject)?;
        let mut versions: Vec<Version> = self.versions(iid).await?;
        versions.sort_by_key(|version| version.id);
        let heads = versions.into_iter().map(|version| version.head_commit_sha).collect();
        let notes = self.notes(Topic::MergeRequest(iid)).await?.system.into_iter();
        let pushers = notes.filter(|it| is_push(&it.body)).map(|it| self.remember_user(it.author));
        // Whoever opened the merge request stands for its first head.
        Ok(pair(heads, std::iter::once(pull.author.clone()).chain(pushers).collect()))
    }
}

fn is_push(note: &str) -> bool {
    matches!(
        note.split_whitespace().take(3).collect::<Vec<_>>()[..],
        ["added", count, "commit" | "commits"] if count.parse::<u64>().is_ok()
    )
}

/// Gives each head its pusher. Unless there is exactly one for each, none is known.
fn pair(mut heads: Vec<Option<Oid>>, pushers: Vec<Login>) -> Vec<Push> {
    // A retarget makes a new version with the same head.
    heads.dedup();
    if heads.len() != pushers.len() {
        return heads.into_iter().map(|head| Push { by: None, head }).collect();
    }
    heads.into_iter().zip(pushers).map(|(head, by)| Push { by: Some(by), head }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_note_about_commits_is_a_push() {
        assert!(is_push("added 1 commit\n\n<ul><li>abc - Fix</li></ul>"));
        assert!(is_push("added 12 commits"));
        assert!(!is_push("added 1 design") && !is_push("added ~bug label"));
    }

    #[test]
    fn a_push_without_a_note_leaves_every_pusher_unknown() {
        let pushers = |heads: &[u8], users: &[&str]| {
            let heads = heads.iter().map(|byte| Some(Oid::from_bytes(&[*byte; 20]))).collect();
            let pushes = pair(heads, users.iter().map(|user| Login::new(*user)).collect());
            let name = |push: Push| push.by.map_or("?".into(), |by| by.to_string());
            pushes.into_iter().map(name).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(pushers(&[1, 1, 2], &["bot", "bob"]), "bot bob");
        assert_eq!(pushers(&[1, 2, 3], &["bot", "bot"]), "? ? ?");
    }
}
