//! Version 1 of the stored records. Every later release must read existing journals, so you may add
//! to this format, but never change what is there.

mod fix;
mod intent;
mod watch;

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::domain::digest::{
    DeliveryId, EffectId, FileDigest, Identity, InputsDigest, JobId, ListingDigest, RolePartDigest,
    ScopeDigest, SetupDigest, TextDigest,
};
use crate::domain::facts::{PullState, State};
use crate::domain::finding::{
    Axis, Citation, Claim, Decision, Failure, FailureKind, LostAbility, Report, Ruling, Severity,
    Usage,
};
use crate::domain::grounds::{Ground, GroundKind, Grounds};
use crate::domain::ids::{
    AgentName, Branch, CommentId, Context, EventKey, FindingId, Login, Model, Number, Oid,
    Provider, RecordId, RoleName, RunId, TargetName, WatchId,
};
use crate::domain::money::Money;
use crate::domain::path::RepoPath;
use crate::domain::record::FilesDelta;
use crate::domain::record::{
    AgentCall, Assignment, BlockingNote, Damage, DeliveryAttempt, DocumentRequest, Drafted, Entry,
    Event, Failed, GateRecord, Intent, Judgement, Lease, MergeAttempt, Pin, Pooled, Posted, Pushed,
    Receipt, Record, Resolved, Review, Ruled, Sealed, Settled, Sighting, StopKind, TaskKind,
    Triaged, Watch, WatchMove, WatchStop,
};
use crate::domain::text;
use crate::journal::mirror::{Mirrored, convert, object, plain, words};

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
    let version = match serde_json::from_slice(bytes) {
        Ok(Line { v: VERSION, id, at, entry }) => {
            return Ok(Record { id, at, entry: Entry::load(entry) });
        }
        Ok(Line { v, .. }) => v,
        // A line of another version may have another shape, so read only its version.
        Err(error) => match serde_json::from_slice(bytes) {
            Ok(Versioned { v }) if v != VERSION => v,
            _ => return Err(bad(error.to_string())),
        },
    };
    if version > VERSION {
        Err(Damage::NewerVersion { line, version })
    } else {
        Err(bad(format!("there is no version {version}")))
    }
}

