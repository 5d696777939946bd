//! Decides what an agent is told, within its budget. Whatever is cut is marked as cut.

use std::fmt::Write as _;
use std::sync::Arc;

use super::step::Job;
use crate::domain::anchor::Place;
use crate::domain::brief::{Background, Case, JudgeBrief, QuoteIs, ReviewBrief};
use crate::domain::change::Unread;
use crate::domain::facts::Issue;
use crate::domain::finding::{Axis, Claim};
use crate::domain::ids::{CommentId, FindingId, Number};
use crate::domain::path::RepoPath;
use crate::domain::record::Assignment;
use crate::domain::text;

/// The lines shown above and below a finding's quote.
const EXCERPT_LINES: u32 = 20;
const MOST_ISSUES: usize = 3;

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
    pub cases: Vec<Docket>,
    pub(super) standing: Vec<(FindingId, Claim)>,
    /// The readable files that the cases name, by their index in the change.
    pub(super) files: Vec<usize>,
}

/// A case whose excerpt has yet to be read, and what its ruling will answer.
#[derive(Clone, Debug)]
pub struct Docket {
    pub case: Case,
    pub place: Place,
    pub sightings: usize,
    pub reply: Option<CommentId>,
}

pub(super) fn background_bytes(background: &Background) -> usize {
    background.description.len()
        + background.guidance.iter().map(|file| file.text.len()).sum::<usize>()
}

/// The issues of this repository that a description says it closes.
pub fn linked_issues(description: &str) -> Vec<Number> {
    const VERBS: [&str; 12] = [
        "close",
        "closes",
        "closed",
        "fix",
        "fixes",
        "fixed",
        "resolve",
        "resolves",
        "resolved",
        "implement",
        "implements",
        "implemented",
    ];
    let words: Vec<&str> = description.split_whitespace().collect();
    let mut numbers = Vec::new();
    for pair in words.windows(2) {
        let verb = pair[0].trim_matches(|c: char| !c.is_alphabetic()).to_lowercase();
        let number = pair[1].trim_end_matches(|c: char| c.is_ascii_punctuation()).strip_prefix('#');
        let number = number.and_then(|digits| digits.parse().ok()).map(Number);
        numbers.extend(
            number.filter(|number| VERBS.contains(&verb.as_str()) && !numbers.contains(number)),
        );
    }
    numbers.truncate(MOST_ISSUES);
    numbers
}

fn cut(text: &mut String, most: usize) {
    if text.len() > most {
        text.truncate(text.floor_char_boundary(most));
        text.push_str("\n[cut here, to fit the context]");
    }
}

/// Guidance gets half the budget again, and the description and each issue an eighth.
fn background(job: &Job, issues: Vec<Issue>) -> Background {
    let mut background = Background { issues, ..Background::clone(&job.background) };
    cut(&mut background.description, job.budget / 8);
    background.issues.iter_mut().for_each(|issue| cut(&mut issue.body, job.budget / 8));
    let mut files: Vec<_> = background.guidance.iter_mut().collect();
    files.sort_by_key(|file| file.text.len());
    let (mut room, count) = (job.budget / 2, files.len());
    for (done, file) in files.into_iter().enumerate() {
        let before = file.text.len();
        cut(&mut file.text, room / (count - done));
        if file.text.len() != before {
            tracing::debug!("{} gets only the start of {}", job.agent.name, file.path);
        }
        room = room.saturating_sub(file.text.len());
    }
    background
}

/// As many of `items` as fit `room` bytes, and how many did not.
fn fitting<T>(
    items: impl Iterator<Item = T>,
    mut room: usize,
    size: fn(&T) -> usize,
) -> (Vec<T>, usize) {
    let (mut kept, mut left) = (Vec::new(), 0);
    for item in items {
        match room.checked_sub(size(&item)) {
            Some(rest) => {
                room = rest;
                kept.push(item);
            }
            None => left += 1,
        }
    }
    (kept, left)
}

fn claim_bytes((_, claim): &(FindingId, Claim)) -> usize {
    claim.title.len() + claim.body.len() + claim.at.quote.len()
}

