//! What the journal remembers about one subject. `journal/` owns the stored form.

mod fix;
mod intent;
mod watch;

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

pub use fix::{Drafted, MergeAttempt, Purpose, PushResult, Pushed, StopKind};
pub use intent::{Asked, Cause, Intent, Refusal, Sealed, Verb};
use jiff::Timestamp;
pub use watch::{Delivery, Event, Raised, Resolved, Triaged, Watch, WatchMove, WatchStop};

use crate::domain::facts::{PullState, State};
use crate::domain::finding::{Axis, Failure, Report, Ruling, Usage};
use crate::domain::ids::{
    AgentName, Branch, CommentId, Context, Digest, FindingId, Identity, Login, Model, Number, Oid,
    Provider, RecordId, RoleName, RunId,
};
use crate::domain::money::Money;
use crate::domain::path::RepoPath;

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
    Gate(GateRecord),
    Settled(Settled),
    /// Opens a journal that replaces one that was set aside, and names the record that the summary
    /// comment had last seen.
    Restart(Option<RecordId>),
    Asked(Asked),
    Sealed(Sealed),
    Drafted(Drafted),
    Pushed(Pushed),
    Stopped(StopKind),
    /// The pull request that an issue asked for.
    Opened(Number),
    Merge(MergeAttempt),
    WatchStart(Watch),
    WatchMove(WatchMove),
    WatchStop(WatchStop),
    Event(Event),
    /// Someone was asked for a review. Forges forget that once it is given.
    Invited(Login),
    Raised(Raised),
    Triaged(Triaged),
    Resolved(Resolved),
    Delivery(Delivery),
}

macro_rules! kinds {
    ($($variant:ident = $word:literal),* $(,)?) => {
        impl Entry {
            pub const KINDS: &[&str] = &[$($word),*];

            pub fn kind(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $word,)*
                }
            }
        }
    };
}

kinds! {
    Lease = "lease", Release = "release", Intent = "intent", Pin = "pin", Review = "review",
    Failed = "failed", Pooled = "pooled", Judgement = "judgement", Receipt = "receipt",
    Posted = "posted", Gate = "gate", Settled = "settled", Restart = "restart", Asked = "asked",
    Sealed = "sealed", Drafted = "drafted", Pushed = "pushed", Stopped = "stopped",
    Opened = "opened", Merge = "merge", WatchStart = "pr_watch_start", WatchMove = "pr_watch_move",
    WatchStop = "pr_watch_stop", Event = "pr_event_inbound", Invited = "invited", Raised = "raised",
    Triaged = "triaged", Resolved = "pr_event_resolved", Delivery = "pr_delivery",
}

impl Entry {
    /// The agent call that it records, if it records one.
    pub fn spent(&self) -> Option<&AgentCall> {
        match self {
            Self::Review(review) => Some(&review.by),
            Self::Judgement(judgement) => Some(&judgement.by),
            Self::Failed(failed) if failed.size > 0 => Some(&failed.by),
            Self::Drafted(drafted) => drafted.by.as_ref(),
            Self::Triaged(triaged) => Some(&triaged.by),
            _ => None,
        }
    }
}

/// Nothing is owed until the subject's row in the list of open ones no longer gives this stamp.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settled {
    pub stamp: Digest,
    /// When time alone makes something owed.
    pub until: Option<Timestamp>,
}

/// One run's right to call agents and to post.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub run: RunId,
    pub identity: Identity,
    pub until: Timestamp,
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
pub struct AgentCall {
    pub agent: AgentName,
    pub model: Model,
    pub provider: Provider,
    pub usage: Usage,
    /// By the policy's price at the time. `None` if it had none.
    pub cost: Option<Money>,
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
    pub by: AgentCall,
    pub of: Assignment,
    pub report: Report,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failed {
    pub by: AgentCall,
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
    Fix,
    Triage,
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
    pub by: AgentCall,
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

/// A comment, a thread or a reaction of ours exists, even if a stale list lacks it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Posted {
    pub effect: Digest,
    pub author: Login,
    /// `None` for what is no comment or reply.
    pub comment: Option<CommentId>,
}

/// The gate's state, written down before it is shown anywhere.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GateRecord {
    pub head: Oid,
    /// `None` once the pull request is closed or merged.
    pub identity: Option<Identity>,
    pub target: Branch,
    pub context: Context,
    pub pull: PullState,
    pub state: State,
    /// The digest of each part of the diff that a role answers for alone.
    pub parts: Vec<Digest>,
    /// The roles whose verdicts are owed.
    pub owed: Vec<RoleName>,
    /// What matched, of the skip rule that lifts the seats.
    pub skipped: Option<String>,
    /// The digest of what else the state rests on. A run that finds it changed appends a record,
    /// which makes the lease's holder look again.
    pub inputs: Digest,
}

/// A subject's journal, as far as it can be read.
#[derive(Clone, Debug, Default)]
pub struct Journal {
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
