//! A brief is everything that an agent is told for one task. `agent/` turns it into a prompt.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::facts::Issue;
use super::finding::{Axis, Claim};
use super::ids::{FindingId, Login, Oid};
use super::path::RepoPath;

/// What every task knows about the change.
#[derive(Clone, Debug)]
pub struct Background {
    pub base: Oid,
    pub head: Oid,
    pub rally: u32,
    /// The language to write findings and reasons in.
    pub language: String,
    pub title: String,
    pub description: String,
    pub issues: Vec<Issue>,
    /// The repository's guidance files, read from the default branch, with the root folder's first.
    /// They are the only part of a brief that is trusted.
    pub guidance: Vec<Guidance>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guidance {
    pub path: RepoPath,
    /// The files that it holds for, in words.
    pub scope: String,
    pub text: String,
}

/// Unchanged lines to show among a diff's own: by file, and by their number after the change.
pub type ExtraLines = BTreeMap<RepoPath, BTreeMap<u32, String>>;

/// The code around one part of a diff.
#[derive(Clone, Debug, Default)]
pub struct CodeContext {
    /// The rest of the functions that the part edits.
    pub extra_lines: ExtraLines,
    /// The uses of each name that the part removes or redefines.
    pub uses: String,
    /// The definitions of names that its new lines use.
    pub definitions: String,
}

impl CodeContext {
    pub fn bytes(&self) -> usize {
        Self::bytes_of(&self.extra_lines) + self.uses.len() + self.definitions.len()
    }

    /// What these lines add to a prompt, with their numbers.
    pub fn bytes_of(lines: &ExtraLines) -> usize {
        lines.values().flat_map(BTreeMap::values).map(|text| text.len() + 9).sum()
    }
}

#[derive(Clone, Debug)]
pub struct ReviewBrief {
    pub background: Background,
    pub axis: Axis,
    /// A large review is split into parts. This is the part's number, from 1, and their count.
    pub part: (usize, usize),
    /// Whether the diff leaves out files that the seat has already reviewed and that have not
    /// changed since.
    pub follow_up: bool,
    /// The diff of this part's files, with line numbers and the rest of the edited functions.
    pub diff: String,
    /// As in [`CodeContext`].
    pub uses: String,
    pub definitions: String,
    /// For a recheck, how the code that the review relied on has changed.
    pub recheck: Option<String>,
    /// The numbers of the lines that this part adds or changes, by file. A linter's findings on
    /// other lines are dropped.
    pub changed_lines: Vec<(RepoPath, Vec<u32>)>,
    /// One line for each changed file that this part does not show, with the reason.
    pub other_files: Vec<String>,
    pub open_findings: Vec<(FindingId, Claim)>,
    /// The first line of the comment that a self-publishing reviewer must post.
    pub marker: Option<String>,
}

#[derive(Clone, Debug)]
pub struct JudgeBrief {
    pub background: Background,
    /// The findings to rule on. Each needs exactly one ruling.
    pub cases: Vec<Case>,
    /// Findings that already stand. They need no ruling, but a case may duplicate one.
    pub standing: Vec<(FindingId, Claim)>,
    pub precedents: Vec<Precedent>,
    /// The diff of the files that the cases name, cut to fit the prompt.
    pub diff: String,
}

/// A finding that a person waived on another change.
#[derive(Clone, Debug)]
pub struct Precedent {
    pub path: RepoPath,
    pub title: String,
    pub reason: String,
    pub given: Timestamp,
}

/// One finding, put before the judge.
#[derive(Clone, Debug)]
pub struct Case {
    pub id: FindingId,
    pub claim: Claim,
    pub quote: QuoteIs,
    /// The code around the quote at the head, with line numbers. If the quote was not found, the
    /// code around the cited line.
    pub excerpt: String,
    /// The same for the related places that its reviewers cite.
    pub related: String,
    /// Whether it was first raised on an earlier version of the change, and so may be ruled
    /// `fixed`.
    pub carried: bool,
    /// The judge's last ruling on it, as its decision and reason.
    pub earlier_ruling: Option<String>,
    /// What the author or a writer answered in its thread, oldest first.
    pub replies: Vec<String>,
}

/// Where a finding's quote was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuoteIs {
    AtHead,
    /// On lines that the change removes.
    Removed,
    /// Only after a merge, as the target has it and the branch does not.
    OnTarget,
    Missing,
}

#[derive(Clone, Debug)]
pub struct FixBrief {
    pub background: Background,
    pub objective: Objective,
    /// The diff of the change so far, cut to fit the prompt. Empty if there is no change yet.
    pub diff: String,
    /// The commands that must pass before anything is pushed.
    pub checks: Vec<Vec<String>>,
    /// Glob patterns for the paths that the implementer must not edit.
    pub barred: Vec<String>,
    /// The accepted findings of earlier rallies, for an implementer that has no memory of them.
    pub earlier: Vec<(FindingId, Claim)>,
}

/// What the implementer is asked to do.
#[derive(Clone, Debug)]
pub enum Objective {
    /// Fix these findings. Their line numbers are those at the head.
    Findings(Vec<(FindingId, Claim)>),
    /// Implement the first issue in [`Background::issues`].
    Issue,
    /// Do what a note asks for. `advice` is what the triage agent says should change.
    Note { note: Note, advice: String },
}

/// A comment by a person or a bot, with the rest of its thread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// The author and text of each comment in the thread, oldest first.
    pub thread: Vec<(Login, String)>,
    /// The position in `thread` of the comment to handle.
    pub index: usize,
    /// The file and line that the thread is about.
    pub place: Option<(RepoPath, Option<u32>)>,
}

#[derive(Clone, Debug)]
pub struct TriageBrief {
    pub background: Background,
    pub note: Note,
    pub kind: TriageKind,
    /// The code around the note's line at the head, with line numbers.
    pub excerpt: String,
    /// The diff of the change, with the note's file first, cut to fit the prompt.
    pub diff: String,
    /// Whether the outcome `fix` leads to a commit. If not, the agent's reply is only posted.
    pub may_fix: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TriageKind {
    /// Decide whether the note is a request, a question, thanks, or unclear.
    Sort,
    /// Answer the note, which is known to be a question.
    Question,
    /// Check what a bot or a CI check reports against the code, before acting on it.
    Claim,
}
