//! Cuts a diff into small units, and packs those into parts that fit a model.
//!
//! A unit is a run of about 512 bytes of one file's diff. A part is the units of one prompt. How a
//! diff is cut into units depends neither on the model nor on line numbers, so a review's record
//! can list the units that were read, and stay true after a rebase or with another model.

mod pieces;
mod text;

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::sync::OnceLock;

use self::pieces::{HEADING_COST, Piece, pieces};
use self::text::{heading, lines};
use super::related;
use crate::domain::brief::ExtraLines;
use crate::domain::change::{Change, FileChange};
use crate::domain::facts::DiffLine;
use crate::domain::path::RepoPath;

pub use self::pieces::UNIT_BYTES;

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
