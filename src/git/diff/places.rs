//! Says where in a file an edit applies, without line numbers.
//!
//! Usually an edit's context says that. Where the file repeats those lines, as two functions with
//! the same body do, a landmark says it: the nearest line above that the file has only once and
//! that is indented less than the edit, such as the line that opens the function.

use std::collections::HashMap;
use std::ops::Range;

use super::hunks::CONTEXT;
use crate::domain::change::Hunk;
use crate::domain::code::Code;

/// The fewest old lines that a hunk has, unless it is at the start or the end of its file.
const WINDOW: usize = 2 * CONTEXT;

/// Added and removed lines that follow each other.
struct Edit {
    /// The old lines that it removes, counted from 0.
    lines: Range<usize>,
    /// That of its first line which is not blank.
    indent: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place<'a> {
    /// Empty where there is none, which stands for the start of the file.
    landmark: &'a [u8],
    /// How often the edit's context occurs between the landmark and the edit.
    repeats_above: usize,
}

struct Located<'a> {
    place: Place<'a>,
    /// Whether the edit's context, or the lines that lead to it, also occur elsewhere in the file.
    is_ambiguous: bool,
}

/// The places of the hunks that would also fit elsewhere in `old`, as bytes for a stored digest.
/// Empty if there is no such hunk.
pub fn of_ambiguous_hunks(old: &Code<'_>, hunks: &[Hunk]) -> Vec<u8> {
    let whole = |hunk: &Hunk| {
        edits(hunk).into_iter().reduce(|first, last| Edit {
            lines: first.lines.start..last.lines.end,
            indent: first.indent,
        })
    };
    let edits: Vec<Edit> = hunks.iter().filter_map(whole).collect();
    let mut bytes = Vec::new();
    for (at, found) in Lines::of(old).locate(&edits, &Lines::default()).iter().enumerate() {
        if found.is_ambiguous {
            let Place { landmark, repeats_above } = found.place;
            bytes.extend(format!("{at} {repeats_above} {}:", landmark.len()).bytes());
            bytes.extend(landmark);
        }
    }
    bytes
}

/// A file before a change, and what the change does to it.
pub struct Edited<'a> {
    pub old: Code<'a>,
    pub hunks: &'a [Hunk],
}

/// Whether a merge puts a branch's edits in other places than the branch has them. That happens
/// when the target has reordered or copied code that looks alike.
pub fn have_moved(branch: &Edited<'_>, merge: &Edited<'_>) -> bool {
    let all = |file: &Edited<'_>| file.hunks.iter().flat_map(edits).collect::<Vec<_>>();
    let (base, target) = (Lines::of(&branch.old), Lines::of(&merge.old));
    let mut on_branch = base.locate(&all(branch), &target);
    let mut on_target = target.locate(&all(merge), &base);
    on_branch.sort_by_key(|it| it.place);
    on_target.sort_by_key(|it| it.place);
    let lacks = |sorted: &[Located<'_>], it: &Located<'_>| {
        sorted.binary_search_by(|other| other.place.cmp(&it.place)).is_err()
    };
    // A landmark that is new on the target, such as an edited signature, is no sign of a move.
    let is_telling = |it: &&Located<'_>| it.is_ambiguous || base.count(it.place.landmark) > 0;
    on_target.iter().filter(is_telling).any(|it| lacks(&on_branch, it))
        || on_branch.iter().any(|it| it.is_ambiguous && lacks(&on_target, it))
}

fn edits(hunk: &Hunk) -> Vec<Edit> {
    let mut edits: Vec<Edit> = Vec::new();
    let mut at = hunk.old_start.saturating_sub(1) as usize;
    for line in hunk.text.split_terminator('\n') {
        let next = at + usize::from(!line.starts_with('+'));
        if let Some(text) = line.strip_prefix(['+', '-']) {
            let indent = indent(text.as_bytes());
            match edits.last_mut() {
                Some(last) if last.lines.end == at => {
                    (last.lines.end, last.indent) = (next, last.indent.or(indent));
                }
                _ => edits.push(Edit { lines: at..next, indent }),
            }
        }
        at = next;
    }
    edits
}

/// `None` for a blank line.
fn indent(line: &[u8]) -> Option<usize> {
    line.iter().position(|byte| !byte.is_ascii_whitespace())
}

#[derive(Default)]
struct Lines<'a> {
    all: Vec<&'a [u8]>,
    counts: HashMap<&'a [u8], usize>,
}

