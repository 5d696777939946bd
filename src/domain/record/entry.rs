//! A record, and the list of all kinds of record.

use jiff::Timestamp;

use super::call::{AgentCall, Failed};
use super::fix::{Drafted, MergeAttempt, Pushed, StopKind};
use super::intent::{DocumentRequest, Intent, Sealed};
use super::review::{Judgement, Pin, Pooled, Receipt, Review};
use super::run::{GateRecord, Lease, Posted, Settled};
use super::watch::{
    BlockingNote, DeliveryAttempt, Event, Resolved, Triaged, Watch, WatchMove, WatchStop,
};
use crate::domain::digest::Digest;
use crate::domain::ids::{Login, Number, RecordId, RunId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub id: RecordId,
    /// When it was recorded, by the forge's clock. Records are ordered by their position in the
    /// journal, never by this time.
    pub at: Timestamp,
    pub entry: Entry,
}

impl Record {
    /// Derives the id from the entry's kind and from `cause`, so that two runs that record the same
    /// fact produce the same id.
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
    /// The first record after a reset. It holds the id of the last record of the old journal that
    /// the summary comment referred to.
    Restart(Option<RecordId>),
    DocumentRequest(DocumentRequest),
    Sealed(Sealed),
    Drafted(Drafted),
    Pushed(Pushed),
    Stopped(StopKind),
    /// We opened this pull request for an issue.
    Opened(Number),
    Merge(MergeAttempt),
    WatchStart(Watch),
    WatchMove(WatchMove),
    WatchStop(WatchStop),
    Event(Event),
    /// This user's review was requested on the forge. It is recorded because forges drop the
    /// request once the review is given.
    Invited(Login),
    BlockingNote(BlockingNote),
    Triaged(Triaged),
    Resolved(Resolved),
    Delivery(DeliveryAttempt),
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
    Posted = "posted", Gate = "gate", Settled = "settled", Restart = "restart", DocumentRequest = "asked",
    Sealed = "sealed", Drafted = "drafted", Pushed = "pushed", Stopped = "stopped",
    Opened = "opened", Merge = "merge", WatchStart = "pr_watch_start", WatchMove = "pr_watch_move",
    WatchStop = "pr_watch_stop", Event = "pr_event_inbound", Invited = "invited", BlockingNote = "raised",
    Triaged = "triaged", Resolved = "pr_event_resolved", Delivery = "pr_delivery",
}

impl Entry {
    /// The agent call that this entry records, if any. A failure with an empty prompt is not a
    /// call.
    pub fn call(&self) -> Option<&AgentCall> {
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
