//! Cuts one file's diff into pieces, and counts off its units.

use crate::domain::change::{FileChange, Hunk};
use crate::domain::facts::DiffLine;

/// A unit ends once it is this large.
pub const UNIT_BYTES: usize = 512;
/// A line that is longer than this is split, so that no unit is much larger than the others.
const PIECE_BYTES: usize = 1000;
/// What a line's number and a hunk's heading add to a prompt.
const LINE_COST: usize = 9;
pub const HEADING_COST: usize = 40;

/// A line of a diff, or a piece of a long one.
pub struct Piece<'a> {
    /// The unit that it belongs to. The file's first unit is 0.
    pub unit: u32,
    pub cost: usize,
    pub hunk: &'a Hunk,
    pub at: DiffLine,
    pub text: &'a str,
    pub continues: bool,
}

pub fn pieces(file: &FileChange) -> impl Iterator<Item = Piece<'_>> {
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
