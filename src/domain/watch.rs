//! The kinds of event that a watch can follow, and where it can send them.

use super::ids::{EventKey, Number};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EventKind {
    IssueComment,
    Review,
    ReviewComment,
    CheckRun,
    Status,
    Merge,
    Close,
    /// The gate has another state.
    Gate,
    Override,
    /// A merge into a gated branch, of a head that had not passed.
    Bypass,
}

impl EventKind {
    /// What happens on the forge. A watch follows these unless it names others.
    pub const OF_FORGE: [Self; 7] = [
        Self::IssueComment,
        Self::Review,
        Self::ReviewComment,
        Self::CheckRun,
        Self::Status,
        Self::Merge,
        Self::Close,
    ];
    /// What the gate itself reports. These are only sent on: nobody has to resolve them.
    pub const OF_GATE: [Self; 3] = [Self::Gate, Self::Override, Self::Bypass];

    pub fn all() -> impl Iterator<Item = Self> {
        Self::OF_FORGE.into_iter().chain(Self::OF_GATE)
    }

    /// Reads a name, in any letter case.
    pub fn named(word: &str) -> Option<Self> {
        Self::all().find(|kind| kind.name().eq_ignore_ascii_case(word))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::IssueComment => "issue_comment",
            Self::Review => "pr_review",
            Self::ReviewComment => "pr_review_comment",
            Self::CheckRun => "check_run",
            Self::Status => "status",
            Self::Merge => "merge",
            Self::Close => "close",
            Self::Gate => "gate",
            Self::Override => "override",
            Self::Bypass => "bypass",
        }
    }

    pub fn is_check(self) -> bool {
        matches!(self, Self::CheckRun | Self::Status)
    }

    /// The key of an event of this kind, given the forge's id for it.
    pub fn key(self, id: impl std::fmt::Display) -> EventKey {
        EventKey::new(format!("{}:{id}", self.name()))
    }
}

/// Where a watch sends its events. URLs and secrets are never stored, only the names of the
/// environment variables that hold them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    Inbox,
    Slack { url_env: String },
    Webhook { url_env: String, secret_env: String },
    Issue { number: Number },
}

/// Why a watch stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WatchEnd {
    Merged,
    Closed,
    Manual,
    /// The policy that started it no longer has it in that form.
    Policy,
}

impl WatchEnd {
    pub fn name(self) -> &'static str {
        match self {
            Self::Merged => "merged",
            Self::Closed => "closed",
            Self::Manual => "manual",
            Self::Policy => "policy",
        }
    }
}
