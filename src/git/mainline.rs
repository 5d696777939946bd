//! What an audit asks about the first-parent line of a branch.

use std::collections::HashSet;

use super::files::entry_at;
use super::oid::{from_git2, to_git2};
use super::repo::Repo;
use crate::domain::fault::Result;
use crate::domain::ids::Oid;
use crate::domain::path::RepoPath;
use crate::domain::regression::{self, LandedCommit};

impl Repo {
    pub async fn is_shallow(&self) -> Result<bool> {
        self.with(|repo| Ok(repo.is_shallow())).await
    }

    /// The first of these commits that has this file.
    pub async fn first_with(&self, commits: Vec<Oid>, path: RepoPath) -> Result<Option<Oid>> {
        self.with(move |repo| {
            for commit in commits {
                if entry_at(repo, to_git2(&commit)?, &path)?.is_some() {
                    return Ok(Some(commit));
                }
            }
            Ok(None)
        })
        .await
    }

    /// Every commit that came to a branch with the newest commits of its first-parent line, which
    /// `line` lists newest first.
    pub async fn landed_with(&self, line: &[Oid]) -> Result<Vec<LandedCommit>> {
        let line = line.iter().map(to_git2).collect::<Result<Vec<_>>>()?;
        self.with(move |repo| {
            let (Some(tip), Some(oldest)) = (line.first(), line.last()) else {
                return Ok(Vec::new());
            };
            let mut walk = repo.revwalk()?;
            walk.push(*tip)?;
            repo.find_commit(*oldest)?.parent_ids().next().map(|it| walk.hide(it)).transpose()?;
            let mut unclaimed = walk.collect::<Result<HashSet<_>, _>>()?;
            let mut landed = Vec::new();
            for (position, on_line) in line.iter().enumerate().rev() {
                let mut pending = vec![*on_line];
                while let Some(id) = pending.pop() {
                    if unclaimed.remove(&id) {
                        let commit = repo.find_commit(id)?;
                        pending.extend(commit.parent_ids());
                        let causes =
                            regression::causes_in(&String::from_utf8_lossy(commit.message_bytes()));
                        landed.push(LandedCommit { id: from_git2(id), position, causes });
                    }
                }
            }
            Ok(landed)
        })
        .await
    }
}
