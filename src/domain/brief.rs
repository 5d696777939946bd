//! All that an agent is told for one task. The agent folder turns a brief into a prompt.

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
    /// From the default branch, the root's first. Of all that a brief holds, only this is trusted.
    pub guidance: Vec<Guidance>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guidance {
    pub path: RepoPath,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct ReviewBrief {
    pub background: Background,
    pub axis: Axis,
    /// Which part of the review this is, from 1, and how many there are.
    pub part: (usize, usize),
    /// Whether files that this seat has reviewed before, as they are now, are left out.
    pub follow_up: bool,
    /// The files of this part, as a diff whose lines carry their numbers.
    pub diff: String,
    /// The lines that this part adds or changes, by file. A linter's report is cut down to them.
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
    /// Each needs exactly one ruling.
    pub cases: Vec<Case>,
    /// Findings that already stand. They need no ruling, but a case may duplicate one.
    pub standing: Vec<(FindingId, Claim)>,
    pub precedents: Vec<Precedent>,
    /// The diff of the files that the cases name, as far as it fits.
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
    /// The numbered lines at the head around the quote, or around the claimed line.
    pub excerpt: String,
    /// It was first raised on an earlier version of the change, so it may be `fixed` by now.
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
    Missing,
}

#[derive(Clone, Debug)]
pub struct FixBrief {
    pub background: Background,
    pub objective: Objective,
    /// The change so far, as far as it fits. Empty when there is none yet.
    pub diff: String,
    /// The commands that must pass before anything is pushed.
    pub checks: Vec<Vec<String>>,
    /// The patterns of the paths that it must not edit.
    pub barred: Vec<String>,
    /// Accepted findings of earlier rallies, for an implementer that was not there.
    pub earlier: Vec<(FindingId, Claim)>,
}

#[derive(Clone, Debug)]
pub enum Objective {
    /// Each with the lines that its quote has at the head.
    Findings(Vec<(FindingId, Claim)>),
    /// What the background's first issue asks for.
    Issue,
    /// What a note asks for, with the triage agent's reading of it.
    Note { note: Note, advice: String },
}

/// A person's or a bot's note, with all of its thread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// Oldest first.
    pub thread: Vec<(Login, String)>,
    /// Which of `thread` is to be handled.
    pub index: usize,
    pub place: Option<(RepoPath, Option<u32>)>,
}

#[derive(Clone, Debug)]
pub struct TriageBrief {
    pub background: Background,
    pub note: Note,
    pub kind: TriageKind,
    /// The numbered lines at the head around the note's place.
    pub excerpt: String,
    /// The change, the note's file first, as far as it fits.
    pub diff: String,
    /// Whether an outcome of `fix` leads to a commit. If not, its reply is posted as it is.
    pub may_fix: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TriageKind {
    /// It may be a request, a question, thanks, or unclear.
    Sort,
    /// It is a question, and gets an answer.
    Question,
    /// A bot or a check claims something, which is to be checked against the code first.
    Claim,
}
