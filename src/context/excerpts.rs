//! The code that the judge is shown for a place. No line is shown twice in one prompt.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::listing;
use crate::domain::path::RepoPath;
use crate::syntax::SourceFile;

/// The lines shown on each side of a place. The first that fits is used.
const MARGINS: [u32; 4] = [40, 20, 10, 2];
const MOST_QUOTED_LINES: u32 = 100;

/// Remembers which lines a prompt already has.
#[derive(Default)]
pub struct Excerpts {
    shown: BTreeMap<RepoPath, BTreeSet<u32>>,
}

impl Excerpts {
    /// These lines with their function, or with the lines around them, in about `max_bytes`.
    pub fn take(
        &mut self,
        source: &SourceFile,
        (first, last): (u32, u32),
        max_bytes: usize,
    ) -> String {
        let quoted = first..=last.min(first.saturating_add(MOST_QUOTED_LINES));
        let shown = self.shown.entry(source.path.clone()).or_default();
        let (mut text, mut numbers) = (String::new(), Vec::new());
        for margin in MARGINS {
            (text, numbers) = (String::new(), Vec::new());
            for range in ranges(source, &quoted, margin) {
                let mut is_repeat = false;
                for (number, line) in source.lines(&range) {
                    let was_repeat = std::mem::replace(&mut is_repeat, shown.contains(&number));
                    if !is_repeat {
                        text += &listing::marked(number, ' ', line);
                        numbers.push(number);
                    } else if !was_repeat {
                        text += &format!("[the lines from {number} on are shown above]\n");
                    }
                }
            }
            if text.len() <= max_bytes {
                break;
            }
        }
        shown.extend(numbers);
        text
    }
}

fn ranges(
    source: &SourceFile,
    quoted: &RangeInclusive<u32>,
    margin: u32,
) -> Vec<RangeInclusive<u32>> {
    let near = |margin| listing::widened(quoted, margin);
    match source.enclosing(*quoted.start()) {
        Some(it) => {
            listing::joined([SourceFile::window(it, quoted, margin), vec![near(2)]].concat())
        }
        None => vec![near(margin.min(20))],
    }
}
