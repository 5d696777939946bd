//! How lines of code are listed for a model.

use std::ops::RangeInclusive;

use super::scan::Hit;
use crate::domain::text::clip;
use crate::syntax::SourceFile;

pub(super) const CODE_CHARS: usize = 400;
const USE_CHARS: usize = 160;

/// These lines, with their numbers.
pub fn numbered(source: &SourceFile, lines: &RangeInclusive<u32>) -> String {
    source.lines(lines).map(|(number, text)| marked(number, ' ', text)).collect()
}

pub(super) fn marked(number: u32, mark: char, text: &str) -> String {
    format!("{number:>5} {mark} {}\n", clip(text, CODE_CHARS))
}

/// One use, with the function that it is in if `source` tells.
pub fn use_line(hit: &Hit, source: Option<&SourceFile>) -> String {
    let within = within(source, hit.line);
    format!("{}:{}: {}{within}", hit.path, hit.line, clip(hit.text.trim(), USE_CHARS))
}

/// What follows a listed line to name its function. Empty if `source` does not tell.
pub fn within(source: Option<&SourceFile>, line: u32) -> String {
    let function = source.and_then(|source| source.named_at(line));
    function.map(|it| format!("  [in {}]", it.label)).unwrap_or_default()
}

/// These lines, and `margin` more on each side.
pub(super) fn widened(lines: &RangeInclusive<u32>, margin: u32) -> RangeInclusive<u32> {
    lines.start().saturating_sub(margin)..=lines.end().saturating_add(margin)
}

/// Sorts ranges, and joins those that overlap or touch.
pub(super) fn joined(mut ranges: Vec<RangeInclusive<u32>>) -> Vec<RangeInclusive<u32>> {
    ranges.sort_by_key(|it| *it.start());
    let mut joined: Vec<RangeInclusive<u32>> = Vec::new();
    for range in ranges {
        match joined.last_mut() {
            Some(last) if *range.start() <= last.end().saturating_add(1) => {
                *last = *last.start()..=*last.end().max(range.end());
            }
            _ => joined.push(range),
        }
    }
    joined
}
