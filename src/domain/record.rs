//! What the journal remembers about one subject. `journal/` owns the stored form.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;

use super::facts::{PullState, State};
use super::finding::{Axis, Failure, Report, Ruling, Usage};
use super::ids::{
    AgentName, Branch, CommentId, Context, Digest, FindingId, Identity, Login, Model, Oid,
    Provider, RecordId, RunId,
};
use super::path::RepoPath;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub id: RecordId,
    /// By the forge's clock. Order is by line, never by this.
    pub at: Timestamp,
    pub entry: Entry,
}

impl Record {
    /// A record whose id derives from its kind and its cause, so that one fact is one record.
    pub fn new(cause: &[&str], at: Timestamp, entry: Entry) -> Self {
        let digest = Digest::of([entry.kind()].iter().chain(cause));
        Self { id: RecordId::new(digest.to_string()), at, entry }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    Lease(Lease),
    Release(RunId),
    Intent(Intent),
    Pin(Pin),
    Review(Review),
    Failed(Failed),
    Pooled(Pooled),
    Judgement(Judgement),
    Receipt(Receipt),
    Posted(Posted),
    Gate(Announced),
    /// Nothing is owed until the pull request's row in the list of open ones differs from this.
    Settled(Digest),
    /// Opens a journal that replaces one that was set aside, and names the record that the summary
    /// comment had last seen.
    Restart(Option<RecordId>),
}

impl Entry {
    pub const KINDS: [&str; 13] = [
        "lease",
        "release",
        "intent",
        "pin",
        "review",
        "failed",
        "pooled",
        "judgement",
        "receipt",
        "posted",
        "gate",
        "settled",
        "restart",
    ];

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Lease(_) => "lease",
            Self::Release(_) => "release",
            Self::Intent(_) => "intent",
            Self::Pin(_) => "pin",
            Self::Review(_) => "review",
            Self::Failed(_) => "failed",
            Self::Pooled(_) => "pooled",
            Self::Judgement(_) => "judgement",
            Self::Receipt(_) => "receipt",
            Self::Posted(_) => "posted",
            Self::Gate(_) => "gate",
            Self::Settled(_) => "settled",
            Self::Restart(_) => "restart",
        }
    }
}

/// One run's right to call agents and to post.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub run: RunId,
    pub identity: Identity,
    pub until: Timestamp,
}

/// What a person asked for, and whether it was granted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Intent {
    pub actor: Login,
    pub cause: Cause,
    pub verb: Verb,
    /// The change as it was when the request was recorded.
    pub identity: Identity,
    pub refusal: Option<Refusal>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The comment, and which of its commands this is, from 0.
    Comment(CommentId, u32),
    CommandLine(RunId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verb {
    Review,
    Retry,
    Waive {
        finding: Option<FindingId>,
        reason: String,
    },
    /// `head` is the start of the commit id that the maintainer named.
    Override {
        head: Option<String>,
        reason: String,
    },
    Reset {
        reason: String,
    },
    Help,
    Unknown {
        word: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    UnknownCommand,
    Edited,
    NotWriter,
    NotMaintainer,
    /// An author who is no maintainer cannot waive a finding on their own change.
    OwnChange,
    NoReason,
    UnknownFinding,
    /// The head is not the one that was announced before the command, nor the one it names.
    UnseenHead,
}

/// The start of a rally, or its move to a new head with the same identity.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pin {
    pub head: Oid,
    pub base: Oid,
    pub identity: Identity,
    pub rally: u32,
    /// How often a fresh review of this identity has been asked for.
    pub round: u32,
    pub required: Vec<AgentName>,
    pub bonus: Vec<AgentName>,
    /// The digest of `files`.
    pub scope: Digest,
    /// The files to read, each with its diff's digest. Empty when an earlier pin has this scope.
    pub files: BTreeMap<RepoPath, Digest>,
}

/// Who answered, and what that cost.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spent {
    pub agent: AgentName,
    pub model: Model,
    pub provider: Provider,
    pub usage: Usage,
    pub time: Duration,
}

/// What one review job is asked to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    pub identity: Identity,
    pub head: Oid,
    pub rally: u32,
    pub round: u32,
    pub axis: Axis,
    /// The digest of the model, the axis, the guidance and, for the spec axis, the description.
    pub setup: Digest,
    /// Which units of the diff.
    pub units: Vec<Range<u32>>,
    /// The newest comment before the dispatch.
    pub after: Option<CommentId>,
    /// Whether the reviewer could see restricted paths.
    pub restricted: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Review {
    pub by: Spent,
    pub of: Assignment,
    pub report: Report,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failed {
    pub by: Spent,
    pub run: RunId,
    pub job: Digest,
    pub duty: Duty,
    pub identity: Identity,
    /// The bytes of change and background that it was given.
    pub size: usize,
    pub failure: Failure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duty {
    Review,
    Judge,
}

/// Gives each claim of one review, in order, the id of a new or a known finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pooled {
    pub review: RecordId,
    pub sightings: Vec<Sighting>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sighting {
    pub finding: FindingId,
    /// The digest of the cited file's diff, if the change touches it.
    pub file: Option<Digest>,
    /// It is about lines that the same seat had passed before.
    pub late: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Judgement {
    pub by: Spent,
    pub identity: Identity,
    pub rulings: Vec<Ruled>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ruled {
    pub ruling: Ruling,
    /// Whether the code that the ruling cites exists.
    pub evidence_found: bool,
    /// How many of the finding's sightings the judge was shown.
    pub sightings: usize,
    /// The newest reply in its thread that the judge was shown.
    pub reply: Option<CommentId>,
}

/// A seat has read all that it had to, and its marker comment was read back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt {
    pub agent: AgentName,
    pub identity: Identity,
    pub round: u32,
    /// One for each axis.
    pub setups: Vec<Digest>,
    pub scope: Digest,
    /// `None` on the local forge, where this record is the receipt.
    pub comment: Option<CommentId>,
}

/// A comment or thread of ours exists, even if a stale list lacks it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Posted {
    pub effect: Digest,
    pub author: Login,
    /// `None` for a thread.
    pub comment: Option<CommentId>,
}

/// The gate's state, written down before it is shown anywhere.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Announced {
    pub head: Oid,
    /// `None` once the pull request is closed or merged.
    pub identity: Option<Identity>,
    pub target: Branch,
    pub context: Context,
    pub pull: PullState,
    pub state: State,
    /// The digest of what else the state rests on. A run that finds it changed appends a record,
    /// which makes the lease's holder look again.
    pub inputs: Digest,
}

/// A subject's journal, as far as it can be read.
#[derive(Clone, Debug, Default)]
pub struct Page {
    pub records: Vec<Record>,
    pub damage: Option<Damage>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Damage {
    BadLine {
        line: usize,
        why: String,
    },
    NewerVersion {
        line: usize,
        version: u64,
    },
    TooLarge,
    /// It lacks the record that the summary comment last saw.
    Rewound,
}
