//! One agent call, as the planner orders it. [`briefs`](super::briefs) fits it to the agent.

use std::sync::Arc;

use super::snapshot::Pinned;
use crate::domain::anchor::Place;
use crate::domain::brief::{Background, Case, Note, TriageKind};
use crate::domain::change::Unread;
use crate::domain::facts::Issue;
use crate::domain::finding::Claim;
use crate::domain::ids::{CommentId, Digest, EventKey, FindingId, Oid};
use crate::domain::path::RepoPath;
use crate::domain::record::{Assignment, Drafted, Duty, Purpose};
use crate::policy::{AgentSpec, Checks, Globs};

#[derive(Clone, Debug)]
pub struct Job {
    /// The same for every attempt at the same work.
    pub id: Digest,
    pub agent: AgentSpec,
    /// The paths that it must not see.
    pub hidden: Vec<Globs>,
    pub pinned: Arc<Pinned>,
    /// Without the linked issues, which the executor looks up.
    pub background: Arc<Background>,
    /// The bytes of diff that it can take.
    pub budget: usize,
    /// The bytes that it is given, at most `budget`.
    pub size: usize,
    pub work: Work,
}

#[derive(Clone, Debug)]
pub enum Work {
    Review(ReviewOrder),
    Judge(JudgeOrder),
    Fix(Box<FixOrder>),
    Triage(TriageOrder),
}

impl Job {
    pub(super) fn commits(&self) -> bool {
        matches!(self.work, Work::Fix(_))
    }

    /// Whether it needs no agent.
    pub fn is_mechanical(&self) -> bool {
        matches!(&self.work, Work::Fix(order) if order.task.is_mechanical())
    }

    pub fn duty(&self) -> Duty {
        match &self.work {
            Work::Review(_) => Duty::Review,
            Work::Judge(_) => Duty::Judge,
            Work::Fix(order) if matches!(order.purpose, Purpose::Note { .. }) => Duty::Triage,
            Work::Triage(_) => Duty::Triage,
            Work::Fix(_) => Duty::Fix,
        }
    }
}

#[derive(Clone, Debug)]
pub struct ReviewOrder {
    pub of: Assignment,
    pub part: (usize, usize),
    pub(super) follow_up: bool,
    /// The files of all parts, by their index in the change.
    pub(super) files: Arc<[usize]>,
    pub(super) unread: Arc<[(RepoPath, Unread)]>,
    /// Files that the change touched when this seat last passed it, and no longer does.
    pub(super) withdrawn: Arc<[RepoPath]>,
    pub(super) open: Arc<[(FindingId, Claim)]>,
    pub(super) marker: Option<String>,
}

#[derive(Clone, Debug)]
pub struct JudgeOrder {
    pub cases: Vec<PendingCase>,
    pub(super) standing: Vec<(FindingId, Claim)>,
    /// The readable files that the cases name, by their index in the change.
    pub(super) files: Vec<usize>,
}

/// A case whose excerpt has yet to be read, and what its ruling will answer.
#[derive(Clone, Debug)]
pub struct PendingCase {
    pub case: Case,
    pub place: Place,
    pub sightings: usize,
    pub reply: Option<CommentId>,
}

#[derive(Clone, Debug)]
pub struct FixOrder {
    pub purpose: Purpose,
    pub task: Task,
    pub parent: Oid,
    /// The commits from the head to `parent`, which another run may have made.
    pub unpushed: Vec<Drafted>,
    pub barred: Vec<Globs>,
    pub checks: Checks,
    pub retries: u32,
    /// Whether an implementer has fixed findings here before.
    pub follows: bool,
    pub(super) diff: String,
}

#[derive(Clone, Debug)]
pub enum Task {
    Findings {
        owed: Vec<(FindingId, Claim)>,
        earlier: Vec<(FindingId, Claim)>,
    },
    Issue(Issue),
    Note {
        note: Note,
        advice: String,
    },
    /// Adds this rule to `AGENTS.md`.
    Remember(String),
}

impl Task {
    /// Whether it needs no agent.
    pub fn is_mechanical(&self) -> bool {
        matches!(self, Self::Remember(_))
    }
}

#[derive(Clone, Debug)]
pub struct TriageOrder {
    pub key: EventKey,
    pub note: Note,
    pub(super) kind: TriageKind,
    pub(super) may_fix: bool,
    pub(super) diff: String,
}
