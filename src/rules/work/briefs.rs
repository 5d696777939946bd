//! Builds the brief for each kind of job, within the size of the agent's prompt. Any text that is
//! shortened says so.

use std::fmt::Write as _;

use super::job::{
    CaseCode, FixOrder, FixTask, Job, JudgeOrder, PendingCase, ReviewOrder, TriageOrder,
};
use super::precedents;
use crate::domain::brief::{
    Background, CodeContext, ExtraLines, FixBrief, JudgeBrief, Note, Objective, Precedent, QuoteIs,
    ReviewBrief, TriageBrief,
};
use crate::domain::facts::Issue;
use crate::domain::finding::{Axis, Claim};
use crate::domain::ids::{FindingId, Number};
use crate::domain::list::distinct;
use crate::domain::path::RepoPath;
use crate::domain::text;
use crate::rules::input::{Pinned, Rally, guidance};

/// The lines shown above and below the line that a note is about.
const EXCERPT_LINES: u32 = 20;
const MOST_ISSUES: usize = 3;
/// The most other files that a follow-up names, so that its size does not grow with the change's.
const MOST_IN_FOLLOW_UP: usize = 30;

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
    let parts = pinned.units.pack(&pinned.change, files, max_bytes);
    let mut diff = parts
        .first()
        .map(|part| pinned.units.show(&pinned.change, &part.units, &ExtraLines::new()).0)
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
    let shares = guidance::shares(&background.guidance, job.prompt_bytes);
    for (file, share) in background.guidance.iter_mut().zip(shares) {
        truncate(&mut file.text, share);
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

pub fn review(
    job: &Job,
    order: &ReviewOrder,
    context: CodeContext,
    issues: Vec<Issue>,
) -> ReviewBrief {
    let change = &job.pinned.change;
    let (diff, changed_lines) =
        job.pinned.units.show(change, &order.of.units, &context.extra_lines);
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
            Err(_) if !order.reading.scope.contains(index) => {
                format!("{} (left to other reviewers)", file.path)
            }
            Err(_) if file.condensed.is_some() && !order.records_grounds => {
                format!("{} (reviewed on the other axis)", file.path)
            }
            Err(_) => format!("{} (reviewed before)", file.path),
        },
    );
    let Fitted { kept: mut other_files, dropped: mut more } =
        keep_within(withdrawn.chain(others), job.prompt_bytes / 8, String::len);
    if order.reading.is_follow_up {
        let most = order.reading.withdrawn.len() + MOST_IN_FOLLOW_UP;
        more += other_files.len().saturating_sub(most);
        other_files.truncate(most);
    }
    other_files.extend((more > 0).then(|| format!("and {more} more")));
    let issues = if order.of.axis == Axis::Spec { issues } else { Vec::new() };
    let recheck = order.of.is_recheck.then(|| {
        let mut text = distinct(order.differences.iter().map(|it| it.shown.as_str())).concat();
        truncate(&mut text, job.prompt_bytes);
        text
    });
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
        uses: context.uses,
        definitions: context.definitions,
        // The numbers are the head's, and a recheck reads the merged files.
        changed_lines: if recheck.is_some() { Vec::new() } else { changed_lines },
        recheck,
    }
}

/// `code` has one entry for each case, in order.
pub fn judge(
    job: &Job,
    order: &JudgeOrder,
    code: Vec<CaseCode>,
    issues: Vec<Issue>,
    waived: &[Precedent],
) -> JudgeBrief {
    let case = |(pending, code): (&PendingCase, CaseCode)| {
        let mut case = pending.case.clone();
        case.related = code.related;
        match code.excerpt {
            Some(excerpt) => case.excerpt = excerpt,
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
        cases: order.cases.iter().zip(code).map(case).collect(),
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
