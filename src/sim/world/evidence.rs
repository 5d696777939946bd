//! What people and agents really saw, said and answered. The oracle judges by this.

use std::collections::{BTreeMap, BTreeSet};

use super::journal::Line;
use super::time::Time;
use super::violation::Violation;
use crate::sim::code::{Defect, Diff};
use crate::sim::story::{Agent, Command, NoteKind, Person, Pr, Target};

#[derive(Default)]
pub struct Evidence {
    /// The story's first violation.
    pub violation: Option<Violation>,
    pub calls: Vec<Call>,
    pub lines: [Vec<Line>; 4],
    pub notes: Vec<Note>,
    /// For each pull request, when we pushed each fix for findings since a person last pushed.
    pub rallies: [Vec<Time>; 4],
    /// The id under which each event of each pull request reached the webhook.
    pub delivered: BTreeMap<(Pr, String), String>,
    pub requests: Vec<Request>,
    /// What each comment and thread of ours is for.
    pub posts: BTreeSet<(Pr, Post)>,
    /// For each commit and status context, the pull requests that earned its last `success`.
    pub passed_for: BTreeMap<(usize, String), Vec<Pr>>,
}

impl Evidence {
    pub fn request(&self, comment: i64) -> &Request {
        self.requests.iter().find(|it| it.comment == comment).unwrap()
    }

    /// How many lines a pull request's journal had after this push to the journal branch.
    pub fn lines_after(&self, pr: Pr, push: usize) -> usize {
        self.lines[pr].partition_point(|line| line.push <= push)
    }
}

/// One call to a reviewer or the judge.
pub struct Call {
    pub run: usize,
    pub pr: Pr,
    pub agent: Agent,
    pub diff: Diff,
    pub question: Question,
    /// How many lines of the journal the calling run had read.
    pub lines_known: usize,
    pub is_ongoing: bool,
    pub is_answered: bool,
}

#[derive(Debug, PartialEq)]
pub enum Question {
    /// A reviewer is shown the description only on the spec axis.
    Review {
        guidance: String,
        description: Option<String>,
        shown: Diff,
        reported: Vec<Defect>,
    },
    Judge(Vec<Case>),
}

#[derive(Debug, PartialEq)]
pub struct Case {
    pub finding: u32,
    pub replies: usize,
    pub decision: &'static str,
    /// The judge called it a duplicate of a finding in another file.
    pub is_duplicate_elsewhere: bool,
}

impl Call {
    pub fn reported(&self) -> &[Defect] {
        if let Question::Review { reported, .. } = &self.question { reported } else { &[] }
    }

    pub fn cases(&self) -> &[Case] {
        if let Question::Judge(cases) = &self.question { cases } else { &[] }
    }

    /// The files that the agent was shown, if this is a review with this guidance and description.
    pub fn shown(&self, under: &str, of: Option<&str>) -> Option<Diff> {
        let Question::Review { guidance, description, shown, .. } = &self.question else {
            return None;
        };
        (guidance == under && description.as_deref() == of).then_some(*shown)
    }
}

/// A `/rally` command, or a review given on the forge.
pub struct Request {
    pub comment: i64,
    pub command: Command,
    pub pr: Pr,
    pub person: Person,
    pub written: Time,
    pub second: i64,
    pub medium: Medium,
    pub edited: Option<Time>,
    pub dismissed: Option<Time>,
    /// The pull request as its writer saw it.
    pub head: usize,
    pub diff: Diff,
    pub target: Target,
    pub is_recorded: bool,
    pub needs_answer: bool,
}

/// How a request was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Medium {
    Comment,
    /// A comment that names the head's commit.
    CommentWithHead,
    /// The forge's button to approve, or to request changes.
    ReviewButton,
    ReviewText,
}

impl Request {
    pub fn is_comment(&self) -> bool {
        matches!(self.medium, Medium::Comment | Medium::CommentWithHead)
    }

    pub fn approves(&self) -> bool {
        matches!(self.command, Command::Approve | Command::ApproveAs(_))
    }
}

/// A comment that is no command.
#[derive(Clone, Copy)]
pub struct Note {
    pub id: i64,
    pub pr: Pr,
    pub person: Person,
    pub kind: NoteKind,
    /// An index into its pull request's threads.
    pub thread: Option<usize>,
    pub written: Time,
    pub second: i64,
    /// Its thread was resolved before it was written.
    pub came_after_resolve: bool,
    pub is_closed: bool,
}

/// What a comment is for, as a reader would tell.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Post {
    Summary,
    /// A reviewer's comment, which publishes the answers to these calls.
    Receipt(Vec<usize>),
    Thread(u32),
    /// An answer to a command, known by its hidden last line, since two answers may read the same.
    Answer(String),
    /// A reply to the note with this id.
    Reply(i64),
    /// Any other comment of ours in a thread, known by its hidden last line.
    ThreadAnswer(String),
}
