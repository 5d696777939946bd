//! The stored form of watches, their events, and how each event was handled.

use jiff::Timestamp;

use crate::domain::digest::{DeliveryId, TextDigest};
use crate::domain::facts::State;
use crate::domain::ids::Oid;
use crate::domain::ids::{
    CommentId, EventKey, FindingId, Login, Number, RunId, TargetName, WatchId,
};
use crate::domain::path::RepoPath;
use crate::domain::record::GateAt;
use crate::domain::record::{
    AgentCall, BlockingNote, DeliveryAttempt, Event, Resolved, Triaged, Watch, WatchMove, WatchStop,
};
use crate::domain::triage::{Advice, Handling, Resolution};
use crate::domain::watch::{Destination, EventKind, WatchEnd};
use crate::journal::mirror::{Mirrored, convert, object, tagged, words};

object!(Watch => WatchV1 {
    id: WatchId = "watch", target: TargetName = "target", destination: Destination = "destination",
    events: Vec<EventKind> = "events", note: Option<String> = "note",
    labels: Vec<String> = "labels",     notify: Vec<Login> = "notify",
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_by_policy: bool = "byPolicy",
 by: Login = "by",
});
tagged!(Destination => DestinationV1 by "is" {
    Inbox {} = "inbox",
    Slack { url_env: String = "urlEnv" } = "slack",
    Webhook { url_env: String = "urlEnv", secret_env: String = "secretEnv" } = "webhook",
    Issue { number: Number = "number" } = "issue",
});
words!(EventKind => EventKindV1 {
    IssueComment = "issue_comment", Review = "pr_review", ReviewComment = "pr_review_comment",
    CheckRun = "check_run", Status = "status", Merge = "merge",     Close = "close",
    Gate = "gate",
    Override = "override",
    Bypass = "bypass",

});
object!(WatchMove => WatchMoveV1 {
    watch: WatchId = "watch", paused: bool = "paused", by: Login = "by",
    note: Option<EventKey> = "note",
});
object!(WatchStop => WatchStopV1 {
    watch: WatchId = "watch", why: WatchEnd = "why", by: Login = "by",
    pending: Vec<EventKey> = "pending",
});
words!(WatchEnd => WatchEndV1 { Merged = "merged", Closed = "closed", Manual = "manual", Policy = "policy" });

object!(Event => EventV1 {
    key: EventKey = "key", kind: EventKind = "type", revision: u32 = "revision",
    digest: TextDigest = "digest", author: Option<Login> = "author", summary: String = "summary",
    happened: Option<Timestamp> = "happened",
    #[serde(default, skip_serializing_if = "Option::is_none")]
    gate: Option<GateAt> = "gate",
});
object!(GateAt => GateAtV1 { state: State = "state", head: Oid = "head" });
object!(BlockingNote => RaisedV1 {
    finding: FindingId = "finding", key: EventKey = "key", by: Login = "by",
    written: Timestamp = "written", title: String = "title", path: Option<RepoPath> = "path",
    line: Option<u32> = "line", resolvable: bool = "resolvable",
} with account of by = "byId");
object!(Triaged => TriagedV1 {
    by: AgentCall = "by", run: RunId = "run", key: EventKey = "key", advice: Advice = "advice",
});
object!(Advice => AdviceV1 {
    outcome: Handling = "outcome", decision: Resolution = "decision", reply: String = "reply",
    options: Vec<String> = "options",
});
words!(Handling => HandlingV1 {
    Fix = "fix", Answer = "answer", Acknowledge = "acknowledge", Ask = "ask",
});
words!(Resolution => ResolutionV1 {
    Accepted = "accepted", Rejected = "rejected", Deferred = "deferred",
});
object!(Resolved => ResolvedV1 {
    key: EventKey = "key", decision: Resolution = "decision", reason: String = "reason",
    reply: Option<CommentId> = "reply", by: Login = "by", run: RunId = "run",
    handling: Option<Handling> = "handling",
});
object!(DeliveryAttempt => DeliveryV1 {
    id: DeliveryId = "delivery", watch: WatchId = "watch", key: EventKey = "key",
    run: RunId = "run", error: Option<String> = "error",
});
