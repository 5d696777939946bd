//! Which of the policy's rules by path and size apply to a change, and to which of its files.

use crate::domain::brief::Guidance;
use crate::domain::change::{Change, Content, FileChange, Unread};
use crate::domain::facts::DiffLine;
use crate::domain::path::RepoPath;
use crate::policy::{FILE_NAME, Policy, Rule};

/// A rule whose conditions the change meets.
#[derive(Clone, Debug)]
pub struct AppliedRule<'a> {
    pub rule: &'a Rule,
    /// Indices of the files that it covers under either name, in rising order. Never empty.
    pub files: Vec<usize>,
}

pub fn rules<'a>(policy: &'a Policy, change: &Change) -> Vec<AppliedRule<'a>> {
    let applied = |rule: &'a Rule| {
        let is_covered = |at: &usize| change.files[*at].names().any(|name| rule.covers(name));
        let files: Vec<usize> = (0..change.files.len()).filter(is_covered).collect();
        let counted = files.iter().map(|at| &change.files[*at]).filter(|it| !policy.ignores(it));
        (!files.is_empty() && has_lines(counted, rule.min_lines))
            .then_some(AppliedRule { rule, files })
    };
    policy.rules.iter().filter_map(applied).collect()
}

/// Whether these files add and remove at least this many lines. One that is too large to read does.
pub fn has_lines<'a>(files: impl Iterator<Item = &'a FileChange> + Clone, count: usize) -> bool {
    let is_too_large = |file: &FileChange| {
        matches!(file.content, Content::Unread(Unread::FileTooLarge | Unread::ChangeTooLarge))
    };
    let lines = files.clone().flat_map(FileChange::lines);
    let changed = lines.filter(|(line, _)| !matches!(line, DiffLine::Context { .. }));
    changed.take(count).count() == count || files.into_iter().any(is_too_large)
}

impl AppliedRule<'_> {
    pub fn has_file(&self, at: usize) -> bool {
        self.files.binary_search(&at).is_ok()
    }

    /// Its instructions, which agents read like a guidance file.
    pub fn guidance(&self) -> Option<Guidance> {
        let paths = self.rule.paths.as_ref();
        Some(Guidance {
            path: RepoPath::parse(FILE_NAME),
            scope: paths.map_or("the whole change".into(), |it| it.patterns.join(", ")),
            text: self.rule.instructions.clone()?,
        })
    }
}