struct Landmark {
    line: usize,
    indent: usize,
}

impl<'a> Lines<'a> {
    fn of(code: &'a Code<'_>) -> Self {
        let (all, mut counts) = (code.lines().collect::<Vec<_>>(), HashMap::new());
        for line in &all {
            *counts.entry(*line).or_default() += 1;
        }
        Self { all, counts }
    }

    fn count(&self, line: &[u8]) -> usize {
        self.counts.get(line).copied().unwrap_or(0)
    }

    /// Locates edits, which are in the file's order. A line that `other` repeats is no landmark.
    fn locate(&self, edits: &[Edit], other: &Lines<'_>) -> Vec<Located<'a>> {
        let occurrences = self.occurrences(edits);
        // The landmarks so far that no later one hides, with the least indented first.
        let (mut open, mut scanned) = (Vec::<Landmark>::new(), 0);
        let locate = |edit: &Edit| {
            let start = edit.lines.start.min(self.all.len());
            for line in scanned..start {
                let text = self.all[line];
                if self.count(text) == 1
                    && other.count(text) <= 1
                    && let Some(indent) = indent(text)
                {
                    open.truncate(open.partition_point(|it| it.indent < indent));
                    open.push(Landmark { line, indent });
                }
            }
            scanned = start;
            let depth = edit.indent.unwrap_or(0).max(1);
            let landmark = open[..open.partition_point(|it| it.indent < depth)].last();

            let starts = |window| occurrences.get(window).map_or(&[][..], Vec::as_slice);
            let mut windows = self.context(edit).windows(WINDOW).map(starts).peekable();
            let first = windows.peek().copied().unwrap_or_default();
            let (repeats, own_start) = if first.len() > 1 && windows.all(|it| it.len() > 1) {
                (first, start.saturating_sub(CONTEXT))
            } else {
                (starts(self.lead_in(edit)), edit.lines.end.saturating_sub(WINDOW))
            };
            let is_ambiguous = repeats.len() > 1;
            let before = |line: usize| repeats.partition_point(|start| *start < line);
            let repeats_above =
                before(own_start).saturating_sub(before(landmark.map_or(0, |it| it.line)));
            let place = Place {
                landmark: landmark.map_or(&[][..], |it| self.all[it.line]),
                repeats_above: if is_ambiguous { repeats_above } else { 0 },
            };
            Located { place, is_ambiguous }
        };
        edits.iter().map(locate).collect()
    }

    /// The old lines of an edit, with those around it.
    fn context(&self, edit: &Edit) -> &[&'a [u8]] {
        let end = (edit.lines.end + CONTEXT).min(self.all.len());
        self.all.get(edit.lines.start.saturating_sub(CONTEXT)..end).unwrap_or_default()
    }

    /// The window that ends with an edit. At the end of a function, only this tells whether the
    /// function has a twin: the context below belongs to the next one.
    fn lead_in(&self, edit: &Edit) -> &[&'a [u8]] {
        self.all.get(edit.lines.end.saturating_sub(WINDOW)..edit.lines.end).unwrap_or_default()
    }

    /// Where each window of the edits' contexts starts in the file. A context with a unique line
    /// cannot repeat, so it is left out.
    fn occurrences(&self, edits: &[Edit]) -> HashMap<&[&'a [u8]], Vec<usize>> {
        let contexts = edits.iter().flat_map(|edit| [self.context(edit), self.lead_in(edit)]);
        let contexts = contexts.filter(|lines| lines.iter().all(|line| self.count(line) > 1));
        let windows = contexts.flat_map(|lines| lines.windows(WINDOW));
        let mut found: HashMap<_, _> = windows.map(|window| (window, Vec::new())).collect();
        if !found.is_empty() {
            for (start, window) in self.all.windows(WINDOW).enumerate() {
                found.entry(window).and_modify(|starts| starts.push(start));
            }
        }
        found
    }
}
