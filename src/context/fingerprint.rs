//! Short digests of the code that a review saw. Journals store them, so what they hash is fixed.

use std::collections::BTreeMap;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::scan::{Hit, LINE_BYTES};
use crate::domain::digest::Digest;
use crate::domain::path::RepoPath;

/// The hex digits for a whole definition, and then for each of its first lines. The first tell
/// whether it has changed, and the others only where.
const WHOLE_DIGITS: usize = 16;
const LINE_DIGITS: usize = 2;
const MOST_LINES: usize = 2000;
const USE_DIGITS: usize = 8;

fn short(digest: &Digest, digits: usize) -> String {
    format!("{digest:.digits$}")
}

fn pieces(digits: &str, each: usize) -> Vec<&[u8]> {
    digits.as_bytes().chunks(each).collect()
}

pub fn of_code(lines: &[(u32, &str)]) -> String {
    let texts = || lines.iter().map(|(_, text)| text.trim_end());
    let each = texts().take(MOST_LINES).map(|text| short(&Digest::of([text]), LINE_DIGITS));
    std::iter::once(short(&Digest::of(texts()), WHOLE_DIGITS)).chain(each).collect()
}

/// The indices of the lines of `now` that are new, or that follow lines which are gone.
pub fn changed_lines(before: &str, now: &str) -> Vec<usize> {
    let [before, now] =
        [before, now].map(|it| pieces(it.get(WHOLE_DIGITS..).unwrap_or_default(), LINE_DIGITS));
    let edits = capture_diff_slices(Algorithm::Myers, &before, &now);
    let edits = edits.iter().filter(|edit| edit.tag() != DiffTag::Equal).map(|it| it.new_range());
    let lines = edits.flat_map(|range| range.start..range.end.max(range.start + 1));
    lines.map(|at| at.min(now.len().saturating_sub(1))).collect()
}

/// A use is known by its file and its text, so it stays the same when other lines move it.
fn of_use(path: &RepoPath, text: &str) -> String {
    let text = text.trim_end_matches("\\u{d}");
    let text = text[..text.floor_char_boundary(LINE_BYTES)].trim();
    short(&Digest::of([path.as_bytes(), text.as_bytes()]), USE_DIGITS)
}

pub fn of_uses<'a>(hits: impl Iterator<Item = &'a Hit>) -> String {
    hits.map(|hit| of_use(&hit.path, &hit.text)).collect()
}

/// Some uses, of which equal ones are counted.
#[derive(Default)]
pub struct UseSet(BTreeMap<Vec<u8>, usize>);

impl UseSet {
    pub fn of_fingerprint(digits: &str) -> Self {
        Self::counted(pieces(digits, USE_DIGITS).into_iter().map(Vec::from))
    }

    pub fn of_lines<'a>(lines: impl Iterator<Item = (&'a RepoPath, &'a str)>) -> Self {
        Self::counted(lines.map(|(path, text)| of_use(path, text).into_bytes()))
    }

    fn counted(digests: impl Iterator<Item = Vec<u8>>) -> Self {
        let mut set = Self::default();
        digests.for_each(|digest| *set.0.entry(digest).or_default() += 1);
        set
    }

    /// The hits that this set does not account for.
    pub fn others<'a>(mut self, hits: impl IntoIterator<Item = &'a Hit>) -> Vec<&'a Hit> {
        let is_other = |hit: &&Hit| match self.0.get_mut(of_use(&hit.path, &hit.text).as_bytes()) {
            Some(count @ 1..) => {
                *count -= 1;
                false
            }
            _ => true,
        };
        hits.into_iter().filter(is_other).collect()
    }
}
