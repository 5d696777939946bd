//! Records of what people asked for and decided.

use jiff::Timestamp;

use crate::domain::ids::{Branch, CommentId, FindingId, Identity, Login, Number, RoleName, RunId};

/// What a person asked for, and whether it was granted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Intent {
    pub actor: Login,
    pub cause: Cause,
    pub verb: Verb,
    /// When it was written, by the forge's clock.
    pub given: Timestamp,
    /// The change that an approval's giver saw. Otherwise, the change when it was recorded.
    pub identity: Identity,
    pub target: Branch,
    /// It is a maintainer's retry that found the budget spent, and so grants another.
    pub renews: bool,
    pub refusal: Option<Refusal>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The comment, and which of its commands this is, from 0.
    Comment(CommentId, u32),
    CommandLine(RunId),
    /// A review in the forge's own way.
    Review(CommentId),
    /// The policy's label, put on an issue at this time.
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
    /// `head` is the start of the commit id that the maintainer named.
    Override {
        head: Option<String>,
        reason: String,
    },
    Reset {
        reason: String,
    },
    /// Without a role, it is for all that its giver holds.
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
    /// Without findings, it is for all that stand.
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
    /// An author gives no verdict on their own change, and waives nothing unless a maintainer.
    OwnChange,
    NoReason,
    UnknownFinding,
    /// The head is not the one that was announced before the command, nor the one it names.
    UnseenHead,
    UnknownRole,
    NotHolder,
    /// The document is approved for good.
    Sealed,
    /// It is for pull requests, and was given on an issue or a document.
    NotHere,
    NoImplementer,
    NotPaused,
}

/// Opens the review of a document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Asked {
    pub title: String,
    /// Where the document is.
    pub of: String,
    pub by: Login,
    pub roles: Vec<RoleName>,
    /// `None` on the local forge.
    pub issue: Option<Number>,
}

/// A document is approved for good.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sealed {
    pub roles: Vec<RoleName>,
    pub approvers: Vec<Login>,
}
