//! What the change to one file touches: the functions that it edits, the names that it removes or
//! redefines, and the names that its new lines use.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use crate::domain::change::FileChange;
use crate::domain::facts::DiffLine;
use crate::domain::words;
use crate::syntax::{Definition, DefinitionKind, Family, SourceFile, is_prose};

/// Ordered by how likely a user of the name is to break.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NameChange {
    /// Removed, or renamed.
    Removed,
    /// Its signature or its value has changed.
    Redeclared,
    /// Its body or its members have changed.
    Edited,
}

/// One run of edited lines, and the definition around it if there is one.
pub struct Edit {
    pub lines: RangeInclusive<u32>,
    pub definition: Option<Definition>,
}

/// One file before and after the change. A side is `None` where the file is absent or not outlined.
pub struct Sides<'a> {
    pub file: &'a FileChange,
    pub old: Option<&'a SourceFile>,
    pub new: Option<&'a SourceFile>,
}

/// A line that the change adds or removes.
struct EditedLine<'a> {
    is_added: bool,
    /// Its number on its own side.
    number: u32,
    /// Its number after the change, or that of the line which follows it there.
    position: u32,
    text: &'a str,
}

fn edited_lines(file: &FileChange) -> impl Iterator<Item = EditedLine<'_>> {
    let lines = file.hunks().iter().flat_map(|hunk| {
        let mut next = hunk.new_start;
        hunk.lines().filter_map(move |(line, text)| {
            let position = line.new_number().unwrap_or(next);
            next = line.new_number().map_or(next, |number| number + 1);
            let (is_added, number) = match line {
                DiffLine::Added { new } => (true, new),
                DiffLine::Removed { old } => (false, old),
                DiffLine::Context { .. } => return None,
            };
            Some(EditedLine { is_added, number, position, text })
        })
    });
    lines.filter(|line| !line.text.trim().is_empty())
}

impl Sides<'_> {
    fn side_of(&self, line: &EditedLine<'_>) -> Option<&SourceFile> {
        if line.is_added { self.new } else { self.old }
    }

    /// In the order of the file.
    pub fn edits(&self) -> Vec<Edit> {
        let Some(new) = self.new.filter(|it| !is_prose(&it.path)) else { return Vec::new() };
        let mut edits: Vec<Edit> = Vec::new();
        for line in edited_lines(self.file) {
            let own = self.side_of(&line).and_then(|it| it.enclosing(line.number));
            // A removed line may have been the first or the last of its function.
            let neighbours = [line.position, line.position.saturating_sub(1)];
            let mut now = neighbours.into_iter().filter_map(|at| new.enclosing(at));
            let definition = own.and_then(|own| now.find(|it| it.label == own.label));
            let goes_on = |last: &&mut Edit| {
                last.definition.as_ref() == definition && line.position <= last.lines.end() + 1
            };
            match edits.last_mut().filter(goes_on) {
                Some(last) => last.lines = *last.lines.start()..=line.position,
                None => edits.push(Edit {
                    lines: line.position..=line.position,
                    definition: definition.cloned(),
                }),
            }
        }
        edits
    }

    /// The names that existed before, and that the change removes or redefines.
    pub fn changed_names(&self) -> BTreeMap<String, NameChange> {
        let Some(old) = self.old else { return BTreeMap::new() };
        let (before, after) = (named(self.old), named(self.new));
        let mut names = self.words_that_are_gone();
        let lines = edited_lines(self.file).filter(|line| !words::is_comment(line.text));
        for line in lines {
            let Some(side) = self.side_of(&line) else { continue };
            let holders: Vec<&Definition> =
                side.around(line.number).filter(|it| it.name.is_some()).collect();
            let is_gone = |it: &&&Definition| !after.contains(it.label.as_str());
            let is_new = |it: &Definition| !before.contains(it.label.as_str());
            let (definition, change) = match (holders.iter().rfind(is_gone), &holders[..]) {
                // The members of a type that is gone need no listing of their own.
                (Some(gone), _) => (*gone, NameChange::Removed),
                // A new field or variant changes its type. A new method does not.
                (_, [member, owner, ..])
                    if is_new(member) && member.kind == DefinitionKind::Value && !is_new(owner) =>
                {
                    (*owner, NameChange::Edited)
                }
                (_, [it, ..]) if is_new(it) => continue,
                (_, [it, ..])
                    if it.kind == DefinitionKind::Value || it.header.contains(&line.number) =>
                {
                    (*it, NameChange::Redeclared)
                }
                (_, [it, ..]) => (*it, NameChange::Edited),
                (_, []) => continue,
            };
            if let Some(name) = name_in_use(definition, &Family::of(&old.path)) {
                let known = names.entry(name).or_insert(change);
                *known = change.min(*known);
            }
        }
        names
    }

    /// In a file that we cannot parse, any word of several parts may be a name, such as a setting's.
    fn words_that_are_gone(&self) -> BTreeMap<String, NameChange> {
        if !matches!(Family::of(&self.file.path), Family::Other(_)) || is_prose(&self.file.path) {
            return BTreeMap::new();
        }
        let text = self.new.map_or("", SourceFile::text);
        let remaining: BTreeSet<&str> = words::of(text).map(|(_, word)| word).collect();
        let removed =
            edited_lines(self.file).filter(|it| !it.is_added && !words::is_comment(it.text));
        // A name is defined at the start of a line, and used anywhere.
        let leading = removed.flat_map(|line| words::of(line.text).take(2)).map(|(_, word)| word);
        let gone = leading.filter(|word| words::is_compound(word) && !remaining.contains(word));
        gone.map(|word| (word.into(), NameChange::Removed)).collect()
    }
}

