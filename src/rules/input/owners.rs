//! Which CODEOWNERS rules a change touches.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::domain::change::{Change, FileChange};
use crate::domain::digest::RolePartDigest;
use crate::domain::ids::RoleName;
use crate::domain::path::RepoPath;
use crate::domain::people::Holder;
use crate::policy::codeowners::CodeOwners;
use crate::policy::codeowners::Rule;

/// The changed files that one CODEOWNERS rule gives to its owners.
#[derive(Debug)]
pub struct OwnedFiles {
    /// What commands call these owners, such as `owners:*.rs`.
    pub name: RoleName,
    pub owners: Vec<Holder>,
    /// How many of them must approve. 0 in an optional section.
    pub approvals: u32,
    pub part: Option<RolePart>,
}

/// The files that a role approves on its own. Its approval stays while they do not change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RolePart {
    pub digest: RolePartDigest,
    pub paths: Arc<BTreeSet<RepoPath>>,
}

impl RolePart {
    /// `None` if there are no files.
    pub fn of(files: &[&FileChange]) -> Option<Self> {
        (!files.is_empty()).then(|| Self {
            digest: RolePartDigest::of(files.iter().map(|file| file.digest.as_ref())),
            paths: Arc::new(files.iter().map(|file| file.path.clone()).collect()),
        })
    }
}

pub fn touched(owners: &CodeOwners, change: &Change) -> Vec<OwnedFiles> {
    let mut by_line: BTreeMap<usize, (&Rule, Vec<&FileChange>)> = BTreeMap::new();
    for file in &change.files {
        for rule in file.names().flat_map(|name| owners.rules_for(name)) {
            by_line.entry(rule.line).or_insert((rule, Vec::new())).1.push(file);
        }
    }
    let mut touched: Vec<OwnedFiles> = Vec::new();
    for (rule, files) in by_line.into_values() {
        touched.push(OwnedFiles {
            name: name_of(rule, &touched),
            owners: rule.owners.clone(),
            approvals: rule.approvals,
            part: RolePart::of(&files),
        });
    }
    touched
}

/// A name that is one word of a command, and that none of `taken` has.
fn name_of(rule: &Rule, taken: &[OwnedFiles]) -> RoleName {
    let words = ["owners"].into_iter().chain(rule.section.as_deref()).chain([&*rule.pattern]);
    let splits_words = |c: char| c.is_whitespace() || ",`\"".contains(c);
    let name = RoleName::new(words.collect::<Vec<_>>().join(":").replace(splits_words, "_"));
    if taken.iter().any(|it| it.name.is(&name)) || name.as_ref().ends_with(['.', '!', ':']) {
        RoleName::new(format!("{name}#{}", rule.line))
    } else {
        name
    }
}
