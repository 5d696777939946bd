//! Cuts a diff into small units, and packs those into parts that fit a model.
//!
//! A unit is a run of about 512 bytes of one file's diff. A part is the units of one prompt. How a
//! diff is cut into units depends neither on the model nor on line numbers, so a review's record
//! can list the units that were read, and stay true after a rebase or with another model.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::ops::{Range, RangeInclusive};
use std::sync::OnceLock;

use super::related;
use crate::domain::brief::ExtraLines;
use crate::domain::change::{Change, ChangeKind, FileChange, Hunk};
use crate::domain::condensed::CondensedKind;
use crate::domain::facts::DiffLine;
use crate::domain::path::RepoPath;

/// A unit ends once it is this large.
pub const UNIT_BYTES: usize = 512;
/// A line that is longer than this is split, so that no unit is much larger than the others.
const PIECE_BYTES: usize = 1000;
/// What a line's number and a hunk's heading add to a prompt.
const LINE_COST: usize = 9;
const HEADING_COST: usize = 40;

#[derive(Debug)]
pub struct Units {
    /// Each file's units, as indices into `sizes`.
    files: Vec<Range<u32>>,
    sizes: Vec<usize>,
    /// The pairs of files that belong together, once a change has needed several parts.
    related: OnceLock<Vec<(usize, usize)>>,
}

#[derive(Clone, Debug, Default)]
pub struct Part {
    pub units: Vec<Range<u32>>,
    pub bytes: usize,
}

/// A line of a diff, or a piece of a long one.
struct Piece<'a> {
    /// The unit that it belongs to. The file's first unit is 0.
    unit: u32,
    cost: usize,
    hunk: &'a Hunk,
    at: DiffLine,
    text: &'a str,
    continues: bool,
}

fn pieces(file: &FileChange) -> impl Iterator<Item = Piece<'_>> {
    let (mut unit, mut filled) = (0, 0);
    let lines = file
        .shown_hunks()
        .iter()
        .flat_map(|hunk| hunk.lines().enumerate().map(move |line| (hunk, line)));
    let pieces = lines.flat_map(|(hunk, (index, (at, line)))| {
        let cut = |rest: &'_ str| rest.floor_char_boundary(PIECE_BYTES);
        let spans = std::iter::successors(Some(0..cut(line)), move |last| {
            (last.end < line.len()).then(|| last.end..last.end + cut(&line[last.end..]))
        });
        spans.map(move |span| {
            let heading = if index == 0 && span.start == 0 { HEADING_COST } else { 0 };
            let cost = span.len() + LINE_COST + heading;
            Piece { unit: 0, cost, hunk, at, continues: span.start > 0, text: &line[span] }
        })
    });
    pieces.map(move |piece| {
        if filled >= UNIT_BYTES {
            (unit, filled) = (unit + 1, 0);
        }
        filled += piece.cost;
        Piece { unit, ..piece }
    })
}

impl Units {
    pub fn of(change: &Change) -> Self {
        let (mut files, mut sizes) = (Vec::new(), Vec::new());
        for file in &change.files {
            let first = sizes.len();
            sizes
                .push(HEADING_COST + file.names().map(|name| name.as_bytes().len()).sum::<usize>());
            for piece in pieces(file) {
                sizes.resize(first + piece.unit as usize + 1, 0);
                sizes[first + piece.unit as usize] += piece.cost;
            }
            files.push(first as u32..sizes.len() as u32);
        }
        Self { files, sizes, related: OnceLock::new() }
    }

    /// What one file's diff adds to a prompt.
    pub fn bytes_of(&self, file: usize) -> usize {
        self.files[file].clone().map(|unit| self.sizes[unit as usize]).sum()
    }

    /// Parts of at most `budget` bytes that hold all of `files`, given by their index in the change.
    /// Related files share a part, and a file is cut only if it fits no part whole. There is always
    /// at least one part.
    pub fn pack(&self, change: &Change, files: &[usize], budget: usize) -> Vec<Part> {
        let sized: Vec<(usize, usize)> =
            files.iter().map(|file| (*file, self.bytes_of(*file))).collect();
        let groups = match sized.iter().map(|(_, size)| size).sum::<usize>() <= budget {
            true => vec![files.to_vec()],
            false => {
                related::groups(&sized, self.related.get_or_init(|| related::pairs(change)), budget)
            }
        };
        let (mut parts, mut part) = (Vec::new(), Part::default());
        for group in groups {
            let whole: usize = group.iter().map(|file| self.bytes_of(*file)).sum();
            for (nth, unit) in group.iter().flat_map(|file| self.files[*file].clone()).enumerate() {
                let size = self.sizes[unit as usize];
                let needs = if nth == 0 && whole <= budget { whole } else { size };
                if part.bytes > 0 && part.bytes.saturating_add(needs) > budget {
                    parts.push(std::mem::take(&mut part));
                }
                part.bytes += size;
                match part.units.last_mut() {
                    Some(last) if last.end == unit => last.end += 1,
                    _ => part.units.push(unit..unit + 1),
                }
            }
        }
        parts.push(part);
        parts.iter_mut().for_each(|part| part.units.sort_by_key(|range| range.start));
        parts
    }

