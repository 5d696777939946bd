//! A `[[review.rules]]` entry: what changes to some paths, or of some size, need beyond the usual.

use super::globs::Globs;
use crate::domain::finding::Severity;
use crate::domain::ids::{AgentName, RoleName};
use crate::domain::path::RepoPath;

/// A rule can only add to what a change needs.
#[derive(Clone, Debug)]
pub struct Rule {
    /// Its own name, or else its conditions in words.
    pub name: String,
    /// `None` stands for every file.
    pub paths: Option<Globs>,
    /// Counted in its paths.
    pub min_lines: usize,
    pub required: Vec<AgentName>,
    pub roles: Vec<RoleName>,
    pub block_on: Severity,
    pub instructions: Option<String>,
}

impl Rule {
    pub fn covers(&self, path: &RepoPath) -> bool {
        self.paths.as_ref().is_none_or(|paths| paths.matches(path))
    }
}
