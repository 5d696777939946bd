//! Version 1 of the stored records. Journals outlive releases: add to this, and change nothing.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::mirror::{Mirrored, convert, object, plain, words};
use crate::domain::facts::{PullState, State};
use crate::domain::finding::{
    Axis, Citation, Claim, Decision, Failure, FailureKind, Report, Ruling, Severity, Usage,
};
use crate::domain::ids::{
    AgentName, Branch, CommentId, Context, Digest, FindingId, Login, Model, Oid, Provider,
    RecordId, RunId,
};
use crate::domain::path::RepoPath;
use crate::domain::record::{
    Announced, Assignment, Cause, Damage, Duty, Entry, Failed, Intent, Judgement, Lease, Pin,
    Pooled, Posted, Receipt, Record, Refusal, Review, Ruled, Sighting, Spent, Verb,
};
use crate::domain::text;

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Line {
    v: u64,
    id: RecordId,
    at: Timestamp,
    #[serde(flatten)]
    entry: EntryV1,
}

/// A record as it is stored.
pub fn to_json(record: &Record) -> serde_json::Value {
    let Record { id, at, entry } = record.clone();
    serde_json::json!(Line { v: VERSION, id, at, entry: entry.store() })
}

pub fn from_line(line: usize, bytes: &[u8]) -> Result<Record, Damage> {
    #[derive(Deserialize)]
    struct Versioned {
        v: u64,
    }
    let bad = |why: String| Damage::BadLine { line, why: text::clip(&why, 120).into_owned() };
    match serde_json::from_slice(bytes).map_err(|error| bad(error.to_string()))? {
        Versioned { v: VERSION } => {}
        Versioned { v } if v > VERSION => return Err(Damage::NewerVersion { line, version: v }),
        Versioned { v } => return Err(bad(format!("there is no version {v}"))),
    }
    let Line { id, at, entry, .. } =
        serde_json::from_slice(bytes).map_err(|error| bad(error.to_string()))?;
    Ok(Record { id, at, entry: Entry::load(entry) })
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum EntryV1 {
    Lease(LeaseV1),
    Release { run: RunId },
    Intent(IntentV1),
    Pin(PinV1),
    Review(ReviewV1),
    Failed(FailedV1),
    Pooled(PooledV1),
    Judgement(JudgementV1),
    Receipt(ReceiptV1),
    Posted(PostedV1),
    Gate(GateV1),
    Settled { stamp: Digest },
    Restart { seen: Option<RecordId> },
}

convert!(Entry => EntryV1,
|entry| match entry {
    Entry::Lease(it) => EntryV1::Lease(it.store()),
    Entry::Release(run) => EntryV1::Release { run },
    Entry::Intent(it) => EntryV1::Intent(it.store()),
    Entry::Pin(it) => EntryV1::Pin(it.store()),
    Entry::Review(it) => EntryV1::Review(it.store()),
    Entry::Failed(it) => EntryV1::Failed(it.store()),
    Entry::Pooled(it) => EntryV1::Pooled(it.store()),
    Entry::Judgement(it) => EntryV1::Judgement(it.store()),
    Entry::Receipt(it) => EntryV1::Receipt(it.store()),
    Entry::Posted(it) => EntryV1::Posted(it.store()),
    Entry::Gate(it) => EntryV1::Gate(it.store()),
    Entry::Settled(stamp) => EntryV1::Settled { stamp },
    Entry::Restart(seen) => EntryV1::Restart { seen },
},
|wire| match wire {
    EntryV1::Lease(it) => Entry::Lease(Lease::load(it)),
    EntryV1::Release { run } => Entry::Release(run),
    EntryV1::Intent(it) => Entry::Intent(Intent::load(it)),
    EntryV1::Pin(it) => Entry::Pin(Pin::load(it)),
    EntryV1::Review(it) => Entry::Review(Review::load(it)),
    EntryV1::Failed(it) => Entry::Failed(Failed::load(it)),
    EntryV1::Pooled(it) => Entry::Pooled(Pooled::load(it)),
    EntryV1::Judgement(it) => Entry::Judgement(Judgement::load(it)),
    EntryV1::Receipt(it) => Entry::Receipt(Receipt::load(it)),
    EntryV1::Posted(it) => Entry::Posted(Posted::load(it)),
    EntryV1::Gate(it) => Entry::Gate(Announced::load(it)),
    EntryV1::Settled { stamp } => Entry::Settled(stamp),
    EntryV1::Restart { seen } => Entry::Restart(seen),
});

plain!(bool, u32, u64, usize, String, Timestamp, RepoPath, BTreeMap<RepoPath, Digest>);
plain!(AgentName, Branch, CommentId, Context, Digest, FindingId, Login, Model, Oid, Provider);
plain!(RecordId, RunId);
convert!(Range<u32> => [u32; 2], |range| [range.start, range.end], |[start, end]| start..end);
convert!(Duration => u64, |time| time.as_millis().try_into().unwrap_or(u64::MAX), Duration::from_millis);

object!(Lease => LeaseV1 {
    run: RunId = "run", identity: Digest = "identity", until: Timestamp = "until",
});

object!(Intent => IntentV1 {
    actor: Login = "actor", cause: Cause = "cause", verb: Verb = "command",
    identity: Digest = "identity", refusal: Option<Refusal> = "refusal",
});
words!(Refusal => RefusalV1 {
    UnknownCommand = "unknownCommand", Edited = "edited", NotWriter = "notWriter",
    NotMaintainer = "notMaintainer", OwnChange = "ownChange", NoReason = "noReason",
    UnknownFinding = "unknownFinding", UnseenHead = "unseenHead",
});

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum CauseV1 {
    Comment { comment: CommentId, index: u32 },
    CommandLine { run: RunId },
}

convert!(Cause => CauseV1,
|cause| match cause {
    Cause::Comment(comment, index) => CauseV1::Comment { comment, index },
    Cause::CommandLine(run) => CauseV1::CommandLine { run },
},
|wire| match wire {
    CauseV1::Comment { comment, index } => Cause::Comment(comment, index),
    CauseV1::CommandLine { run } => Cause::CommandLine(run),
});

#[derive(Serialize, Deserialize)]
#[serde(tag = "verb", rename_all = "camelCase")]
pub enum VerbV1 {
    Review,
    Retry,
    Waive { finding: Option<FindingId>, reason: String },
    Override { head: Option<String>, reason: String },
    Reset { reason: String },
    Help,
    Unknown { word: String },
}

convert!(Verb => VerbV1,
|verb| match verb {
    Verb::Review => VerbV1::Review,
    Verb::Retry => VerbV1::Retry,
    Verb::Waive { finding, reason } => VerbV1::Waive { finding, reason },
    Verb::Override { head, reason } => VerbV1::Override { head, reason },
    Verb::Reset { reason } => VerbV1::Reset { reason },
    Verb::Help => VerbV1::Help,
    Verb::Unknown { word } => VerbV1::Unknown { word },
},
|wire| match wire {
    VerbV1::Review => Verb::Review,
    VerbV1::Retry => Verb::Retry,
    VerbV1::Waive { finding, reason } => Verb::Waive { finding, reason },
    VerbV1::Override { head, reason } => Verb::Override { head, reason },
    VerbV1::Reset { reason } => Verb::Reset { reason },
    VerbV1::Help => Verb::Help,
    VerbV1::Unknown { word } => Verb::Unknown { word },
});

object!(Pin => PinV1 {
    head: Oid = "head", base: Oid = "base", identity: Digest = "identity", rally: u32 = "rally",
    round: u32 = "round", required: Vec<AgentName> = "required", bonus: Vec<AgentName> = "bonus",
    scope: Digest = "scope", files: BTreeMap<RepoPath, Digest> = "files",
});

object!(Spent => SpentV1 {
    agent: AgentName = "agent", model: Model = "model", provider: Provider = "provider",
    usage: Usage = "tokens", time: Duration = "millis",
});
object!(Usage => UsageV1 { input: u64 = "input", cached: u64 = "cached", output: u64 = "output" });

object!(Review => ReviewV1 { by: Spent = "by", of: Assignment = "of", report: Report = "report" });
object!(Assignment => AssignmentV1 {
    identity: Digest = "identity", head: Oid = "head", rally: u32 = "rally", round: u32 = "round",
    axis: Axis = "axis", setup: Digest = "setup", units: Vec<Range<u32>> = "units",
    after: Option<CommentId> = "after", restricted: bool = "restricted",
});
words!(Axis => AxisV1 { Standards = "standards", Spec = "spec" });
object!(Report => ReportV1 { summary: String = "summary", claims: Vec<Claim> = "findings" });
object!(Claim => ClaimV1 {
    at: Citation = "at", severity: Severity = "severity", title: String = "title",
    body: String = "body", suggestion: Option<String> = "suggestion",
});
object!(Citation => CitationV1 { path: RepoPath = "path", line: u32 = "line", quote: String = "quote" });
words!(Severity => SeverityV1 { Nit = "nit", Should = "should", Blocker = "blocker" });

object!(Failed => FailedV1 {
    by: Spent = "by", run: RunId = "run", job: Digest = "job", duty: Duty = "duty",
    identity: Digest = "identity", size: usize = "size", failure: Failure = "failure",
});
words!(Duty => DutyV1 { Review = "review", Judge = "judge" });
object!(Failure => FailureV1 { kind: FailureKind = "kind", message: String = "message" });
words!(FailureKind => FailureKindV1 {
    Unready = "unready", Timeout = "timeout", CutOff = "cutOff", Refused = "refused",
    Malformed = "malformed", RateLimited = "rateLimited", QuotaSpent = "quotaSpent",
    Unauthorized = "unauthorized", PromptTooLarge = "promptTooLarge",
    AnswerTooLarge = "answerTooLarge", Unavailable = "unavailable", Unpublished = "unpublished",
});

object!(Pooled => PooledV1 { review: RecordId = "review", sightings: Vec<Sighting> = "sightings" });
object!(Sighting => SightingV1 {
    finding: FindingId = "finding", file: Option<Digest> = "file", late: bool = "late",
});

object!(Judgement => JudgementV1 {
    by: Spent = "by", identity: Digest = "identity", rulings: Vec<Ruled> = "rulings",
});
object!(Ruled => RuledV1 {
    ruling: Ruling = "ruling", evidence_found: bool = "evidenceFound",
    sightings: usize = "sightings", reply: Option<CommentId> = "reply",
});
object!(Ruling => RulingV1 {
    finding: FindingId = "finding", decision: Decision = "decision", reason: String = "reason",
    evidence: Option<Citation> = "evidence",
});

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum DecisionV1 {
    Accepted,
    Rejected,
    Deferred,
    DuplicateOf(FindingId),
    Fixed,
}

convert!(Decision => DecisionV1,
|decision| match decision {
    Decision::Accepted => DecisionV1::Accepted,
    Decision::Rejected => DecisionV1::Rejected,
    Decision::Deferred => DecisionV1::Deferred,
    Decision::Duplicate(of) => DecisionV1::DuplicateOf(of),
    Decision::Fixed => DecisionV1::Fixed,
},
|wire| match wire {
    DecisionV1::Accepted => Decision::Accepted,
    DecisionV1::Rejected => Decision::Rejected,
    DecisionV1::Deferred => Decision::Deferred,
    DecisionV1::DuplicateOf(of) => Decision::Duplicate(of),
    DecisionV1::Fixed => Decision::Fixed,
});

object!(Receipt => ReceiptV1 {
    agent: AgentName = "agent", identity: Digest = "identity", round: u32 = "round",
    setups: Vec<Digest> = "setups", scope: Digest = "scope", comment: Option<CommentId> = "comment",
});
object!(Posted => PostedV1 {
    effect: Digest = "effect", author: Login = "author", comment: Option<CommentId> = "comment",
});

object!(Announced => GateV1 {
    head: Oid = "head", identity: Option<Digest> = "identity", target: Branch = "target",
    context: Context = "context", pull: PullState = "pull", state: State = "state",
    inputs: Digest = "inputs",
});
words!(PullState => PullStateV1 { Open = "open", Closed = "closed", Merged = "merged" });
words!(State => StateV1 {
    Approved = "APPROVED", Pending = "PENDING", Changes = "CHANGES", Unknown = "UNKNOWN",
});
