//! What `rallygate doctor` learns about a repository's settings, and the result of each check.

use super::finding::{LostAbility, Usage};
use super::money::Money;

/// Whether a setting is as it should be, as far as can be told without writing to the forge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Yes,
    No { fix: String },
    Unknown { why: String },
}

impl Answer {
    pub fn of(holds: bool, fix: impl Into<String>) -> Self {
        if holds { Self::Yes } else { Self::No { fix: fix.into() } }
    }

    pub fn unknown(why: impl Into<String>) -> Self {
        Self::Unknown { why: why.into() }
    }
}

/// A permission that the token needs.
#[derive(Clone, Debug)]
pub struct Right {
    /// The forge's name for the permission.
    pub name: &'static str,
    pub held: Answer,
}

/// The result of a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Passed,
    /// It works, but not as well as it could.
    Warning,
    Unchecked,
    Failed,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub name: String,
    pub level: Level,
    pub message: String,
    pub fix: Option<String>,
}

impl Check {
    pub fn warning(name: &str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            level: Level::Warning,
            message: message.into(),
            fix: Some(fix.into()),
        }
    }

    pub fn unchecked(name: &str, message: impl Into<String>) -> Self {
        Self { name: name.into(), level: Level::Unchecked, message: message.into(), fix: None }
    }
}

/// How a model did on a small change whose defect only a file outside the diff reveals.
#[derive(Clone, Debug)]
pub struct Trial {
    /// Whether the policy gives it tools.
    pub has_tools: bool,
    pub used_tools: bool,
    pub found_defect: bool,
    /// The level that it was given, if any.
    pub effort: Option<&'static str>,
    pub lost: Vec<LostAbility>,
    pub usage: Usage,
    pub cost: Option<Money>,
}
