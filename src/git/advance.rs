//! Moves a branch of a repository on this disk, without harming anyone's uncommitted work.

use super::{Pushed, Repo};
use crate::domain::fault::Result;
use crate::domain::ids::{Branch, Oid};
use crate::domain::merge::Method;

impl Repo {
    /// Like `git merge --ff-only`, from `expected` and nowhere else; `None` makes the branch. A
    /// checkout of the branch follows, and if uncommitted work is in the way nothing happens.
    pub async fn advance(
        &self,
        _branch: &Branch,
        _expected: Option<&Oid>,
        _commit: &Oid,
    ) -> Result<Pushed> {
        todo!()
    }

    /// The commit that `target` becomes once `head` is merged into it. `None` on a conflict.
    pub async fn merged(
        &self,
        _target: &Oid,
        _head: &Oid,
        _method: Method,
        _message: String,
    ) -> Result<Option<Oid>> {
        todo!()
    }
}
