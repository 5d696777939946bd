//! Decides what an agent is told, within its budget. Whatever is cut is marked as cut.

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

/// The change, with one file ahead of the others, as far as it fits `room` bytes.
pub fn diff(rally: &Rally<'_>, first: Option<&RepoPath>, room: usize) -> String {
    let is_first = |at: &usize| Some(&rally.change.files[*at].path) == first;
    let (ahead, rest): (Vec<usize>, Vec<usize>) =
        rally.readable.files.iter().partition(|at| is_first(at));
    let ahead = fitting_diff(rally.pinned, &ahead, room);
    let room = room.saturating_sub(ahead.len());
    ahead + &fitting_diff(rally.pinned, &rest, room)
}

fn fitting_diff(pinned: &Pinned, files: &[usize], room: usize) -> String {
    let parts = pinned.units.pack(files, room);
    let mut diff = parts
        .first()
        .map(|part| pinned.units.show(&pinned.change, &part.units).0)
        .unwrap_or_default();
    if parts.len() > 1 {
        diff.push_str("[cut here, to fit the context]\n");
    }
    diff
}

/// The note to handle gets `room` bytes, and the rest of its thread as many again.
fn fitting_note(mut note: Note, room: usize) -> Note {
    let share = (room / note.thread.len().max(1)).max(200);
    for (at, (_, text)) in note.thread.iter_mut().enumerate() {
        cut(text, if at == note.index { room } else { share });
    }
    note
}

/// `remembers` is whether the implementer knows the earlier rallies.
pub fn fix(job: &Job, order: &FixOrder, issues: Vec<Issue>, remembers: bool) -> FixBrief {
    let room = job.prompt_bytes / 4;
    let (objective, issues, earlier) = match order.task.clone() {
        FixTask::Findings { owed, earlier } => (Objective::Findings(owed), issues, earlier),
        FixTask::Issue(issue) => (Objective::Issue, vec![issue], Vec::new()),
        FixTask::Note { note, advice } => {
            (Objective::Note { note: fitting_note(note, room), advice }, issues, Vec::new())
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
        earlier: fitting(earlier.into_iter().filter(|_| !remembers), room, claim_bytes).0,
    }
}

/// `source` is the text at the head of the note's file.
pub fn triage(
    job: &Job,
    order: &TriageOrder,
    source: Option<&str>,
    issues: Vec<Issue>,
) -> TriageBrief {
    let line = order.note.place.as_ref().and_then(|(_, line)| *line).unwrap_or(1);
    TriageBrief {
        background: background(job, issues),
        note: fitting_note(order.note.clone(), job.prompt_bytes / 4),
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

fn cut(text: &mut String, most: usize) {
    if text.len() > most {
        text.truncate(text.floor_char_boundary(most));
        text.push_str("\n[cut here, to fit the context]");
    }
}

/// Guidance gets half the budget again, and the description and each issue an eighth.
fn background(job: &Job, issues: Vec<Issue>) -> Background {
    let mut background = Background { issues, ..Background::clone(&job.background) };
    cut(&mut background.description, job.prompt_bytes / 8);
    background.issues.iter_mut().for_each(|issue| cut(&mut issue.body, job.prompt_bytes / 8));
    let mut files: Vec<_> = background.guidance.iter_mut().collect();
    files.sort_by_key(|file| file.text.len());
    let (mut room, count) = (job.prompt_bytes / 2, files.len());
    for (done, file) in files.into_iter().enumerate() {
        cut(&mut file.text, room / (count - done));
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
    let withdrawn = order.reading.withdrawn.iter().filter(|path| !is_hidden(path));
    let withdrawn = withdrawn.map(|path| format!("{path} (no longer part of the change)"));
    let others = change.files.iter().enumerate().filter(|(_, file)| !is_shown(&file.path)).map(
        |(at, file)| match order.unread.binary_search_by(|(path, _)| path.cmp(&file.path)) {
            Ok(unread) => format!("{} (not shown: {})", file.path, order.unread[unread].1.name()),
            Err(_) if order.reading.files.binary_search(&at).is_ok() => {
                format!("{} (in another part)", file.path)
            }
            Err(_) => format!("{} (reviewed before)", file.path),
        },
    );
    let (mut other_files, more) =
        fitting(withdrawn.chain(others), job.prompt_bytes / 8, String::len);
    other_files.extend((more > 0).then(|| format!("and {more} more")));
    let issues = if order.of.axis == Axis::Spec { issues } else { Vec::new() };
    ReviewBrief {
        background: background(job, issues),
        axis: order.of.axis,
        part: (order.index, order.reading.parts),
        follow_up: order.reading.is_follow_up,
        open_findings: fitting(order.open.iter().cloned(), job.prompt_bytes / 8, claim_bytes).0,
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
    let room = job.prompt_bytes / 2 / order.cases.len().max(1);
    let case = |(pending, source): (&PendingCase, &Option<String>)| {
        let mut case = pending.case.clone();
        match source {
            Some(source) => case.excerpt = excerpt(source, pending.place.lines, room),
            None if case.quote == QuoteIs::AtHead => case.quote = QuoteIs::Missing,
            None => {}
        }
        case
    };
    let diff = fitting_diff(&job.pinned, &order.files, job.prompt_bytes / 2);
    let waived = precedents::choose(job, order, waived).into_iter();
    JudgeBrief {
        background: background(job, issues),
        precedents: fitting(waived, job.prompt_bytes / 32, |it| it.title.len() + it.reason.len()).0,
        cases: order.cases.iter().zip(sources).map(case).collect(),
        standing: fitting(order.standing.iter().cloned(), job.prompt_bytes / 8, claim_bytes).0,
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
