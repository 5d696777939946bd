//! Reads when a merge request was pushed to or retargeted.
//!
//! A push makes a new version of the diff, and may leave no note. A retarget leaves a system note
//! and also makes a new version, with the same head as the one before. That is one move, not two.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::api::repeatable;
use super::connect::GitLab;
use super::notes::Note;
use super::topic::Topic;
use crate::domain::facts::{Move, MoveKind};
use crate::domain::fault::Result;
use crate::domain::ids::Number;

#[derive(Deserialize)]
struct Version {
    created_at: Timestamp,
    head_commit_sha: Option<String>,
}

impl GitLab {
    /// The versions of the merge request's diff.
    pub(super) async fn versions<T: DeserializeOwned>(&self, iid: Number) -> Result<Vec<T>> {
        let action = format!("read the versions of merge request !{iid}");
        let path = self.path(&format!("merge_requests/{iid}/versions"));
        self.api.list(repeatable(&action), &path).await
    }

    pub(super) async fn read_moves(&self, iid: Number) -> Result<Vec<Move>> {
        let (versions, notes) =
            tokio::try_join!(self.versions(iid), self.notes(Topic::MergeRequest(iid)))?;
        let retargets = notes.system.iter().filter(|note| is_retarget(note));
        Ok(moves(versions, retargets.map(|note| note.created_at)))
    }
}

fn is_retarget(note: &Note) -> bool {
    note.body.starts_with("changed target branch from")
        || (note.body.starts_with("deleted the ") && note.body.contains("now targets"))
}

/// Every version but the first is a move, and so is every retarget. A retarget is merged with the
/// nearest version that kept its head, and the later of their times counts.
fn moves(mut versions: Vec<Version>, retargets: impl Iterator<Item = Timestamp>) -> Vec<Move> {
    versions.sort_by_key(|version| version.created_at);
    let (mut moves, mut same_head) = (Vec::new(), Vec::new());
    for (before, version) in versions.iter().zip(versions.iter().skip(1)) {
        if version.head_commit_sha.is_some() && version.head_commit_sha == before.head_commit_sha {
            same_head.push(version.created_at);
        } else {
            moves.push(Move { kind: MoveKind::Push, at: version.created_at });
        }
    }
    for noted in retargets {
        let nearest =
            (0..same_head.len()).min_by_key(|at| noted.duration_since(same_head[*at]).abs());
        let at = nearest.map_or(noted, |at| noted.max(same_head.swap_remove(at)));
        moves.push(Move { kind: MoveKind::Retarget, at });
    }
    moves.extend(same_head.into_iter().map(|at| Move { kind: MoveKind::Retarget, at }));
    moves
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `versions` are each a time in seconds and a head, where an empty head is an unknown one.
    fn seconds(versions: &[(i64, &str)], retargets: &[i64]) -> Vec<i64> {
        let at = |second: &i64| Timestamp::from_second(*second).unwrap();
        let version = |(second, head): &(i64, &str)| Version {
            created_at: at(second),
            head_commit_sha: (!head.is_empty()).then(|| head.to_string()),
        };
        let mut moves =
            moves(versions.iter().rev().map(version).collect(), retargets.iter().map(at));
        moves.sort_by_key(|it| it.at);
        moves.into_iter().map(|it| it.at.as_second()).collect()
    }

    #[test]
    fn a_retarget_is_one_move_at_the_later_of_its_two_times() {
        assert_eq!(seconds(&[(0, "a"), (11, "a")], &[10]), [11]);
        assert_eq!(seconds(&[(0, "a"), (10, "a")], &[11]), [11]);
        assert_eq!(seconds(&[(0, "a"), (10, "a"), (20, "a")], &[11, 21]), [11, 21]);
    }

    #[test]
    fn no_other_move_is_lost() {
        assert_eq!(seconds(&[(0, "a")], &[]), [0; 0]);
        assert_eq!(seconds(&[(0, "a")], &[10]), [10]);
        assert_eq!(seconds(&[(0, "a"), (10, "b")], &[10]), [10, 10]);
        assert_eq!(seconds(&[(0, ""), (10, "")], &[10]), [10, 10]);
        assert_eq!(seconds(&[(0, "a"), (5, "a"), (10, "a")], &[10]), [5, 10]);
    }
}
