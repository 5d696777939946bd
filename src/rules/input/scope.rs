//! Which files of a change are read, and by whom.

use crate::domain::change::{Change, Content, FileChange, Unread};
use crate::domain::digest::ScopeDigest;
use crate::domain::path::RepoPath;
use crate::policy::Policy;

/// The files that one seat is to read.
#[derive(Debug, PartialEq, Eq)]
pub struct Scope {
    /// Indices into the change's files, in rising order.
    pub files: Vec<usize>,
    pub digest: ScopeDigest,
}

impl Scope {
    /// The files of the change that `is_read` picks.
    pub fn of(change: &Change, is_read: impl Fn(&FileChange) -> bool) -> Self {
        let files: Vec<usize> =
            (0..change.files.len()).filter(|at| is_read(&change.files[*at])).collect();
        let digest = ScopeDigest::of(files.iter().map(|at| change.files[*at].digest.as_ref()));
        Self { files, digest }
    }

    pub fn contains(&self, file: usize) -> bool {
        self.files.binary_search(&file).is_ok()
    }
}

/// Why no reviewer reads this file, if none does. A renamed file is ignored only if both its names
/// are, so that a rename cannot carry code out of sight.
pub fn why_unread(policy: &Policy, file: &FileChange) -> Option<Unread> {
    if file.names().all(|name| policy.ignore.matches(name)) {
        return Some(Unread::Ignored);
    }
    match file.content {
        Content::Unread(unread) => Some(unread),
        Content::Text(_) => None,
    }
}

/// Whether a rename takes a file out of the paths that are ignored, or those of a skip rule. Nobody
/// may have read it there, so the rename alone does not show what now comes into use.
pub fn leaves_unread(policy: &Policy, old: &RepoPath, new: &RepoPath) -> bool {
    let skipped = policy.skips.iter().filter_map(|rule| rule.paths.as_ref());
    skipped.chain([&policy.ignore]).any(|paths| paths.matches(old) && !paths.matches(new))
}
