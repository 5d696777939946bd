//! One version of a text file, with its outline.

use std::ops::RangeInclusive;

use super::definition::{Definition, DefinitionKind};
use super::outline;
use crate::domain::path::RepoPath;

/// A function with more lines than this is not shown whole.
const FUNCTION_LINES: u32 = 400;
/// The same for anything else.
const BLOCK_LINES: u32 = 80;

pub struct SourceFile {
    pub path: RepoPath,
    text: String,
    line_starts: Vec<usize>,
    /// Ordered by their first line, each before those that it holds.
    pub definitions: Vec<Definition>,
    /// For each definition, the index of the one that holds it.
    parents: Vec<Option<usize>>,
}

impl SourceFile {
    /// `text` is the file as a reviewer is shown it.
    pub fn new(path: RepoPath, text: String) -> Self {
        let definitions = outline::of(&path, &text);
        let ends = text.match_indices('\n').map(|(at, _)| at + 1).filter(|at| *at < text.len());
        let line_starts = std::iter::once(0).chain(ends).collect();
        let (mut open, mut parents) = (Vec::<usize>::new(), Vec::new());
        for (at, definition) in definitions.iter().enumerate() {
            while open.pop_if(|it| definitions[*it].lines.end() < definition.lines.end()).is_some()
            {
            }
            parents.push(open.last().copied());
            open.push(at);
        }
        Self { path, text, line_starts, definitions, parents }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Those of these lines that exist, each with its number.
    pub fn lines(&self, range: &RangeInclusive<u32>) -> impl Iterator<Item = (u32, &str)> {
        let first = *range.start().max(&1);
        let start = self.line_starts.get(first as usize - 1).copied().unwrap_or(self.text.len());
        (first..=*range.end()).zip(self.text[start..].lines())
    }

    /// The definitions that hold this line, from the innermost out.
    pub fn around(&self, line: u32) -> impl Iterator<Item = &Definition> {
        let last = self.definitions.partition_point(|it| *it.lines.start() <= line).checked_sub(1);
        let outwards = std::iter::successors(last, |at| self.parents[*at]);
        outwards.map(|at| &self.definitions[at]).filter(move |it| it.lines.contains(&line))
    }

    /// The innermost definition with a name that holds this line.
    pub fn named_at(&self, line: u32) -> Option<&Definition> {
        self.around(line).find(|it| it.name.is_some())
    }

    /// What a reader of this line needs around it: its function, with any that hold that one as far
    /// as they are short enough. Outside a function, it is the largest short block.
    pub fn enclosing(&self, line: u32) -> Option<&Definition> {
        let functions = || self.around(line).filter(|it| it.kind == DefinitionKind::Function);
        let short = functions().take_while(|it| it.line_count() <= FUNCTION_LINES).last();
        let block = || self.around(line).take_while(|it| it.line_count() <= BLOCK_LINES).last();
        short.or_else(|| functions().next()).or_else(block)
    }

    /// The lines to show for these: all of `definition` or, if it is long, its signature and the
    /// lines within `margin` of them.
    pub fn window(
        definition: &Definition,
        lines: &RangeInclusive<u32>,
        margin: u32,
    ) -> Vec<RangeInclusive<u32>> {
        let all = &definition.lines;
        if definition.line_count() <= FUNCTION_LINES.min(margin.saturating_mul(4)) {
            return vec![all.clone()];
        }
        let first = lines.start().saturating_sub(margin).max(*all.start());
        vec![definition.header.clone(), first..=lines.end().saturating_add(margin).min(*all.end())]
    }

    pub fn labelled(&self, label: &str) -> impl Iterator<Item = &Definition> {
        self.definitions.iter().filter(move |it| it.label == label)
    }
}
