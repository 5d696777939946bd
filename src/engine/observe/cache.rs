//! What a run remembers between its observations.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use crate::domain::digest::Digest;
use crate::domain::digest::PolicyDigest;
use crate::domain::facts::{Access, Move, Pull};
use crate::domain::fault::Result;
use crate::domain::grounds::{Difference, Ground};
use crate::domain::ids::{Login, Oid, Subject};
use crate::domain::merge::Check;
use crate::domain::path::RepoPath;
use crate::domain::people::{Group, Push};
use crate::domain::record::DocumentRequest;
use crate::journal::Version;
use crate::policy::Policy;
use crate::policy::codeowners::CodeOwners;
use crate::rules::input::{Pinned, Places, Spending};

/// What one run has already looked up about one subject, so that it asks for nothing twice.
#[derive(Default)]
pub struct ObserveCache {
    /// The pull request as it was last read, even if the rest of that observation failed.
    pub pull: Option<Pull>,
    pub policy: Option<Arc<Policy>>,
    pub says_advisory: Option<bool>,
    pub(super) pinned: Option<Cached<PinnedCommits, Arc<Pinned>>>,
    pub(super) code: CodeLookups,
    pub(super) access: Vec<(Login, Access)>,
    /// The present logins of the accounts that were looked up by id.
    pub(super) accounts: Vec<Login>,
    /// The pushes to a branch, by its pull request and head.
    pub(super) pushes: Option<Cached<(Subject, Oid), Vec<Push>>>,
    pub(super) members: BTreeMap<Group, Result<Vec<Login>>>,
    /// CODEOWNERS, by the commit of the default branch that it was read from.
    pub(super) owners: Option<Cached<Oid, Option<Arc<CodeOwners>>>>,
    /// The CI checks of commits other than the head.
    pub(super) checks: BTreeMap<Oid, Vec<Check>>,
    /// The names of the checks that the last merged pull requests had.
    pub(super) usual_checks: Option<Vec<String>>,
    /// For a document, the request for its review.
    pub(super) document_request: Option<DocumentRequest>,
    /// Whether the snapshot is only for a report, which does not need the posted statuses.
    pub(super) is_report: bool,
    /// The moves of the head and the target, if the forge sent them along with the pull request.
    pub(super) moves: Option<Vec<Move>>,
    /// A version of the journal at which we know that we have opened no thread. While the journal
    /// stays at it, the threads need not be fetched to look for ours.
    pub version_without_threads: Option<Version>,
}

/// What has been looked up in the code of one head and one target.
#[derive(Default)]
pub struct CodeLookups {
    pub places: Places,
    /// The trial merge, once it has been made. The inner `None` stands for conflicts.
    pub merged: Option<Option<Oid>>,
    pub grounds: BTreeMap<Ground, Option<Arc<Difference>>>,
    pub on_target: BTreeMap<RepoPath, Digest>,
}

/// A value, and the input that it was computed from.
pub struct Cached<K, V> {
    pub key: K,
    pub value: V,
}

impl<K: PartialEq, V> Cached<K, V> {
    /// The value in `slot`, if it was computed from `key`.
    pub fn get<'a>(slot: &'a Option<Self>, key: &K) -> Option<&'a V> {
        slot.as_ref().filter(|cached| cached.key == *key).map(|cached| &cached.value)
    }
}

/// The commits that decide what is under review.
#[derive(PartialEq)]
pub struct PinnedCommits {
    pub head: Oid,
    /// The tip of the target branch.
    pub target: Oid,
    /// The tip of the default branch.
    pub trusted: Oid,
    /// A file that the policy extends can change while those commits stay the same.
    pub policy: Option<PolicyDigest>,
}

/// What each subject has spent in one month.
#[derive(Default)]
pub struct MonthlySpending {
    pub month_start: Timestamp,
    /// The commit of the journal branch that the sums are as of.
    pub up_to: Option<Oid>,
    pub by_subject: BTreeMap<Subject, Spending>,
}
