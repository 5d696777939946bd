//! One agent call, as the planner orders it. `briefs` turns it into what the agent is told.

use std::sync::Arc;

use crate::domain::anchor::Place;
use crate::domain::brief::{Background, Case, Guidance, Note, TriageKind};
use crate::domain::change::{Change, FileChange, Unread};
use crate::domain::commits::Committer;
use crate::domain::digest::JobId;
use crate::domain::facts::Issue;
use crate::domain::finding::Claim;
use crate::domain::grounds::Difference;
use crate::domain::ids::{CommentId, EventKey, FindingId, Oid};
use crate::domain::path::RepoPath;
use crate::domain::record::{Assignment, Drafted, Purpose, TaskKind};
use crate::policy::{AgentSpec, Checks, Globs};
use crate::rules::input::{Pinned, Rally};
use crate::rules::review::{MOST_BATCH_BYTES, Reading, attempts};

#[derive(Clone, Debug)]
pub struct Job {
    pub id: JobId,
    pub agent: AgentSpec,
    /// The paths that the agent must not see.
    pub hidden: Vec<Globs>,
    pub pinned: Arc<Pinned>,
    /// Without the linked issues, which are looked up when the call is made.
    pub background: Arc<Background>,
    /// How many bytes of diff fit in this agent's prompt.
    pub prompt_bytes: usize,
    /// About how many bytes of change and background it is given. Never 0, which in the journal
    /// means that no call was made.
    pub size: usize,
    pub order: JobOrder,
    /// Set if the agent reads the files that the merge would give, in place of the change's own.
    pub merged: Option<Oid>,
}

/// What a job is to do.
#[derive(Clone, Debug)]
pub enum JobOrder {
    Review(ReviewOrder),
    Judge(JudgeOrder),
    Fix(Box<FixOrder>),
    Triage(TriageOrder),
}

impl Job {
    /// `background` is that of [`background`], which many jobs can share.
    pub(super) fn new(
        rally: &Rally<'_>,
        agent: &AgentSpec,
        id: JobId,
        background: Arc<Background>,
        order: JobOrder,
    ) -> Self {
        let prompt_bytes = attempts::prompt_bytes(rally, agent);
        let guidance: usize = background.guidance.iter().map(|file| file.text.len()).sum();
        let with_background = |diff: usize| diff + background.description.len() + guidance;
        let size = match &order {
            JobOrder::Review(order) => prompt_bytes.min(with_background(order.diff_bytes)),
            JobOrder::Judge(_) => prompt_bytes.min(MOST_BATCH_BYTES),
            JobOrder::Fix(order) => with_background(order.diff.len()).max(1),
            JobOrder::Triage(order) => with_background(order.diff.len()).max(1),
        };
        let (agent, hidden, pinned) = (agent.clone(), rally.hidden(), rally.pinned.clone());
        Self { id, agent, hidden, pinned, background, prompt_bytes, size, order, merged: None }
    }

    /// The commit whose files the agent reads.
    pub fn commit(&self) -> &Oid {
        self.merged.as_ref().unwrap_or(self.pinned.change.result())
    }

    /// Whether the job makes a commit.
    pub(super) fn commits(&self) -> bool {
        matches!(self.order, JobOrder::Fix(_))
    }

    /// Whether it needs no agent.
    pub fn is_mechanical(&self) -> bool {
        matches!(&self.order, JobOrder::Fix(order) if order.task.is_mechanical())
    }

    pub fn task_kind(&self) -> TaskKind {
        match &self.order {
            JobOrder::Review(_) => TaskKind::Review,
            JobOrder::Judge(_) => TaskKind::Judge,
            JobOrder::Fix(order) if matches!(order.purpose, Purpose::Note { .. }) => {
                TaskKind::Triage
            }
            JobOrder::Triage(_) => TaskKind::Triage,
            JobOrder::Fix(_) => TaskKind::Fix,
        }
    }
}

