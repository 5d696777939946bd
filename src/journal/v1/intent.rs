//! The stored form of what people asked for and decided.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::domain::digest::Identity;
use crate::domain::ids::{Branch, CommentId, FindingId, Login, Number, RoleName, RunId};
use crate::domain::record::{Cause, DocumentRequest, Intent, Refusal, Sealed, Verb};
use crate::journal::mirror::{Mirrored, convert, object, tagged, words};

object!(Intent => IntentV1 {
    actor: Login = "actor", cause: Cause = "cause", verb: Verb = "command",
    given: Timestamp = "given", identity: Identity = "identity", target: Branch = "target",
    renews: bool = "renews", refusal: Option<Refusal> = "refusal",
} with account of actor = "actorId");
words!(Refusal => RefusalV1 {
    UnknownCommand = "unknownCommand", Edited = "edited", NotWriter = "notWriter",
    NotMaintainer = "notMaintainer", OwnChange = "ownChange", NoReason = "noReason",
    UnknownFinding = "unknownFinding", UnseenHead = "unseenHead", UnknownRole = "unknownRole",
    NotHolder = "notHolder", Sealed = "sealed", NotHere = "notHere",
    NoImplementer = "noImplementer", NotPaused = "notPaused",
    AlreadyDisputed = "alreadyDisputed",
    NotForTheJudge = "notForTheJudge",
});

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum CauseV1 {
    Comment { comment: CommentId, index: u32 },
    CommandLine { run: RunId },
    Review { review: CommentId },
    Label { labelled: Timestamp },
}

convert!(Cause => CauseV1,
|cause| match cause {
    Cause::Comment(comment, index) => CauseV1::Comment { comment, index },
    Cause::CommandLine(run) => CauseV1::CommandLine { run },
    Cause::Review(review) => CauseV1::Review { review },
    Cause::Label(labelled) => CauseV1::Label { labelled },
},
|wire| match wire {
    CauseV1::Comment { comment, index } => Cause::Comment(comment, index),
    CauseV1::CommandLine { run } => Cause::CommandLine(run),
    CauseV1::Review { review } => Cause::Review(review),
    CauseV1::Label { labelled } => Cause::Label(labelled),
});

tagged!(Verb => VerbV1 by "verb" {
    Review {} = "review",
    Retry {} = "retry",
    Waive { finding: Option<FindingId> = "finding", reason: String = "reason" } = "waive",
    Dispute { finding: Option<FindingId> = "finding", reason: String = "reason" } = "dispute",
    Ask { question: String = "question" } = "ask",
    Override { head: Option<String> = "head", reason: String = "reason" } = "override",
    Reset { reason: String = "reason" } = "reset",
    Approve { role: Option<RoleName> = "role", head: Option<String> = "head" } = "approve",
    Changes { role: Option<RoleName> = "role", note: String = "note" } = "changes",
    Request { roles: Vec<RoleName> = "roles" } = "request",
    Fix { findings: Vec<FindingId> = "findings" } = "fix",
    Resume {} = "resume",
    Help {} = "help",
    Unknown { word: String = "word" } = "unknown",
});

object!(DocumentRequest => AskedV1 {
    title: String = "title", of: String = "of", by: Login = "by", roles: Vec<RoleName> = "roles",
    issue: Option<Number> = "issue",
} with account of by = "byId");
object!(Sealed => SealedV1 { roles: Vec<RoleName> = "roles", approvers: Vec<Login> = "approvers" });
