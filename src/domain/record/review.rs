//! Records of a rally: what is under review, what the seats reported, and what the judge ruled.

use std::collections::BTreeMap;
use std::ops::Range;

use super::call::AgentCall;
use crate::domain::digest::{FileDigest, Identity, ScopeDigest, SetupDigest, TextDigest};
use crate::domain::finding::{Axis, Report, Ruling};
use crate::domain::grounds::Grounds;
use crate::domain::ids::{AgentName, CommentId, FindingId, Oid, RecordId};
use crate::domain::path::RepoPath;

/// Records that a rally started, or that it moved to a new head that carries the same change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pin {
    pub head: Oid,
    pub base: Oid,
    pub identity: Identity,
    pub rally: u32,
    /// How many times someone has asked for a fresh review of this version of the change.
    pub round: u32,
    pub required: Vec<AgentName>,
    pub bonus: Vec<AgentName>,
    /// Those of `required` that only a rule requires.
    pub added: Vec<AgentName>,
    /// The digest of `files`.
    pub scope: ScopeDigest,
    /// The files to review, each with the digest of its diff. To save space, it is empty if an
    /// earlier record lists the same `scope`, or if `delta` is set.
    pub files: BTreeMap<RepoPath, FileDigest>,
    pub delta: Option<FilesDelta>,
}

/// A list of files, given by how it differs from that of an earlier record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FilesDelta {
    /// The earlier record's scope.
    pub since: ScopeDigest,
    /// The files that are new, or have another diff.
    pub changed: BTreeMap<RepoPath, FileDigest>,
    pub removed: Vec<RepoPath>,
}

/// What one review job is asked to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    pub identity: Identity,
    pub head: Oid,
    pub rally: u32,
    pub round: u32,
    pub axis: Axis,
    /// The digest of what the review depends on besides the change: the model, the axis, the
    /// guidance and, for the spec axis, the title and description.
    pub setup: SetupDigest,
    /// The ranges of the diff to read, counted in units, the smallest pieces that a diff is split
    /// into.
    pub units: Vec<Range<u32>>,
    /// The newest comment at the time the job started. The reviewer's marker comment must be newer.
    pub after: Option<CommentId>,
    /// Whether the reviewer could see restricted paths.
    pub restricted: bool,
    /// Whether it is only about grounds that have changed since the seat's review.
    pub is_recheck: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Review {
    pub by: AgentCall,
    pub of: Assignment,
    pub report: Report,
    /// `None` in the records of release 0.1.
    pub grounds: Option<Grounds>,
}

/// Gives each claim of one review, in order, the id of a new or a known finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pooled {
    pub review: RecordId,
    pub sightings: Vec<Sighting>,
}

/// Links one claim to its finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sighting {
    pub finding: FindingId,
    /// The digest of the cited file's diff, if the change touches it.
    pub file: Option<FileDigest>,
    /// The digest of the cited lines, if the quote was found.
    pub code: Option<TextDigest>,
    /// Whether the claim is about lines that the same seat had already reviewed in an earlier
    /// rally.
    pub late: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Judgement {
    pub by: AgentCall,
    pub identity: Identity,
    pub rulings: Vec<Ruled>,
}

/// A ruling, and what the judge knew when making it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ruled {
    pub ruling: Ruling,
    /// Whether the code that the ruling cites exists.
    pub evidence_found: bool,
    /// How many of the finding's sightings the judge was shown.
    pub sightings: usize,
    /// The newest reply in its thread that the judge was shown.
    pub reply: Option<CommentId>,
    /// Whether the judge was shown a new dispute.
    pub is_disputed: bool,
}

impl Ruled {
    /// Whether the judge was shown a reply or a dispute for this ruling.
    pub fn answers_someone(&self) -> bool {
        self.reply.is_some() || self.is_disputed
    }
}

/// A seat has finished its review, and we have read its marker comment back from the forge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt {
    pub agent: AgentName,
    pub identity: Identity,
    pub round: u32,
    /// The [`Assignment::setup`] of each axis that was reviewed.
    pub setups: Vec<SetupDigest>,
    pub scope: ScopeDigest,
    /// The files of `scope`, listed as in a [`Pin`].
    pub files: BTreeMap<RepoPath, FileDigest>,
    pub delta: Option<FilesDelta>,
    /// The marker comment. `None` on the local forge, which has no comments.
    pub comment: Option<CommentId>,
}
