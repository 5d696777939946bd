//! Moves a branch of a repository on this disk, without harming anyone's uncommitted work.

mod checkout;
mod merge;
#[cfg(test)]
mod tests;

use git2::{ErrorCode, Repository};

use super::commit::signature;
use super::{Error, Pushed, Repo, absent_is_none, owned, raw};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Oid};
use crate::domain::merge::Method;

impl Repo {
    /// Like `git merge --ff-only`, from `expected` and nowhere else; `None` makes the branch. A
    /// checkout of the branch follows, and if uncommitted work is in the way nothing happens.
    pub async fn advance(
        &self,
        branch: &Branch,
        expected: Option<&Oid>,
        commit: &Oid,
    ) -> Result<Pushed> {
        let (expected, commit) = (expected.map(raw).transpose()?, raw(commit)?);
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
        let (target, head) = (raw(target)?, raw(head)?);
        self.with(move |repo| Ok(merge::merged(repo, target, head, method, &message)?.map(owned)))
            .await
    }
}

fn advance(
    repo: &Repository,
    branch: &str,
    expected: Option<git2::Oid>,
    commit: git2::Oid,
) -> Result<Pushed, Error> {
    let name = format!("refs/heads/{branch}");
    if name.contains('\0') || !git2::Reference::is_valid_name(&name) {
        let message = format!("`{branch}` is not a branch's name");
        return Err(Fault::new(Code::InvalidInput, message, "choose another name").into());
    }
    // The lock is held until the checkouts have followed, so nobody commits in between.
    let mut transaction = repo.transaction()?;
    match transaction.lock_ref(&name) {
        Ok(()) => {}
        Err(error) if error.code() == ErrorCode::Locked => {
            return Ok(Pushed::Rejected(format!(
                "another git process holds `{name}.lock`; run again, or remove it if none is running"
            )));
        }
        Err(error) => {
            return Ok(Pushed::Rejected(format!("cannot write `{name}`: {}", error.message())));
        }
    }
    let tip = |name: &str| absent_is_none(repo.refname_to_id(name));
    let local = tip(&name)?;
    if local.or(tip(&format!("refs/remotes/origin/{branch}"))?) != expected {
        return Ok(Pushed::Moved);
    }
    repo.find_commit(commit)?;
    if let Some(from) = expected
        && from != commit
        && !repo.graph_descendant_of(commit, from)?
    {
        return Ok(Pushed::Rejected(format!("{commit} is not a fast-forward of `{branch}`")));
    }
    if let Some(obstacle) = checkout::follow(repo, &name, local, commit)? {
        return Ok(Pushed::Rejected(obstacle));
    }
    transaction.set_target(&name, commit, Some(&signature()?), "rallygate: fast-forward")?;
    transaction.commit()?;
    Ok(Pushed::Done)
}
