//! Cuts a diff into small units, and packs those into parts that fit a model.
//!
//! A unit is a run of about 512 bytes of one file's diff. A part is the units of one prompt. How a
//! diff is cut into units depends neither on the model nor on line numbers, so a review's record
//! can list the units that were read, and stay true after a rebase or with another model.

use std::fmt::Write as _;
use std::ops::Range;

use crate::domain::change::{Change, ChangeKind, FileChange, Hunk};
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
    let lines =
        file.hunks().iter().flat_map(|hunk| hunk.lines().enumerate().map(move |line| (hunk, line)));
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
        Self { files, sizes }
    }

    /// Parts of at most `budget` bytes that hold all of `files`, given by their index in the change.
    /// A file is cut only if it fits no part whole. There is always at least one part.
    pub fn pack(&self, files: &[usize], budget: usize) -> Vec<Part> {
        let (mut parts, mut part) = (Vec::new(), Part::default());
        for units in files.iter().map(|file| self.files[*file].clone()) {
            let whole: usize = units.clone().map(|unit| self.sizes[unit as usize]).sum();
            for unit in units.clone() {
                let size = self.sizes[unit as usize];
                let needs = if unit == units.start && whole <= budget { whole } else { size };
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

    /// The text of these units, and the lines that they add to each file.
    pub fn show(
        &self,
        change: &Change,
        wanted: &[Range<u32>],
    ) -> (String, Vec<(RepoPath, Vec<u32>)>) {
        let (mut text, mut changed) = (String::new(), Vec::new());
        for (file, units, whole) in self.select(change, wanted) {
            text.push_str(&heading(file, whole));
            let (mut hunk, mut added) = (None, Vec::new());
            for piece in pieces(file).filter(|piece| units.contains(&piece.unit)) {
                // Writing to a string cannot fail.
                if hunk.replace(piece.hunk).is_none_or(|last| !std::ptr::eq(last, piece.hunk)) {
                    let _ = writeln!(text, "@@ {}", piece.hunk.function);
                }
                let more = if piece.continues { "[line continues] " } else { "" };
                let _ = match piece.at {
                    DiffLine::Added { new } => writeln!(text, "{new:>5} + {more}{}", piece.text),
                    DiffLine::Removed { .. } => writeln!(text, "      - {more}{}", piece.text),
                    DiffLine::Context { new, .. } => {
                        writeln!(text, "{new:>5}   {more}{}", piece.text)
                    }
                };
                if let DiffLine::Added { new } = piece.at {
                    added.push(new);
                }
            }
            added.dedup();
            changed.push((file.path.clone(), added));
        }
        (text, changed)
    }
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
