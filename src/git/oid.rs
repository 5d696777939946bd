//! Converts between our object ids and git2's.

use super::error::git_fault;
use crate::domain::fault::Result;
use crate::domain::ids::Oid;

pub fn to_git2(oid: &Oid) -> Result<git2::Oid> {
    oid.as_ref().parse().map_err(git_fault)
}

pub fn from_git2(oid: git2::Oid) -> Oid {
    Oid::from_bytes(oid.as_bytes())
}
