//! Fits the code around one part of a diff into the room that its prompt has.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::changed::{Edit, NameChange};
use super::file_context::{ChangedName, FileContext};
use super::gather::Surroundings;
use super::scan::Hit;
use super::search::LISTED_USES;
use super::{definitions, listing};
use crate::domain::brief::{CodeContext, ExtraLines};
use crate::domain::grounds::Ground;
use crate::domain::path::RepoPath;
use crate::domain::text::clip;
use crate::syntax::{DefinitionKind, SourceFile};

/// How many lines are shown on each side of an edit in a long function, and whether the file's
/// linked functions are shown too. The first that fits is used.
const MARGINS: [(u32, bool); 6] =
    [(100, true), (100, false), (50, false), (25, false), (10, false), (0, false)];
/// How many uses are listed for each name. The first that fits is used.
const USES: [usize; 4] = [LISTED_USES, 6, 2, 0];
/// The most that a prompt spends on definitions.
const DEFINITION_BYTES: usize = 6000;

/// One file of the part.
struct Shown<'a> {
    path: &'a RepoPath,
    /// From the first to the last line that the part's diff shows.
    span: &'a RangeInclusive<u32>,
    context: &'a FileContext,
}

impl Surroundings {
    /// `part` has each file of the part, with the span of its lines that the diff shows.
    pub fn of_part(&self, part: &[(RepoPath, RangeInclusive<u32>)], room: usize) -> CodeContext {
        let files = self.shown(part);
        let functions = MARGINS.into_iter().map(|margin| functions(&files, margin));
        let extra_lines = functions
            .into_iter()
            .find(|it| CodeContext::bytes_of(it) <= room * 3 / 4)
            .unwrap_or_default();
        let mut room = room - CodeContext::bytes_of(&extra_lines);
        let is_visible = |path: &RepoPath, line: u32| {
            let file = files.binary_search_by_key(&path, |it| it.path).ok().map(|at| &files[at]);
            file.is_some_and(|it| it.span.contains(&line) && it.context.in_diff.contains(&line))
                || extra_lines.get(path).is_some_and(|lines| lines.contains_key(&line))
        };
        let mut uses = String::new();
        for listed in USES {
            uses = self.uses(&files, listed, is_visible);
            if uses.len() <= room {
                break;
            }
        }
        if uses.len() > room {
            uses.truncate(
                uses[..uses.floor_char_boundary(room)].rfind('\n').map_or(0, |at| at + 1),
            );
            uses.push_str("[cut here, to fit the context]\n");
        }
        room = room.saturating_sub(uses.len());
        let definitions = used_definitions(&files, room.min(DEFINITION_BYTES), is_visible);
        CodeContext { extra_lines, uses, definitions }
    }

    /// What the review of these files relies on.
    pub fn grounds(&self, part: &[(RepoPath, RangeInclusive<u32>)]) -> Vec<Ground> {
        self.shown(part).iter().flat_map(|it| it.context.grounds.clone()).collect()
    }

    fn shown<'a>(&'a self, part: &'a [(RepoPath, RangeInclusive<u32>)]) -> Vec<Shown<'a>> {
        let shown = |(path, span)| Some(Shown { path, span, context: self.files.get(path)? });
        part.iter().map(|(path, span)| (path, span)).filter_map(shown).collect()
    }

