//! Records by which runs coordinate: who may act, what was already posted, and the last state.

use jiff::Timestamp;

use crate::domain::digest::{EffectId, Identity, InputsDigest, ListingDigest, RolePartDigest};
use crate::domain::facts::{PullState, State};
use crate::domain::ids::{Branch, CommentId, Context, Login, Oid, RoleName, RunId};
use crate::domain::path::RepoPath;

/// Nothing is left to do for the subject, so a sweep may skip it while `stamp` stays the same.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settled {
    /// The digest of the subject's entry in the forge's list of open subjects, and of the policy.
    pub stamp: ListingDigest,
    /// When work becomes due even if nothing changes.
    pub until: Option<Timestamp>,
    /// The old names of the files that the change renames, if its review has grounds.
    pub renamed: Vec<RepoPath>,
}

/// One run's exclusive right to call agents and to post, until it expires or is released.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub run: RunId,
    pub identity: Identity,
    pub until: Timestamp,
}

/// We posted a comment, a thread or a reaction. This keeps us from posting it again when the
/// forge's list is out of date.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Posted {
    pub effect: EffectId,
    pub author: Login,
    /// The id of the new comment or reply. `None` for any other kind of post.
    pub comment: Option<CommentId>,
}

/// The gate's state. It is recorded before it is shown anywhere.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GateRecord {
    pub head: Oid,
    /// `None` once the pull request is closed or merged.
    pub identity: Option<Identity>,
    pub target: Branch,
    pub context: Context,
    pub pull: PullState,
    pub state: State,
    /// For each role that covers only some paths, the digest of the diff of those paths.
    pub parts: Vec<RolePartDigest>,
    /// The roles whose verdicts are still missing.
    pub owed: Vec<RoleName>,
    /// Whose approvals a pass rests on. `None` unless it is APPROVED, and in older records.
    pub approvers: Option<Vec<Login>>,
    /// Who is known to have pushed code to the change, besides its author.
    pub pushers: Vec<Login>,
    /// If a skip rule exempts the change from agent review, the part of the rule that matched.
    pub skipped: Option<String>,
    /// The digest of the state's other inputs, such as the title and the policy. A run that finds
    /// it changed appends a new record, which makes the run that holds the lease look again.
    pub inputs: InputsDigest,
    /// Whether only a person can end the state. `None` unless it is PENDING, and in older records.
    pub awaits_person: Option<bool>,
}
