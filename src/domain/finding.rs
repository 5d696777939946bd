//! What reviewers claim and what the judge rules.

use super::ids::FindingId;
use super::list::distinct;
use super::path::RepoPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Nit,
    Should,
    Blocker,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Nit => "nit",
            Self::Should => "should",
            Self::Blocker => "blocker",
        }
    }
}

/// What a review looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Axis {
    /// Correctness, security and the repository's guidance.
    Standards,
    /// Whether the change does what its description and issue ask.
    Spec,
}

impl Axis {
    pub fn name(self) -> &'static str {
        match self {
            Self::Standards => "standards",
            Self::Spec => "spec",
        }
    }
}

/// A quoted piece of code. It is located by its text; the line number only chooses between several
/// occurrences.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Citation {
    pub path: RepoPath,
    pub line: u32,
    pub quote: String,
}

/// One defect, as one reviewer reported it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    pub at: Citation,
    pub severity: Severity,
    pub title: String,
    pub body: String,
    /// Replacement text for the whole of the quoted lines.
    pub suggestion: Option<String>,
    /// Other code on which the claim rests, such as the caller that breaks.
    pub related: Vec<Citation>,
}

impl Claim {
    /// The most related places that a claim keeps.
    pub const MOST_RELATED: usize = 4;

    /// Adds the places that other reports of the same defect cite, as far as there is room.
    pub fn add_related<'a>(&mut self, others: impl IntoIterator<Item = &'a Citation>) {
        self.related = distinct(self.related.iter().cloned().chain(others.into_iter().cloned()));
        self.related.truncate(Self::MOST_RELATED);
    }

    /// Ranks several reports of one defect by how useful they are to the author.
    pub fn merit(&self) -> impl Ord + use<> {
        (self.severity, !self.related.is_empty(), self.suggestion.is_some())
    }
}

/// A reviewer's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub summary: String,
    pub claims: Vec<Claim>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Accepted,
    Rejected,
    Deferred,
    Duplicate(FindingId),
    Fixed,
}

impl Decision {
    pub fn name(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Rejected => "rejected",
            Self::Deferred => "deferred",
            Self::Duplicate(_) => "duplicate",
            Self::Fixed => "fixed",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ruling {
    pub finding: FindingId,
    pub decision: Decision,
    pub reason: String,
    pub evidence: Option<Citation>,
}

/// Tokens that an agent reported. `input` leaves out what was read from a cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub input: u64,
    pub cached: u64,
    pub output: u64,
    /// The part of `input` that was written to a cache, which has a price of its own.
    pub cache_write: u64,
    /// The part of `output` that the model spent on thinking.
    pub reasoning: u64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.cached = self.cached.saturating_add(other.cached);
        self.output = self.output.saturating_add(other.output);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.reasoning = self.reasoning.saturating_add(other.reasoning);
    }
}

/// Something that the policy gives an agent, and that it had to answer without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LostAbility {
    /// The server refused tools, so the model saw only the prompt.
    ToolsRefused,
    /// The prompt left no room in the context for the results of tools.
    NoRoomForTools,
    /// The server refused the `effort` that the policy sets.
    EffortRefused,
}

/// Why an agent gave no valid answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// Its key or its program is missing, so nothing was asked.
    Unready,
    Timeout,
    /// It stopped before the end of its answer.
    CutOff,
    Refused,
    Malformed,
    /// A rate limit was still in force after all retries.
    RateLimited,
    /// The quota or balance is used up, so retrying is pointless.
    QuotaSpent,
    Unauthorized,
    /// The prompt does not fit the model's context.
    PromptTooLarge,
    /// Its answer or output exceeded our size limit.
    AnswerTooLarge,
    /// The server was unreachable or answered with an error, or the program failed.
    Unavailable,
    /// It had to post its own marker comment, and did not.
    Unpublished,
    /// It was asked to edit, and changed nothing.
    NoChange,
    /// Its edits may not be committed: they touch a barred path, or contain a secret.
    BarredEdit,
    ChecksFailed,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    /// The cause and, if there is one, the remedy. It may quote the provider, so it is untrusted
    /// text.
    pub message: String,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}
