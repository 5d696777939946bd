//! Chooses how a file is outlined.

use std::collections::BTreeMap;

use super::definition::Definition;
use super::language::Family;
use super::{indentation, language, tree};
use crate::domain::path::RepoPath;

/// A larger file is outlined by its indentation.
const MOST_PARSED_BYTES: usize = 512 * 1024;
/// A file whose lines are longer than this on average is minified or generated, and has no outline.
const MOST_BYTES_PER_LINE: usize = 400;

/// Ordered by their first line, each before those that it holds.
pub(super) fn of(path: &RepoPath, text: &str) -> Vec<Definition> {
    let is_minified = text.len() > (text.lines().count() + 5) * MOST_BYTES_PER_LINE;
    if is_minified || language::is_prose(path) {
        return Vec::new();
    }
    let by_indentation = || indentation::outline(text, Family::of(path) == Family::C);
    let grammar = language::grammar(path).filter(|_| text.len() <= MOST_PARSED_BYTES);
    let mut definitions = match grammar.and_then(|grammar| tree::outline(&grammar, text)) {
        None => by_indentation(),
        Some(parsed) if parsed.has_errors => repaired(parsed, by_indentation()),
        Some(parsed) => parsed.definitions,
    };
    definitions.sort_by_key(|it| (*it.lines.start(), std::cmp::Reverse(*it.lines.end())));
    definitions
}

/// A parser that meets an error, such as an `#ifdef` around half a statement, loses functions or
/// ends them in the wrong place. The indentation still shows where those are.
fn repaired(parsed: tree::Parsed, indented: Vec<Definition>) -> Vec<Definition> {
    let mut definitions = parsed.definitions;
    let by_header: BTreeMap<u32, usize> =
        definitions.iter().enumerate().map(|(at, it)| (*it.header.start(), at)).rev().collect();
    for block in indented.into_iter().filter(|it| it.name.is_some()) {
        // A return type may stand on the line above the name.
        let nearby = block.header.start().saturating_sub(1)..=*block.header.end();
        let mut same = by_header.range(nearby).map(|(_, at)| *at);
        match same.find(|at| definitions[*at].name == block.name) {
            Some(at) if parsed.broken.contains(&at) => {
                definitions[at].lines = *definitions[at].lines.start()..=*block.lines.end();
            }
            Some(_) => {}
            None => definitions.push(block),
        }
    }
    definitions
}
