//! Outlines a file by its indentation, and names a block by the words of its first line.

use super::definition::{Definition, DefinitionKind};
use crate::domain::text::clip;
use crate::domain::words;

const FUNCTION_WORDS: [&str; 10] =
    ["function", "def", "defp", "fn", "func", "fun", "sub", "proc", "procedure", "macro"];
const CONTAINER_WORDS: [&str; 7] =
    ["class", "struct", "interface", "trait", "enum", "object", "protocol"];
const STATEMENT_WORDS: [&str; 10] =
    ["if", "elseif", "for", "foreach", "while", "switch", "catch", "return", "when", "with"];

/// A line under which others may turn out to be indented.
struct Opening<'a> {
    line: u32,
    indent: usize,
    text: &'a str,
}

/// In C, directives and labels stand at the margin wherever they are, so they end no block.
pub fn outline(text: &str, is_c: bool) -> Vec<Definition> {
    let is_aside = |line: &str| {
        let is_label = line.trim_end().strip_suffix(':').is_some_and(|it| !it.contains(' '));
        line.trim().is_empty()
            || words::is_comment(line)
            || (is_c && (line.starts_with('#') || is_label))
    };
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !is_aside(line));
    let (mut open, mut blocks, mut previous) = (Vec::<Opening<'_>>::new(), Vec::new(), (0, ""));
    // The empty line at the end closes every block.
    for (line, whole) in lines.chain([(u32::MAX, "")]) {
        let text = whole.trim_start();
        let (indent, goes_on) = (whole.len() - text.len(), continues_block(text));
        while let Some(top) =
            open.pop_if(|it| it.indent > indent || (it.indent == indent && !goes_on))
        {
            blocks.extend((previous.0 > top.line).then(|| block(&top, previous)));
        }
        if open.last().is_none_or(|top| top.indent < indent) {
            open.push(Opening { line, indent, text });
        }
        previous = (line, text);
    }
    blocks.sort_by_key(|it| *it.lines.start());
    without_local_names(blocks)
}

fn continues_block(text: &str) -> bool {
    text.starts_with(['{', '}', ')', ']'])
        || ["end", "fi", "done", "esac"].contains(&text.trim_end_matches([' ', ';']))
}

fn block(opening: &Opening<'_>, (last, last_text): (u32, &str)) -> Definition {
    let named = name_in(opening.text, last_text.starts_with('}'));
    Definition {
        kind: named.map_or(DefinitionKind::Block, |(kind, _)| kind),
        name: named.map(|(_, name)| name.into()),
        owner: None,
        label: clip(named.map_or(opening.text, |(_, name)| name), 80).into_owned(),
        lines: opening.line..=last,
        header: opening.line..=opening.line,
    }
}

/// The name after a word such as `function` or, in a block of braces, the name before `(`.
fn name_in(line: &str, has_braces: bool) -> Option<(DefinitionKind, &str)> {
    let head = line.split(['(', '=', '"', '\'', '{']).next()?;
    let words: Vec<&str> = words::of(head).map(|(_, word)| word).collect();
    let last = *words.last()?;
    let after =
        |keywords: &[&str]| words.windows(2).find(|it| keywords.contains(&it[0])).map(|it| it[1]);
    let has_parameters = line[head.len()..].starts_with('(');
    if words.iter().any(|word| STATEMENT_WORDS.contains(word)) || FUNCTION_WORDS.contains(&last) {
        None
    } else if let Some(name) = after(&FUNCTION_WORDS) {
        Some((DefinitionKind::Function, if has_parameters { last } else { name }))
    } else if let Some(name) = after(&CONTAINER_WORDS).filter(|it| !has_parameters || *it == last) {
        Some((DefinitionKind::Container, name))
    } else {
        (has_parameters && has_braces && !head.contains('.'))
            .then_some((DefinitionKind::Function, last))
    }
}

/// No other code can use a name that is defined inside a function.
fn without_local_names(mut blocks: Vec<Definition>) -> Vec<Definition> {
    let mut function_end = 0;
    for block in &mut blocks {
        if *block.lines.start() <= function_end {
            (block.kind, block.name) = (DefinitionKind::Block, None);
        } else if block.kind == DefinitionKind::Function {
            function_end = *block.lines.end();
        }
    }
    blocks
}
