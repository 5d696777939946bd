//! Moves a branch of a repository on this disk, without harming anyone's uncommitted work.

mod merge;
#[cfg(test)]
mod tests;
mod worktrees;

use super::oid::{from_git2, to_git2};
use super::refs::{RefUpdate, tip_of};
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
        let name = format!("refs/heads/{branch}");
        if name.contains('\0') || !git2::Reference::is_valid_name(&name) {
            let message = format!("`{branch}` is not a branch's name");
            return Err(Fault::new(Code::InvalidInput, message, "choose another name"));
        }
        let local = self.stored_refs().await?.remove(&name);
        if tip_of(&self.refs().await?, branch) != expected {
            return Ok(RefUpdate::Moved);
        }
        if let Some(from) = expected
            && from != commit
            && !self.descends(commit, from).await?
        {
            return Ok(RefUpdate::Rejected(format!(
                "{commit} is not a fast-forward of `{branch}`"
            )));
        }
        match self.checkout_of(&name).await? {
            // A run that was killed may have brought the files already.
            Some(checkout) if !checkout.has_staged(commit).await? => {
                checkout.fast_forward(commit).await
            }
            _ => self.move_ref(&name, local.as_ref(), commit).await,
        }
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
