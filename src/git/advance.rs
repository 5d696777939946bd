//! Moves a branch of a repository on this disk, without harming anyone's uncommitted work.

mod merge;
#[cfg(test)]
mod tests;
mod worktrees;

use git2::{ErrorCode, Repository};

use super::commit::signature;
use super::error::{Error, absent_is_none};
use super::oid::{from_git2, to_git2};
use super::refs::RefUpdate;
use super::repo::Repo;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Oid};
use crate::domain::merge::Method;

impl Repo {
    /// Like `git merge --ff-only`, but only if the branch is at `expected`; `None` creates it. Any
    /// working tree of the branch is updated too. If uncommitted work is in the way, nothing changes.
    pub async fn advance(
        &self,
        branch: &Branch,
        expected: Option<&Oid>,
        commit: &Oid,
    ) -> Result<RefUpdate> {
        let (expected, commit) = (expected.map(to_git2).transpose()?, to_git2(commit)?);
        let branch = branch.to_string();
        self.with(move |repo| advance(repo, &branch, expected, commit)).await
    }

    /// The commit that `target` becomes once `head` is merged into it. `None` on a conflict.
    pub async fn merged(
        &self,
        target: &Oid,
        head: &Oid,
        method: Method,
        message: String,
    ) -> Result<Option<Oid>> {
        let (target, head) = (to_git2(target)?, to_git2(head)?);
        self.with(move |repo| {
            Ok(merge::merged(repo, target, head, method, &message)?.map(from_git2))
        })
        .await
    }
}

fn advance(
    repo: &Repository,
    branch: &str,
    expected: Option<git2::Oid>,
    commit: git2::Oid,
) -> Result<RefUpdate, Error> {
    let name = format!("refs/heads/{branch}");
    if name.contains('\0') || !git2::Reference::is_valid_name(&name) {
        let message = format!("`{branch}` is not a branch's name");
        return Err(Fault::new(Code::InvalidInput, message, "choose another name").into());
    }
    // The lock is held until the working trees are updated, so nobody commits in between.
    let mut transaction = repo.transaction()?;
    match transaction.lock_ref(&name) {
        Ok(()) => {}
        Err(error) if error.code() == ErrorCode::Locked => {
            return Ok(RefUpdate::Rejected(format!(
                "another git process holds `{name}.lock`; run again, or remove it if none is running"
            )));
        }
        Err(error) => {
            return Ok(RefUpdate::Rejected(format!("cannot write `{name}`: {}", error.message())));
        }
    }
    let tip = |name: &str| absent_is_none(repo.refname_to_id(name));
    let local = tip(&name)?;
    if local.or(tip(&format!("refs/remotes/origin/{branch}"))?) != expected {
        return Ok(RefUpdate::Moved);
    }
    repo.find_commit(commit)?;
    if let Some(from) = expected
        && from != commit
        && !repo.graph_descendant_of(commit, from)?
    {
        return Ok(RefUpdate::Rejected(format!("{commit} is not a fast-forward of `{branch}`")));
    }
    if let Some(obstacle) = worktrees::update(repo, &name, local, commit)? {
        return Ok(RefUpdate::Rejected(obstacle));
    }
    transaction.set_target(&name, commit, Some(&signature()?), "rallygate: fast-forward")?;
    transaction.commit()?;
    Ok(RefUpdate::Done)
}
