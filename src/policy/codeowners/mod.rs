//! CODEOWNERS, read as each forge reads it.

mod entry;
mod expression;
mod gitea;
mod github;
mod gitlab;
mod glob;
mod syntax;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap};

pub use self::entry::Rule;
use self::entry::{Effect, Entry, Matcher, Parsed};
use self::syntax::Syntax;
use crate::domain::digest::TextDigest;
use crate::domain::facts::ForgeKind;
use crate::domain::path::RepoPath;
use crate::domain::people::Flaw;
use crate::domain::text;

#[derive(Clone, Debug)]
pub struct CodeOwners {
    /// Of the file's path and bytes.
    pub digest: TextDigest,
    /// The lines that could not be read, and so own nothing. GitLab and Gitea skip only the word
    /// that is no owner, and there the line's other owners stand.
    pub flaws: Vec<Flaw>,
    entries: Vec<Entry>,
    /// An index for speed: by file or folder name, the entries that match only paths with that name.
    by_name: HashMap<String, Vec<usize>>,
    /// The other entries.
    general: Vec<usize>,
}

impl CodeOwners {
    /// `at` is where the file was found. The local forge tells the syntax by it, and by the text.
    pub fn parse(forge: ForgeKind, at: &str, bytes: &[u8]) -> Self {
        let text = text::from_utf16(bytes).unwrap_or_else(|| String::from_utf8_lossy(bytes).into());
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let lines: Vec<(usize, &str)> = (1..)
            .zip(text.split(['\n', '\r']).map(str::trim_ascii))
            .filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'))
            .collect();
        let mut parsed = Parsed::default();
        match Syntax::of(forge, at, &lines) {
            Syntax::GitHub => github::read(&lines, &mut parsed),
            Syntax::GitLab => gitlab::read(&lines, &mut parsed),
            Syntax::Gitea => gitea::read(&lines, &mut parsed),
        }
        let mut file = Self {
            digest: TextDigest::of([at.as_bytes(), bytes]),
            flaws: parsed.flaws,
            entries: parsed.entries,
            by_name: HashMap::new(),
            general: Vec::new(),
        };
        for (index, entry) in file.entries.iter().enumerate() {
            let name = match &entry.matcher {
                Matcher::Glob(glob) => glob.required_name(),
                Matcher::Expression(expression) => expression.required_name(),
            };
            match name {
                Some(name) => file.by_name.entry(name.into()).or_default().push(index),
                None => file.general.push(index),
            }
        }
        file
    }

    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.entries.iter().filter_map(|entry| entry.effect.rule())
    }

    /// The rules that decide who owns this path.
    pub fn rules_for(&self, path: &RepoPath) -> Vec<&Rule> {
        let path = String::from_utf8_lossy(path.as_bytes());
        let names: Vec<&str> = path.split('/').collect();
        let distinct: BTreeSet<&str> = names.iter().copied().collect();
        let named = distinct.into_iter().filter_map(|name| self.by_name.get(name)).flatten();
        let mut matching: Vec<usize> = named
            .chain(&self.general)
            .copied()
            .filter(|index| match &self.entries[*index].matcher {
                Matcher::Glob(glob) => glob.matches(&names),
                Matcher::Expression(expression) => expression.matches(&path),
            })
            .collect();
        matching.sort_unstable();

        let mut winners = BTreeMap::new();
        for entry in matching.into_iter().map(|index| &self.entries[index]) {
            let winner = winners.entry(entry.group).or_insert(&entry.effect);
            if !matches!(winner, Effect::Exclude) {
                *winner = &entry.effect;
            }
        }
        winners.into_values().filter_map(Effect::rule).collect()
    }
}
