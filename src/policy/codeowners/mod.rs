//! CODEOWNERS, read as each forge reads it.

use crate::domain::facts::ForgeKind;
use crate::domain::path::RepoPath;
use crate::domain::people::Holder;

/// Where the forge looks for the file. The first that exists is the only one read.
pub fn locations(_forge: ForgeKind) -> &'static [&'static str] {
    &["CODEOWNERS"]
}

#[derive(Clone, Debug, Default)]
pub struct CodeOwners {
    /// The lines that could not be read, and so own nothing.
    pub flaws: Vec<Flaw>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flaw {
    /// From 1.
    pub line: usize,
    pub why: String,
}

/// One rule that has owners.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    pub line: usize,
    /// As it is written.
    pub pattern: String,
    /// GitLab's section.
    pub section: Option<String>,
    /// Never empty.
    pub owners: Vec<Holder>,
    /// How many of them must approve. 0 in an optional section.
    pub approvals: u32,
}

impl CodeOwners {
    /// `at` is where the file was found. The local forge tells the syntax by it, and by the text.
    pub fn parse(_forge: ForgeKind, _at: &str, _bytes: &[u8]) -> Self {
        Self::default()
    }

    /// The rules that decide who owns this path.
    pub fn rules_for(&self, _path: &RepoPath) -> Vec<&Rule> {
        Vec::new()
    }
}