/// Defines the stored form of [`Entry`]: one flat object with a `kind` key. An entry under
/// `objects` adds the keys of its struct. An entry under `values` adds the one key named there.
macro_rules! entries {
    (objects { $($object:ident($type:ty) = $word:literal),* $(,)? }
     values { $($value:ident($key:ident: $inner:ty) = $name:literal),* $(,)? }) => {
        #[derive(Serialize, Deserialize)]
        #[serde(tag = "kind")]
        pub enum EntryV1 {
            $(#[serde(rename = $word)] $object(<$type as Mirrored>::Wire),)*
            $(#[serde(rename = $name)] $value { $key: <$inner as Mirrored>::Wire },)*
        }

        convert!(Entry => EntryV1,
            |entry| match entry {
                $(Entry::$object(it) => EntryV1::$object(it.store()),)*
                $(Entry::$value(it) => EntryV1::$value { $key: it.store() },)*
            },
            |wire| match wire {
                $(EntryV1::$object(it) => Entry::$object(Mirrored::load(it)),)*
                $(EntryV1::$value { $key } => Entry::$value(Mirrored::load($key)),)*
            });
    };
}

entries! {
    objects {
        Lease(Lease) = "lease", Intent(Intent) = "intent", Pin(Pin) = "pin",
        Review(Review) = "review", Failed(Failed) = "failed", Pooled(Pooled) = "pooled",
        Judgement(Judgement) = "judgement", Receipt(Receipt) = "receipt", Posted(Posted) = "posted",
        Gate(GateRecord) = "gate", Settled(Settled) = "settled", DocumentRequest(DocumentRequest) = "asked",
        Sealed(Sealed) = "sealed", Drafted(Drafted) = "drafted", Pushed(Pushed) = "pushed",
        Merge(MergeAttempt) = "merge", WatchStart(Watch) = "pr_watch_start",
        WatchMove(WatchMove) = "pr_watch_move", WatchStop(WatchStop) = "pr_watch_stop",
        Event(Event) = "pr_event_inbound", BlockingNote(BlockingNote) = "raised", Triaged(Triaged) = "triaged",
        Resolved(Resolved) = "pr_event_resolved", Delivery(DeliveryAttempt) = "pr_delivery",
    }
    values {
        Release(run: RunId) = "release", Restart(seen: Option<RecordId>) = "restart",
        Stopped(why: StopKind) = "stopped", Opened(pull: Number) = "opened",
        Invited(user: Login) = "invited",
    }
}

plain!(bool, u32, u64, usize, String, Timestamp, RepoPath, BTreeMap<RepoPath, FileDigest>);
plain!(AgentName, Branch, CommentId, Context, FindingId, Login, Model, Oid, Provider);
plain!(DeliveryId, EffectId, FileDigest, Identity, InputsDigest, JobId, ListingDigest);
plain!(RolePartDigest, ScopeDigest, SetupDigest, TextDigest);
plain!(EventKey, Number, RecordId, RoleName, RunId, TargetName, WatchId);
convert!(Money => u64, |money| money.0, Money);
convert!(Range<u32> => [u32; 2], |range| [range.start, range.end], |[start, end]| start..end);
convert!(Duration => u64, |time| time.as_millis().try_into().unwrap_or(u64::MAX), Duration::from_millis);

object!(Lease => LeaseV1 {
    run: RunId = "run", identity: Identity = "identity", until: Timestamp = "until",
});

object!(Settled => SettledV1 {
    stamp: ListingDigest = "stamp", until: Option<Timestamp> = "until",
    #[serde(default, skip_serializing_if = "Vec::is_empty")] renamed: Vec<RepoPath> = "renamed",
});

object!(Pin => PinV1 {
    head: Oid = "head", base: Oid = "base", identity: Identity = "identity", rally: u32 = "rally",
    round: u32 = "round", required: Vec<AgentName> = "required", bonus: Vec<AgentName> = "bonus",
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    added: Vec<AgentName> = "added",
    scope: ScopeDigest = "scope", files: BTreeMap<RepoPath, FileDigest> = "files",
    #[serde(default, skip_serializing_if = "Option::is_none")]
    delta: Option<FilesDelta> = "filesDelta",
});
object!(FilesDelta => FilesDeltaV1 {
    since: ScopeDigest = "since", changed: BTreeMap<RepoPath, FileDigest> = "changed",
    removed: Vec<RepoPath> = "removed",
});

object!(AgentCall => SpentV1 {
    agent: AgentName = "agent", model: Model = "model", provider: Provider = "provider",
    usage: Usage = "tokens", cost: Option<Money> = "microdollars", time: Duration = "millis",
    #[serde(default, skip_serializing_if = "Vec::is_empty")] lost: Vec<LostAbility> = "lost",
});
words!(LostAbility => LostAbilityV1 {
    ToolsRefused = "toolsRefused", NoRoomForTools = "noRoomForTools", EffortRefused = "effortRefused",
});
object!(Usage => UsageV1 {
    input: u64 = "input", cached: u64 = "cached", output: u64 = "output",
    #[serde(default, skip_serializing_if = "is_zero")] cache_write: u64 = "cacheWrite",
    #[serde(default, skip_serializing_if = "is_zero")] reasoning: u64 = "reasoning",
});

fn is_zero(count: &u64) -> bool {
    *count == 0
}

object!(Review => ReviewV1 {
    by: AgentCall = "by", of: Assignment = "of", report: Report = "report",
    #[serde(default, skip_serializing_if = "Option::is_none")] grounds: Option<Grounds> = "grounds",
});
object!(Grounds => GroundsV1 { target: Oid = "target", all: Vec<Ground> = "all" });
object!(Ground => GroundV1 {
    file: FileDigest = "file", kind: GroundKind = "kind", path: RepoPath = "path", name: String = "name",
    fingerprint: Option<String> = "fingerprint",
});
words!(GroundKind => GroundKindV1 { Function = "function", Definition = "definition", Uses = "uses" });
object!(Assignment => AssignmentV1 {
    identity: Identity = "identity", head: Oid = "head", rally: u32 = "rally", round: u32 = "round",
    axis: Axis = "axis", setup: SetupDigest = "setup", units: Vec<Range<u32>> = "units",
    after: Option<CommentId> = "after", restricted: bool = "restricted",
    #[serde(default, skip_serializing_if = "std::ops::Not::not")] is_recheck: bool = "recheck",
});
words!(Axis => AxisV1 { Standards = "standards", Spec = "spec" });
object!(Report => ReportV1 { summary: String = "summary", claims: Vec<Claim> = "findings" });
object!(Claim => ClaimV1 {
    at: Citation = "at", severity: Severity = "severity", title: String = "title",
    body: String = "body", suggestion: Option<String> = "suggestion",
    #[serde(default, skip_serializing_if = "Vec::is_empty")] related: Vec<Citation> = "related",
});
object!(Citation => CitationV1 { path: RepoPath = "path", line: u32 = "line", quote: String = "quote" });
words!(Severity => SeverityV1 { Nit = "nit", Should = "should", Blocker = "blocker" });

object!(Failed => FailedV1 {
    by: AgentCall = "by", run: RunId = "run", job: JobId = "job", task_kind: TaskKind = "duty",
    identity: Identity = "identity", size: usize = "size", failure: Failure = "failure",
});
words!(TaskKind => DutyV1 { Review = "review", Judge = "judge", Fix = "fix", Triage = "triage" });
object!(Failure => FailureV1 { kind: FailureKind = "kind", message: String = "message" });
words!(FailureKind => FailureKindV1 {
    Unready = "unready", Timeout = "timeout", CutOff = "cutOff", Refused = "refused",
    Malformed = "malformed", RateLimited = "rateLimited", QuotaSpent = "quotaSpent",
    Unauthorized = "unauthorized", PromptTooLarge = "promptTooLarge",
    AnswerTooLarge = "answerTooLarge", Unavailable = "unavailable", Unpublished = "unpublished",
    NoChange = "noChange", BarredEdit = "barredEdit", ChecksFailed = "checksFailed",
});

object!(Pooled => PooledV1 { review: RecordId = "review", sightings: Vec<Sighting> = "sightings" });
object!(Sighting => SightingV1 {
    finding: FindingId = "finding", file: Option<FileDigest> = "file", late: bool = "late",
    #[serde(default, skip_serializing_if = "Option::is_none")] code: Option<TextDigest> = "code",
});

object!(Judgement => JudgementV1 {
    by: AgentCall = "by", identity: Identity = "identity", rulings: Vec<Ruled> = "rulings",
});
object!(Ruled => RuledV1 {
    ruling: Ruling = "ruling", evidence_found: bool = "evidenceFound",
    sightings: usize = "sightings", reply: Option<CommentId> = "reply",
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_disputed: bool = "disputed",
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
    agent: AgentName = "agent", identity: Identity = "identity", round: u32 = "round",
    setups: Vec<SetupDigest> = "setups",
    scope: ScopeDigest = "scope",
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    files: BTreeMap<RepoPath, FileDigest> = "files",
    #[serde(default, skip_serializing_if = "Option::is_none")]
    delta: Option<FilesDelta> = "filesDelta",
    comment: Option<CommentId> = "comment",
});
object!(Posted => PostedV1 {
    effect: EffectId = "effect", author: Login = "author", comment: Option<CommentId> = "comment",
});

object!(GateRecord => GateV1 {
    head: Oid = "head", identity: Option<Identity> = "identity", target: Branch = "target",
    context: Context = "context", pull: PullState = "pull", state: State = "state",
    parts: Vec<RolePartDigest> = "parts", owed: Vec<RoleName> = "owed",
    #[serde(default, skip_serializing_if = "Option::is_none")]
    approvers: Option<Vec<Login>> = "approvers",
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pushers: Vec<Login> = "pushers",
    skipped: Option<String> = "skipped",
    inputs: InputsDigest = "inputs",
    #[serde(default, skip_serializing_if = "Option::is_none")] awaits_person: Option<bool> = "awaitsPerson",
});
words!(PullState => PullStateV1 { Open = "open", Closed = "closed", Merged = "merged" });
words!(State => StateV1 {
    Approved = "APPROVED", Pending = "PENDING", Changes = "CHANGES", Unknown = "UNKNOWN",
});
