//! Shorter forms of files that tools write: lock files and notebooks.

mod condensation;
mod formats;
mod lock;
mod notebook;
mod package;
#[cfg(test)]
mod tests;

use super::path::RepoPath;

pub use condensation::Condensation;
pub use notebook::as_stored;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CondensedKind {
    LockFile,
    Notebook,
}

/// By the file's name alone.
pub fn kind_of(path: &RepoPath) -> Option<CondensedKind> {
    if path.as_bytes().ends_with(b".ipynb") {
        Some(CondensedKind::Notebook)
    } else {
        formats::of(path).map(|_| CondensedKind::LockFile)
    }
}

/// A version is empty where the file is absent. `None` unless both versions parse.
pub fn condense(path: &RepoPath, old: &[u8], new: &[u8]) -> Option<Condensation> {
    let [old, new] = [old, new]
        .map(|bytes| str::from_utf8(bytes).ok().map(|it| it.trim_start_matches('\u{feff}')));
    match kind_of(path)? {
        CondensedKind::LockFile => lock::condense(formats::of(path)?, old?, new?),
        CondensedKind::Notebook => notebook::condense(old?, new?),
    }
}
