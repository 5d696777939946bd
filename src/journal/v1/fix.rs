//! The stored form of rallygate's own commits, pushes and merges.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::domain::ids::{EventKey, FindingId, Oid, RunId};
use crate::domain::merge::Merging;
use crate::domain::record::{Drafted, Halt, Landing, MergeAttempt, Purpose, Pushed, Spent};
use crate::journal::mirror::{Mirrored, convert, object, tagged, words};

object!(Drafted => DraftedV1 {
    by: Option<Spent> = "by", run: RunId = "run", purpose: Purpose = "purpose",
    parent: Oid = "parent", commit: Oid = "commit", message: String = "message",
    dated: Timestamp = "dated", patch: Option<String> = "patch", summary: String = "summary",
    replaced: bool = "replaced",
});
tagged!(Purpose => PurposeV1 by "for" {
    Findings { findings: Vec<FindingId> = "findings" } = "findings",
    Issue {} = "issue",
    Note { key: EventKey = "key" } = "note",
});

object!(Pushed => PushedV1 { commits: Vec<Oid> = "commits", landing: Landing = "landing" });
tagged!(Landing => LandingV1 by "is" {
    Landed {} = "landed",
    Overtaken {} = "overtaken",
    Lost {} = "lost",
    Refused { why: String = "why" } = "refused",
});
words!(Halt => HaltV1 { Pass = "pass", Budget = "budget", Failure = "failure" });

object!(MergeAttempt => MergeV1 {
    head: Oid = "head", run: RunId = "run", result: Option<Merging> = "result",
});

#[derive(Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "camelCase")]
pub enum MergingV1 {
    Merged,
    Queued,
    Moved,
    Refused { why: String },
}

convert!(Merging => MergingV1,
|merging| match merging {
    Merging::Merged => MergingV1::Merged,
    Merging::Queued => MergingV1::Queued,
    Merging::Moved => MergingV1::Moved,
    Merging::Refused(why) => MergingV1::Refused { why },
},
|wire| match wire {
    MergingV1::Merged => Merging::Merged,
    MergingV1::Queued => Merging::Queued,
    MergingV1::Moved => Merging::Moved,
    MergingV1::Refused { why } => Merging::Refused(why),
});