/// What every agent is told about the change.
pub(super) fn background(rally: &Rally<'_>) -> Arc<Background> {
    let hidden = rally.hidden();
    let is_shown = |file: &&Guidance| !hidden.iter().any(|globs| globs.matches(&file.path));
    Arc::new(Background {
        base: rally.change.base.clone(),
        head: rally.change.head.clone(),
        rally: rally.number,
        language: rally.policy.language.clone(),
        title: rally.input.pull.title.clone(),
        description: rally.input.pull.description.clone(),
        issues: Vec::new(),
        guidance: rally.guidance().iter().filter(is_shown).cloned().collect(),
    })
}

#[derive(Clone, Debug)]
pub struct ReviewOrder {
    pub of: Assignment,
    /// Which part of the reading this is, from 1.
    pub index: usize,
    pub reading: Arc<Reading>,
    pub(super) diff_bytes: usize,
    /// The room for the code around the diff, and the paths in which that is not looked for.
    pub context_bytes: usize,
    pub unsearched: Vec<Globs>,
    /// Whether its record lists what it relied on. That of one axis is enough.
    pub records_grounds: bool,
    /// The commit of the target that the code which it reads includes.
    pub target: Oid,
    /// For a recheck, what it is about.
    pub differences: Vec<Arc<Difference>>,
    pub(super) unread: Arc<[(RepoPath, Unread)]>,
    /// The open findings of earlier rallies.
    pub(super) open: Arc<[(FindingId, Claim)]>,
    /// For an agent that posts its own comment: the line that it must start with.
    pub(super) marker: Option<String>,
}

impl ReviewOrder {
    /// The files of all its reading's parts that have code around them.
    pub fn source_files<'a>(&self, change: &'a Change) -> Vec<&'a FileChange> {
        let files = self.reading.files.iter().map(|at| &change.files[*at]);
        files.filter(|file| file.condensed.is_none()).collect()
    }
}

/// What was read from git for one case.
#[derive(Debug, Default)]
pub struct CaseCode {
    /// `None` if its file cannot be read.
    pub excerpt: Option<String>,
    pub related: String,
}

#[derive(Clone, Debug)]
pub struct JudgeOrder {
    pub cases: Vec<PendingCase>,
    /// The findings that need no ruling, and that a case may be a duplicate of.
    pub(super) standing: Vec<(FindingId, Claim)>,
    /// The readable files that the cases name, by their index in the change.
    pub(super) files: Vec<usize>,
}

/// A case for the judge whose code excerpt has not been read from git yet.
#[derive(Clone, Debug)]
pub struct PendingCase {
    pub case: Case,
    pub place: Place,
    /// How many times the finding has been reported so far. The ruling covers those reports.
    pub sightings: usize,
    /// The newest reply in the finding's thread that the judge has not ruled on yet.
    pub reply: Option<CommentId>,
    /// Whether it has a dispute that the judge has not ruled on yet.
    pub is_disputed: bool,
}

#[derive(Clone, Debug)]
pub struct FixOrder {
    pub purpose: Purpose,
    pub task: FixTask,
    pub parent: Oid,
    /// The commits from the head to `parent`, which another run may have made.
    pub unpushed: Vec<Drafted>,
    /// The paths that the commit must not touch.
    pub barred: Vec<Globs>,
    pub checks: Checks,
    pub committer: Committer,
    /// How many times a draft may be sent back to the implementer.
    pub retries: u32,
    /// Whether an implementer has worked on this change before.
    pub follows: bool,
    pub(super) diff: String,
}

#[derive(Clone, Debug)]
pub enum FixTask {
    Findings {
        owed: Vec<(FindingId, Claim)>,
        /// The findings that were fixed in earlier rallies.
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

impl FixTask {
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
    /// Whether the advice to fix something leads to a commit.
    pub(super) may_fix: bool,
    pub(super) diff: String,
}
