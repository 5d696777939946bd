//! Which files of a change are read, and by whom.

use std::collections::BTreeMap;

use crate::domain::change::{Change, FileChange};
use crate::domain::digest::{FileDigest, ScopeDigest};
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
        Self::new(change, (0..change.files.len()).filter(|at| is_read(&change.files[*at])))
    }

    /// Those of its files whose index `is_kept` picks.
    pub fn narrowed(&self, change: &Change, is_kept: impl Fn(usize) -> bool) -> Self {
        Self::new(change, self.files.iter().copied().filter(|at| is_kept(*at)))
    }

    fn new(change: &Change, files: impl Iterator<Item = usize>) -> Self {
        let files: Vec<usize> = files.collect();
        let digest = ScopeDigest::of(files.iter().map(|at| change.files[*at].digest.as_ref()));
        Self { files, digest }
    }

    /// Its files as a record lists them, each with the digest of its diff.
    pub fn listed(&self, change: &Change) -> BTreeMap<RepoPath, FileDigest> {
        let files = self.files.iter().map(|at| &change.files[*at]);
        files.map(|file| (file.path.clone(), file.digest.clone())).collect()
    }

    pub fn contains(&self, file: usize) -> bool {
        self.files.binary_search(&file).is_ok()
    }
}

/// Whether a rename takes a file out of the paths that are ignored, or those of a skip rule. Nobody
/// may have read it there, so the rename alone does not show what now comes into use.
pub fn leaves_unread(policy: &Policy, old: &RepoPath, new: &RepoPath) -> bool {
    let skipped = policy.skips.iter().filter_map(|rule| rule.paths.as_ref());
    skipped.chain([&policy.ignore]).any(|paths| paths.matches(old) && !paths.matches(new))
}