/// The labels of the definitions that have a name.
fn named(source: Option<&SourceFile>) -> BTreeSet<&str> {
    let all = source.into_iter().flat_map(|it| &it.definitions);
    all.filter(|it| it.name.is_some()).map(|it| it.label.as_str()).collect()
}

/// What a user of this definition writes. That is not the name of a constructor.
fn name_in_use(definition: &Definition, family: &Family) -> Option<String> {
    match (definition.name.as_deref()?, definition.owner.as_deref(), family) {
        ("new", Some(owner), Family::Rust) => Some(format!("{owner}::new")),
        ("initialize", Some(owner), Family::Ruby) => Some(format!("{owner}.new")),
        ("__init__" | "constructor", Some(owner), _) => Some(owner.into()),
        ("main" | "_", ..) => None,
        (name, ..) => (!name.starts_with("__") || !name.ends_with("__")).then(|| name.into()),
    }
}

/// A name that a new line calls, or uses as a type or a constant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UsedName {
    pub name: String,
    /// Whether it follows a dot or `::`, and so may be a member of any type.
    pub is_member: bool,
}

/// In the order of the file, each once. A name is left out if its first line defines it.
pub fn used_names(file: &FileChange) -> Vec<UsedName> {
    const STATEMENTS: [&str; 8] =
        ["for", "while", "switch", "catch", "return", "sizeof", "function", "func"];
    const DEFINING: [&str; 5] = ["fn", "def", "func", "function", "class"];
    let (mut seen, mut names) = (BTreeSet::new(), Vec::new());
    let lines = file.added_lines().map(|(_, text)| text).filter(|text| !words::is_comment(text));
    for text in lines.filter(|_| !is_prose(&file.path)) {
        for (at, word) in words::of(text).filter(|(_, word)| (3..=80).contains(&word.len())) {
            let is_called = text[at + word.len()..].trim_start_matches('!').starts_with('(');
            let is_used = is_called || word.starts_with(|c: char| c.is_ascii_uppercase());
            let is_defined =
                text[..at].split_whitespace().next_back().is_some_and(|it| DEFINING.contains(&it));
            if is_used && !STATEMENTS.contains(&word) && seen.insert(word) && !is_defined {
                let is_member = text[..at].ends_with(['.', ':', '>']);
                names.push(UsedName { name: word.into(), is_member });
            }
        }
    }
    names
}
