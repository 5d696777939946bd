//! The stored form of rallygate's own commits, pushes and merges.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::domain::commits::Author;
use crate::domain::ids::{EventKey, FindingId, Oid, RunId};
use crate::domain::merge::MergeResult;
use crate::domain::record::{
    AgentCall, Drafted, MergeAttempt, Purpose, PushResult, Pushed, StopKind,
};
use crate::journal::mirror::{Mirrored, convert, object, tagged, words};

object!(Drafted => DraftedV1 {
    by: Option<AgentCall> = "by", run: RunId = "run", purpose: Purpose = "purpose",
    parent: Oid = "parent", commit: Oid = "commit", message: String = "message",
    dated: Timestamp = "dated", patch: Option<String> = "patch", summary: String = "summary",
    replaced: bool = "replaced",
    #[serde(default, skip_serializing_if = "Option::is_none")] author: Option<Author> = "author",
});
object!(Author => AuthorV1 { name: String = "name", email: String = "email" });
tagged!(Purpose => PurposeV1 by "for" {
    Findings { findings: Vec<FindingId> = "findings" } = "findings",
    Issue {} = "issue",
    Note { key: EventKey = "key" } = "note",
});

object!(Pushed => PushedV1 { commits: Vec<Oid> = "commits", landing: PushResult = "landing" });
tagged!(PushResult => LandingV1 by "is" {
    Landed {} = "landed",
    Overtaken {} = "overtaken",
    Lost {} = "lost",
    Refused { why: String = "why" } = "refused",
});
words!(StopKind => HaltV1 { Pass = "pass", Budget = "budget", Failure = "failure" });

object!(MergeAttempt => MergeV1 {
    head: Oid = "head", run: RunId = "run", result: Option<MergeResult> = "result",
});

#[derive(Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "camelCase")]
pub enum MergingV1 {
    Merged,
    Queued,
    Moved,
    Refused { why: String },
}

convert!(MergeResult => MergingV1,
|merging| match merging {
    MergeResult::Merged => MergingV1::Merged,
    MergeResult::Queued => MergingV1::Queued,
    MergeResult::Moved => MergingV1::Moved,
    MergeResult::Refused(why) => MergingV1::Refused { why },
},
|wire| match wire {
    MergingV1::Merged => MergeResult::Merged,
    MergingV1::Queued => MergeResult::Queued,
    MergingV1::Moved => MergeResult::Moved,
    MergingV1::Refused { why } => MergeResult::Refused(why),
});