    fn uses(
        &self,
        files: &[Shown<'_>],
        listed: usize,
        is_visible: impl Fn(&RepoPath, u32) -> bool,
    ) -> String {
        let mut names: Vec<(&RepoPath, &ChangedName)> = files
            .iter()
            .flat_map(|it| it.context.changed.iter().map(|name| (it.path, name)))
            .collect();
        names.sort_by_key(|(_, name)| name.change);
        let mut text: String =
            names.iter().map(|(path, name)| uses_of(path, name, listed, &is_visible)).collect();
        for file in files.iter().filter(|it| it.context.is_incomplete) {
            text += &format!(
                "{}: the change is too large to list all the names of this file.\n",
                file.path
            );
        }
        if self.is_search_partial && !text.is_empty() {
            text.insert_str(0, "Not all files could be searched, so there may be more uses.\n");
        }
        text
    }
}

/// The lines of the edited functions that the diff lacks.
fn functions(files: &[Shown<'_>], (margin, with_linked): (u32, bool)) -> ExtraLines {
    let of_file = |Shown { path, span, context }: &Shown<'_>| {
        let source = context.source.as_ref()?;
        let edits = context.edits.iter();
        let edits =
            edits.filter(|it| it.lines.start() <= span.end() && span.start() <= it.lines.end());
        let mut ranges: Vec<_> = edits.flat_map(|it| around(it, margin)).collect();
        // The file's other functions that call, or are called by, the edited code.
        let uses = context.changed.iter().flat_map(|name| &name.uses).map(|(hit, _)| hit);
        let callers = uses.filter(|hit| hit.path == **path).map(|hit| hit.line);
        let callees = context.used.iter().filter(|it| it.source.path == **path);
        let linked = callers.chain(callees.map(|it| *it.definition.header.start()));
        for line in linked.filter(|line| with_linked && span.contains(line)) {
            let function = source.enclosing(line).filter(|it| it.kind == DefinitionKind::Function);
            ranges.extend(
                function
                    .into_iter()
                    .flat_map(|it| SourceFile::window(it, &(line..=line), margin / 4)),
            );
        }
        let ranges = listing::joined(ranges);
        let lines = ranges.iter().flat_map(|range| source.lines(range));
        let lines = lines.filter(|(number, _)| !context.in_diff.contains(number));
        Some((
            (*path).clone(),
            lines.map(|(at, text)| (at, clip(text, listing::CODE_CHARS).into())).collect(),
        ))
    };
    files.iter().filter_map(of_file).collect()
}

/// An edit's function. Outside one, what belongs with an edit is often in the lines nearby.
fn around(Edit { lines, definition }: &Edit, margin: u32) -> Vec<RangeInclusive<u32>> {
    let mut ranges =
        definition.as_ref().map(|it| SourceFile::window(it, lines, margin)).unwrap_or_default();
    if definition.as_ref().is_none_or(|it| it.kind != DefinitionKind::Function) {
        ranges.push(listing::widened(lines, margin / 4));
    }
    ranges
}

fn uses_of(
    path: &RepoPath,
    name: &ChangedName,
    listed: usize,
    is_visible: impl Fn(&RepoPath, u32) -> bool,
) -> String {
    let outside = |all: &'_ [(Hit, String)]| -> Vec<String> {
        let outside = all.iter().filter(|(hit, _)| !is_visible(&hit.path, hit.line));
        outside.map(|(_, line)| format!("  {line}\n")).collect()
    };
    let (uses, mentions) = (outside(&name.uses), outside(&name.mentions));
    let change = match name.change {
        NameChange::Removed => "removed from, or renamed in,",
        NameChange::Redeclared => "declared differently in",
        NameChange::Edited => "edited in",
    };
    let found = match uses.len() {
        _ if name.count > name.uses.len() => {
            format!("{} lines have this word, too many to list", name.count)
        }
        0 => "no uses outside the diff".into(),
        1 if listed > 0 => "1 use outside the diff".into(),
        all if all <= listed => format!("{all} uses outside the diff"),
        all => format!("{listed} of {all} uses outside the diff"),
    };
    let mut text = format!("`{}`, {change} {path}: {found}\n", name.name);
    text.extend(uses.into_iter().take(listed));
    if listed > 0 && !mentions.is_empty() {
        text += "  Comments and documents that still name it:\n";
        text.extend(mentions.into_iter().take(listed));
    }
    text
}

fn used_definitions(
    files: &[Shown<'_>],
    room: usize,
    is_visible: impl Fn(&RepoPath, u32) -> bool,
) -> String {
    let (mut text, mut seen) = (String::new(), BTreeSet::new());
    for it in files.iter().flat_map(|file| &file.context.used) {
        let (path, line) = (&it.source.path, *it.definition.header.start());
        let lines = definitions::brief_lines(&it.definition);
        let more = if lines.end() < it.definition.lines.end() { " (its start)" } else { "" };
        let entry = format!("=== {path}{more}\n{}", listing::numbered(&it.source, &lines));
        if !is_visible(path, line) && seen.insert((path, line)) && text.len() + entry.len() <= room
        {
            text += &entry;
        }
    }
    text
}
