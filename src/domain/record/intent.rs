//! Records of what people asked for and decided.

use jiff::Timestamp;

use crate::domain::digest::Identity;
use crate::domain::ids::{Branch, CommentId, FindingId, Login, Number, RoleName, RunId};

/// What a person asked for, and whether it was granted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Intent {
    pub actor: Login,
    pub cause: Cause,
    pub verb: Verb,
    /// When it was written, by the forge's clock.
    pub given: Timestamp,
    /// For an approval, the version of the change that the person saw. For anything else, the
    /// version at the time of recording.
    pub identity: Identity,
    pub target: Branch,
    /// Whether it renews the budget. A maintainer's retry does, if the budget was used up.
    pub renews: bool,
    /// Why it was refused. `None` if it was granted.
    pub refusal: Option<Refusal>,
}

/// How the person made the request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A command in a comment: the comment's id, and the command's position in it, from 0.
    Comment(CommentId, u32),
    CommandLine(RunId),
    /// A review that was submitted through the forge's review feature.
    Review(CommentId),
    /// The policy's label was put on an issue at this time.
    Label(Timestamp),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verb {
    Review,
    Retry,
    Waive {
        finding: Option<FindingId>,
        reason: String,
    },
    /// Asks the judge to rule on a finding again.
    Dispute {
        finding: Option<FindingId>,
        reason: String,
    },
    Ask {
        question: String,
    },
    /// `head` is the start of the commit id that the maintainer named.
    Override {
        head: Option<String>,
        reason: String,
    },
    Reset {
        reason: String,
    },
    /// With no role named, it applies to every role that the person holds.
    Approve {
        role: Option<RoleName>,
        head: Option<String>,
    },
    Changes {
        role: Option<RoleName>,
        note: String,
    },
    Request {
        roles: Vec<RoleName>,
    },
    /// With no findings named, it applies to every open finding.
    Fix {
        findings: Vec<FindingId>,
    },
    Resume,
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
    /// Authors cannot approve or request changes on their own change, and can waive its findings
    /// only if they are maintainers.
    OwnChange,
    NoReason,
    UnknownFinding,
    /// The person may not have seen the current head: we had not announced it before the command,
    /// and the command does not name it.
    UnseenHead,
    UnknownRole,
    NotHolder,
    /// The document's approval is final.
    Sealed,
    /// The command works only on pull requests, and was given on an issue or a document.
    NotHere,
    NoImplementer,
    NotPaused,
    /// The finding has had its dispute, or its reply, on this version of the change.
    AlreadyDisputed,
    /// No ruling could close the finding.
    NotForTheJudge,
}

/// Someone asked for the review of a document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DocumentRequest {
    pub title: String,
    /// The document's URL.
    pub of: String,
    pub by: Login,
    pub roles: Vec<RoleName>,
    /// The issue on which the review takes place. `None` on the local forge.
    pub issue: Option<Number>,
}

/// A document is approved, and the approval is final.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sealed {
    pub roles: Vec<RoleName>,
    pub approvers: Vec<Login>,
}
