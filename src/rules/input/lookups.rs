//! The facts that cost a request each, and are therefore fetched only where the rules need them.
//!
//! A fact that was not fetched is absent here, never empty or zero. Each rule that meets an absent
//! fact takes the side that keeps the gate shut.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::spending::Spending;
use crate::domain::digest::Digest;
use crate::domain::facts::{Access, Labelling, Move};
use crate::domain::fault::Result;
use crate::domain::grounds::{Difference, Ground};
use crate::domain::ids::{Login, Number, Oid};
use crate::domain::merge::{Check, Mergeable};
use crate::domain::path::RepoPath;
use crate::domain::people::{Group, Push};

#[derive(Clone, Debug, Default)]
pub struct Lookups {
    pub access: Vec<(Login, Access)>,
    pub members: BTreeMap<Group, Result<Vec<Login>>>,
    /// The moves of the head and of the target, as far as the forge dates them.
    pub moves: Option<Vec<Move>>,
    /// The pushes to the branch, oldest first. Without one for the head, nobody knows who pushed it.
    pub pushes: Vec<Push>,
    /// Who put the policy's label on the issue.
    pub labelling: Option<Labelling>,
    /// The pull request that exists for an issue's branch.
    pub proposal: Option<Number>,
    pub checks: Option<OtherChecks>,
    pub mergeable: Option<Mergeable>,
    /// The open pull request whose branch is this one's target. It is fetched with `mergeable`.
    pub parent: Option<Number>,
    /// A commit of ours that the branch was found to hold, although its push has no record.
    pub landed: Option<Oid>,
    /// What all other subjects have spent in this month.
    pub month: Option<Spending>,
    /// A commit with the files that the merge would give, unless it has conflicts.
    pub merged: Option<Oid>,
    /// Each ground that was checked on those files, and how it differs there, if it does.
    pub grounds: BTreeMap<Ground, Option<Arc<Difference>>>,
    /// The digests of some files at the target's tip.
    pub on_target: BTreeMap<RepoPath, Digest>,
}

/// The repository's own CI.
#[derive(Clone, Debug, Default)]
pub struct OtherChecks {
    pub on_head: Vec<Check>,
    /// If rallygate pushed the head: the checks of the last head that a person pushed.
    pub on_earlier_head: Vec<Check>,
    /// If a merge may follow: the names of the checks that merged pull requests usually had.
    pub usual: Vec<String>,
    /// If the head has no check: whether other commits show that the repository has CI.
    pub has_ci: bool,
}

impl Lookups {
    pub fn access_of(&self, user: &Login) -> Option<Access> {
        self.access.iter().find(|(login, _)| login == user).map(|(_, access)| *access)
    }

    /// The head's other checks, as far as they were fetched.
    pub fn known_checks(&self) -> &[Check] {
        self.checks.as_ref().map_or(&[], |checks| &checks.on_head)
    }
}
