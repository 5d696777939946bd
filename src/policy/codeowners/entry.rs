//! The lines of a CODEOWNERS file, in a form that is the same for every forge's syntax.

use super::expression::Expression;
use super::glob::Glob;
use crate::domain::list::distinct;
use crate::domain::people::{Flaw, Holder};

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

#[derive(Clone, Debug)]
pub struct Entry {
    pub matcher: Matcher,
    /// Within a group, the last entry that matches a path decides. GitHub has one group, GitLab one
    /// for each section, and Gitea one for each line.
    pub group: usize,
    pub effect: Effect,
}

#[derive(Clone, Debug)]
pub enum Matcher {
    Glob(Glob),
    Expression(Expression),
}

#[derive(Clone, Debug)]
pub enum Effect {
    Own(Rule),
    Disown,
    /// Disowns, and later entries do not undo it.
    Exclude,
}

impl Effect {
    pub fn of(line: usize, pattern: &str, named: Vec<Holder>) -> Self {
        let owners = distinct(named);
        if owners.is_empty() {
            return Self::Disown;
        }
        Self::Own(Rule { line, pattern: pattern.into(), section: None, owners, approvals: 1 })
    }

    pub fn rule(&self) -> Option<&Rule> {
        match self {
            Self::Own(rule) => Some(rule),
            Self::Disown | Self::Exclude => None,
        }
    }
}

/// What a syntax's parser found in a file.
#[derive(Default)]
pub struct Parsed {
    pub entries: Vec<Entry>,
    pub flaws: Vec<Flaw>,
}

impl Parsed {
    pub fn flaw(&mut self, line: usize, why: impl Into<String>) {
        self.flaws.push(Flaw { line, why: why.into() });
    }
}
