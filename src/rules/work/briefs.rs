//! Builds the brief for each kind of job, within the size of the agent's prompt. Any text that is
//! shortened says so.

use std::fmt::Write as _;

use super::job::{FixOrder, FixTask, Job, JudgeOrder, PendingCase, ReviewOrder, TriageOrder};
use super::precedents;
use crate::domain::brief::{
    Background, FixBrief, JudgeBrief, Note, Objective, Precedent, QuoteIs, ReviewBrief, TriageBrief,
};
use crate::domain::facts::Issue;
use crate::domain::finding::{Axis, Claim};
use crate::domain::ids::{FindingId, Number};
use crate::domain::list::distinct;
use crate::domain::path::RepoPath;
use crate::domain::text;
use crate::rules::input::{Pinned, Rally};

/// The lines shown above and below a finding's quote.
const EXCERPT_LINES: u32 = 20;
const MOST_ISSUES: usize = 3;

/// The diff of the change, starting with the file `first`, cut to `max_bytes`.
pub fn diff(rally: &Rally<'_>, first: Option<&RepoPath>, max_bytes: usize) -> String {
    let is_first = |index: &usize| Some(&rally.change.files[*index].path) == first;
    let (ahead, rest): (Vec<usize>, Vec<usize>) =
        rally.readable.files.iter().partition(|index| is_first(index));
    let ahead = diff_within(rally.pinned, &ahead, max_bytes);
    let max_bytes = max_bytes.saturating_sub(ahead.len());
    ahead + &diff_within(rally.pinned, &rest, max_bytes)
}

fn diff_within(pinned: &Pinned, files: &[usize], max_bytes: usize) -> String {
    let parts = pinned.units.pack(files, max_bytes);
    let mut diff = parts
        .first()
        .map(|part| pinned.units.show(&pinned.change, &part.units).0)
        .unwrap_or_default();
    if parts.len() > 1 {
        diff.push_str("[cut here, to fit the context]\n");
    }
    diff
}

/// Cuts the note itself to `max_bytes`. The other comments of its thread share about as much again.
fn note_within(mut note: Note, max_bytes: usize) -> Note {
    let share = (max_bytes / note.thread.len().max(1)).max(200);
    for (index, (_, text)) in note.thread.iter_mut().enumerate() {
        truncate(text, if index == note.index { max_bytes } else { share });
    }
    note
}

/// `remembers` tells whether the implementer still knows the earlier rallies. If so, their findings
/// are not repeated.
pub fn fix(job: &Job, order: &FixOrder, issues: Vec<Issue>, remembers: bool) -> FixBrief {
    let max_bytes = job.prompt_bytes / 4;
    let (objective, issues, earlier) = match order.task.clone() {
        FixTask::Findings { owed, earlier } => (Objective::Findings(owed), issues, earlier),
        FixTask::Issue(issue) => (Objective::Issue, vec![issue], Vec::new()),
        FixTask::Note { note, advice } => {
            (Objective::Note { note: note_within(note, max_bytes), advice }, issues, Vec::new())
        }
        FixTask::Remember(rule) => {
            let note = Note { thread: Vec::new(), index: 0, place: None };
            (Objective::Note { note, advice: rule }, issues, Vec::new())
        }
    };
    FixBrief {
        background: Background { head: order.parent.clone(), ..background(job, issues) },
        objective,
        diff: order.diff.clone(),
        checks: order.checks.commands.clone(),
        barred: order.barred.iter().flat_map(|globs| globs.patterns.clone()).collect(),
        earlier: if remembers {
            Vec::new()
        } else {
            keep_within(earlier.into_iter(), max_bytes, claim_bytes).kept
        },
    }
}

/// `source` is the text, at the head, of the file that the note is about.
pub fn triage(
    job: &Job,
    order: &TriageOrder,
    source: Option<&str>,
    issues: Vec<Issue>,
) -> TriageBrief {
    let line = order.note.place.as_ref().and_then(|(_, line)| *line).unwrap_or(1);
    TriageBrief {
        background: background(job, issues),
        note: note_within(order.note.clone(), job.prompt_bytes / 4),
        kind: order.kind,
        excerpt: source
            .map(|source| excerpt(source, (line, line), job.prompt_bytes / 4))
            .unwrap_or_default(),
        diff: order.diff.clone(),
        may_fix: order.may_fix,
    }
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
    let closed = |(verb, number): (&str, &str)| {
        let verb = verb.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase();
        let digits =
            number.trim_end_matches(|c: char| c.is_ascii_punctuation()).strip_prefix('#')?;
        if VERBS.contains(&verb.as_str()) { digits.parse().ok().map(Number) } else { None }
    };
    let words = description.split_whitespace();
    let mut numbers = distinct(words.clone().zip(words.skip(1)).filter_map(closed));
    numbers.truncate(MOST_ISSUES);
    numbers
}