    /// The files that have a unit in `wanted`. Each comes with those units, numbered within the
    /// file, and with whether they are all of it.
    fn select<'a>(
        &'a self,
        change: &'a Change,
        wanted: &'a [Range<u32>],
    ) -> impl Iterator<Item = (&'a FileChange, Range<u32>, bool)> {
        change.files.iter().zip(&self.files).filter_map(move |(file, all)| {
            let some = wanted.get(wanted.partition_point(|range| range.end <= all.start))?;
            let some = some.start.max(all.start)..some.end.min(all.end);
            (!some.is_empty())
                .then(|| (file, some.start - all.start..some.end - all.start, some == *all))
        })
    }

    /// Each file that these units are of, with the span of its new lines that they cover. The spans
    /// of all a file's parts leave no gap.
    pub fn spans(
        &self,
        change: &Change,
        wanted: &[Range<u32>],
    ) -> Vec<(RepoPath, RangeInclusive<u32>)> {
        let span = |(file, units, _): (&FileChange, Range<u32>, bool)| {
            let numbered = || pieces(file).filter_map(|it| Some((it.unit, it.at.new_number()?)));
            let before = numbered().take_while(|(unit, _)| *unit < units.start).last();
            let after = numbered().find(|(unit, _)| *unit >= units.end);
            let span = before.map_or(0, |it| it.1 + 1)..=after.map_or(u32::MAX, |it| it.1 - 1);
            (file.path.clone(), span)
        };
        self.select(change, wanted).map(span).collect()
    }

    /// The text of these units, with `extra` lines in their places, and the lines that they add to
    /// each file.
    pub fn show(
        &self,
        change: &Change,
        wanted: &[Range<u32>],
        extra: &ExtraLines,
    ) -> (String, Vec<(RepoPath, Vec<u32>)>) {
        let (mut text, mut changed, none) = (String::new(), Vec::new(), BTreeMap::new());
        for (file, units, whole) in self.select(change, wanted) {
            text.push_str(&heading(file, whole));
            let shown = || pieces(file).filter(|piece| units.contains(&piece.unit));
            text.push_str(&lines(file, shown(), extra.get(&file.path).unwrap_or(&none)));
            let added = |piece: Piece<'_>| match piece.at {
                DiffLine::Added { new } => Some(new),
                _ => None,
            };
            let mut added: Vec<u32> = match file.condensed {
                Some(_) if units.start == 0 => {
                    file.added_lines().map(|(number, _)| number).collect()
                }
                Some(_) => Vec::new(),
                None => shown().filter_map(added).collect(),
            };
            added.dedup();
            changed.push((file.path.clone(), added));
        }
        (text, changed)
    }
}

/// One file's pieces and extra lines, in order. A hunk starts wherever lines are left out.
fn lines<'a>(
    file: &FileChange,
    pieces: impl Iterator<Item = Piece<'a>>,
    extra: &BTreeMap<u32, String>,
) -> String {
    let (mut text, mut extra) = (String::new(), extra.iter().peekable());
    // The number that the next line has if nothing is left out before it.
    let (mut next, mut hunk) = (None, None::<&Hunk>);
    let mut add =
        |function: &str, position: Option<u32>, number: Option<u32>, marker: char, line: &str| {
            // Writing to a string cannot fail.
            if next.is_none() || position.is_some_and(|it| Some(it) != next) {
                let _ = writeln!(text, "@@ {function}");
            }
            next = number.map(|it| it + 1).or(position).or(next).or(Some(0));
            let _ = match number.filter(|_| file.condensed.is_none()) {
                Some(number) => writeln!(text, "{number:>5} {marker} {line}"),
                None => writeln!(text, "      {marker} {line}"),
            };
        };
    for piece in pieces {
        let (function, number) = (&piece.hunk.function, piece.at.new_number());
        let is_first = hunk.replace(piece.hunk).is_none_or(|last| !std::ptr::eq(last, piece.hunk));
        let position = is_first.then(|| number.unwrap_or(piece.hunk.new_start));
        while let Some((at, line)) = extra.next_if(|(at, _)| Some(**at) < position) {
            add(function, Some(*at), Some(*at), ' ', line);
        }
        let marker = match piece.at {
            DiffLine::Added { .. } => '+',
            DiffLine::Removed { .. } => '-',
            DiffLine::Context { .. } => ' ',
        };
        let more = if piece.continues { "[line continues] " } else { "" };
        add(function, position, number, marker, &format!("{more}{}", piece.text));
    }
    extra.for_each(|(at, line)| add("", Some(*at), Some(*at), ' ', line));
    text
}

fn heading(file: &FileChange, whole: bool) -> String {
    let mut notes = vec![match &file.kind {
        ChangeKind::Added => "added".to_owned(),
        ChangeKind::Deleted => "deleted".to_owned(),
        ChangeKind::Modified => "modified".to_owned(),
        ChangeKind::Renamed { from } => format!("renamed from {from}"),
    }];
    match file.modes {
        (old, new) if old != new && old != 0 && new != 0 => {
            notes.push(format!("mode {old:o} to {new:o}"))
        }
        (0, 0o100_755) => notes.push("executable".into()),
        _ => {}
    }
    if file.modes.1 == 0o120_000 {
        notes.push("a symbolic link to the path shown".into());
    }
    notes.extend(file.condensed.as_ref().map(|it| match it.kind {
        CondensedKind::LockFile => {
            "a lock file, shown as the packages that change and then its other content; to report on a \
             package, quote its name alone"
                .into()
        }
        CondensedKind::Notebook => "a notebook, shown without its outputs and attachments".into(),
    }));
    if !whole {
        notes.push("the rest of its diff is in other parts".into());
    }
    format!("=== {} ({})\n", file.path, notes.join(", "))
}

/// Whether every unit of `wanted` is in one of `read`.
pub fn covers<'a>(read: impl Iterator<Item = &'a Range<u32>>, wanted: &[Range<u32>]) -> bool {
    let mut read: Vec<_> = read.collect();
    read.sort_by_key(|range| range.start);
    wanted.iter().all(|range| {
        let reach =
            |at: u32, next: &&Range<u32>| if next.start <= at { at.max(next.end) } else { at };
        read.iter().fold(range.start, reach) >= range.end
    })
}