pub fn review(job: &Job, order: &ReviewOrder, issues: Vec<Issue>) -> ReviewBrief {
    let change = &job.pinned.change;
    let (diff, changed_lines) = job.pinned.units.show(change, &order.of.units);
    let is_shown =
        |path: &RepoPath| changed_lines.binary_search_by(|(shown, _)| shown.cmp(path)).is_ok();
    let is_hidden = |path: &RepoPath| job.hidden.iter().any(|globs| globs.matches(path));
    let withdrawn = order.withdrawn.iter().filter(|path| !is_hidden(path));
    let withdrawn = withdrawn.map(|path| format!("{path} (no longer part of the change)"));
    let others = change.files.iter().enumerate().filter(|(_, file)| !is_shown(&file.path)).map(
        |(at, file)| match order.unread.binary_search_by(|(path, _)| path.cmp(&file.path)) {
            Ok(unread) => format!("{} (not shown: {})", file.path, order.unread[unread].1.name()),
            Err(_) if order.files.binary_search(&at).is_ok() => {
                format!("{} (in another part)", file.path)
            }
            Err(_) => format!("{} (reviewed before)", file.path),
        },
    );
    let (mut other_files, more) = fitting(withdrawn.chain(others), job.budget / 8, String::len);
    other_files.extend((more > 0).then(|| format!("and {more} more")));
    let issues = if order.of.axis == Axis::Spec { issues } else { Vec::new() };
    ReviewBrief {
        background: background(job, issues),
        axis: order.of.axis,
        part: order.part,
        follow_up: order.follow_up,
        open_findings: fitting(order.open.iter().cloned(), job.budget / 8, claim_bytes).0,
        marker: order.marker.clone(),
        other_files,
        diff,
        changed_lines,
    }
}

/// `sources` has the text at the head of each case's file, in order.
pub fn judge(
    job: &Job,
    order: &JudgeOrder,
    sources: &[Option<String>],
    issues: Vec<Issue>,
) -> JudgeBrief {
    let room = job.budget / 2 / order.cases.len().max(1);
    let case = |(docket, source): (&Docket, &Option<String>)| {
        let mut case = docket.case.clone();
        match source {
            Some(source) => case.excerpt = excerpt(source, docket.place.lines, room),
            None if case.quote == QuoteIs::AtHead => case.quote = QuoteIs::Missing,
            None => {}
        }
        case
    };
    let (units, change) = (&job.pinned.units, &job.pinned.change);
    let parts = units.pack(&order.files, job.budget / 2);
    let mut diff = parts.first().map(|part| units.show(change, &part.units).0).unwrap_or_default();
    if parts.len() > 1 {
        diff.push_str("[cut here, to fit the context]\n");
    }
    JudgeBrief {
        background: background(job, issues),
        cases: order.cases.iter().zip(sources).map(case).collect(),
        standing: fitting(order.standing.iter().cloned(), job.budget / 8, claim_bytes).0,
        diff,
    }
}

/// The widest window around these lines that fits `room`.
fn excerpt(source: &str, (first, last): (u32, u32), room: usize) -> String {
    let window = |margin: u32| {
        let shown = first.saturating_sub(margin)
            ..=last.min(first.saturating_add(100)).saturating_add(margin);
        let mut text = String::new();
        for (number, line) in (1..).zip(source.lines()).filter(|(number, _)| shown.contains(number))
        {
            // Writing to a string cannot fail.
            let _ = writeln!(text, "{number:>5}   {}", text::clip(line, 400));
        }
        text
    };
    [EXCERPT_LINES, EXCERPT_LINES / 2]
        .map(window)
        .into_iter()
        .find(|text| text.len() <= room)
        .unwrap_or_else(|| window(2))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_issues_that_the_description_closes_are_linked() {
        let description = "Like #1. Fixes #2, (closes: #3) and fixes #2; resolves acme/other#4";
        assert_eq!(linked_issues(description), [Number(2), Number(3)]);
    }
}