fn truncate(text: &mut String, max_bytes: usize) {
    if text.len() > max_bytes {
        text.truncate(text.floor_char_boundary(max_bytes));
        text.push_str("\n[cut here, to fit the context]");
    }
}

/// The job's background, cut to fit. Beyond the diff's `prompt_bytes`, the guidance may take half
/// as much, and the description and each issue an eighth.
fn background(job: &Job, issues: Vec<Issue>) -> Background {
    let mut background = Background { issues, ..Background::clone(&job.background) };
    truncate(&mut background.description, job.prompt_bytes / 8);
    background.issues.iter_mut().for_each(|issue| truncate(&mut issue.body, job.prompt_bytes / 8));
    let mut files: Vec<_> = background.guidance.iter_mut().collect();
    files.sort_by_key(|file| file.text.len());
    let (mut max_bytes, count) = (job.prompt_bytes / 2, files.len());
    for (done, file) in files.into_iter().enumerate() {
        truncate(&mut file.text, max_bytes / (count - done));
        max_bytes = max_bytes.saturating_sub(file.text.len());
    }
    background
}

struct Fitted<T> {
    kept: Vec<T>,
    dropped: usize,
}

/// Keeps each item that still fits in `max_bytes`.
fn keep_within<T>(
    items: impl Iterator<Item = T>,
    mut max_bytes: usize,
    size: fn(&T) -> usize,
) -> Fitted<T> {
    let (mut kept, mut dropped) = (Vec::new(), 0);
    for item in items {
        match max_bytes.checked_sub(size(&item)) {
            Some(rest) => {
                max_bytes = rest;
                kept.push(item);
            }
            None => dropped += 1,
        }
    }
    Fitted { kept, dropped }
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
    let withdrawn = order.reading.withdrawn.iter().filter(|path| !is_hidden(path));
    let withdrawn = withdrawn.map(|path| format!("{path} (no longer part of the change)"));
    let others = change.files.iter().enumerate().filter(|(_, file)| !is_shown(&file.path)).map(
        |(index, file)| match order.unread.binary_search_by(|(path, _)| path.cmp(&file.path)) {
            Ok(unread) => format!("{} (not shown: {})", file.path, order.unread[unread].1.name()),
            Err(_) if order.reading.files.binary_search(&index).is_ok() => {
                format!("{} (in another part)", file.path)
            }
            Err(_) => format!("{} (reviewed before)", file.path),
        },
    );
    let Fitted { kept: mut other_files, dropped: more } =
        keep_within(withdrawn.chain(others), job.prompt_bytes / 8, String::len);
    other_files.extend((more > 0).then(|| format!("and {more} more")));
    let issues = if order.of.axis == Axis::Spec { issues } else { Vec::new() };
    ReviewBrief {
        background: background(job, issues),
        axis: order.of.axis,
        part: (order.index, order.reading.parts),
        follow_up: order.reading.is_follow_up,
        open_findings: keep_within(order.open.iter().cloned(), job.prompt_bytes / 8, claim_bytes)
            .kept,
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
    waived: &[Precedent],
) -> JudgeBrief {
    let max_bytes = job.prompt_bytes / 2 / order.cases.len().max(1);
    let case = |(pending, source): (&PendingCase, &Option<String>)| {
        let mut case = pending.case.clone();
        match source {
            Some(source) => case.excerpt = excerpt(source, pending.place.lines, max_bytes),
            None if case.quote == QuoteIs::AtHead => case.quote = QuoteIs::Missing,
            None => {}
        }
        case
    };
    let diff = diff_within(&job.pinned, &order.files, job.prompt_bytes / 2);
    let waived = precedents::choose(job, order, waived).into_iter();
    JudgeBrief {
        background: background(job, issues),
        precedents: keep_within(waived, job.prompt_bytes / 32, |it| {
            it.title.len() + it.reason.len()
        })
        .kept,
        cases: order.cases.iter().zip(sources).map(case).collect(),
        standing: keep_within(order.standing.iter().cloned(), job.prompt_bytes / 8, claim_bytes)
            .kept,
        diff,
    }
}

/// These lines and the code around them, with line numbers. The margin shrinks to fit `max_bytes`.
fn excerpt(source: &str, (first, last): (u32, u32), max_bytes: usize) -> String {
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
        .find(|text| text.len() <= max_bytes)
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
