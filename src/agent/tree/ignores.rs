//! Which paths a commit's `.gitignore` files ignore.

use std::collections::BTreeMap;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::errors::{failure, unreadable_tree};
use crate::domain::finding::Failure;
use crate::domain::path::RepoPath;
use crate::git::{EntryKind, Files};

const NAME: &str = ".gitignore";

/// The lines of one `.gitignore`.
pub struct Patterns(Gitignore);

impl Patterns {
    pub fn new<'a>(lines: impl IntoIterator<Item = &'a str>) -> Result<Self, Failure> {
        let mut builder = GitignoreBuilder::new(".");
        for line in lines {
            // Git, too, passes over a pattern that it cannot read.
            if let Err(error) = builder.add_line(None, line) {
                tracing::debug!("a path pattern matches nothing: {error}");
            }
        }
        let built = builder.build().map_err(|error| {
            failure(format!("cannot use the path patterns: {error}; make {NAME} simpler"))
        });
        built.map(Self)
    }

    /// Whether they match a file, or a folder above it.
    pub fn cover(&self, file: &RepoPath) -> bool {
        self.0.matched_path_or_any_parents(file.as_path(), false).is_ignore()
    }
}

/// Every `.gitignore` of a commit, by its path.
#[derive(Clone, Default)]
pub struct Ignores(Arc<BTreeMap<RepoPath, Patterns>>);

impl Ignores {
    pub async fn of(files: &dyn Files) -> Result<Self, Failure> {
        let mut found = BTreeMap::new();
        for entry in files.list().await.map_err(unreadable_tree)? {
            let is_file = matches!(entry.kind, EntryKind::File | EntryKind::Executable);
            if is_file
                && entry.path.components().last() == Some(NAME.as_bytes())
                && let Some(blob) = files.read(&entry.path).await.map_err(unreadable_tree)?
            {
                let text = String::from_utf8_lossy(&blob.bytes);
                let patterns = Patterns::new(text.trim_start_matches('\u{feff}').lines())?;
                found.insert(entry.path, patterns);
            }
        }
        Ok(Self(Arc::new(found)))
    }

    /// As in git, nothing below an ignored folder can be let in again.
    pub fn ignore(&self, path: &RepoPath, is_folder: bool) -> bool {
        folders_above(path).any(|folder| self.matches(&folder, true))
            || self.matches(path, is_folder)
    }

    /// The nearest `.gitignore` with a pattern for the path decides.
    fn matches(&self, path: &RepoPath, is_folder: bool) -> bool {
        let verdicts = path.beside_ancestors(NAME).filter_map(|file| {
            let rest = RepoPath::from_bytes(&path.as_bytes()[file.as_bytes().len() - NAME.len()..]);
            let verdict = self.0.get(&file)?.0.matched(rest.as_path(), is_folder);
            (!verdict.is_none()).then(|| verdict.is_ignore())
        });
        verdicts.last().unwrap_or(false)
    }
}

/// The folders that contain a path, the topmost first.
pub fn folders_above(path: &RepoPath) -> impl Iterator<Item = RepoPath> + '_ {
    let slashes = path.as_bytes().iter().enumerate().filter(|(_, byte)| **byte == b'/');
    slashes.map(|(end, _)| RepoPath::from_bytes(&path.as_bytes()[..end]))
}
