//! What each CLI's preset provides: how to start it, and how to read its output.

use serde_json::Value;

use super::credential::Logins;
use super::output::NoAnswer;
use crate::domain::finding::{Failure, FailureKind, Usage};
use crate::policy::Effort;
use crate::process::Scratch;

/// All that differs between the CLIs.
pub trait Preset: Sync {
    fn program(&self) -> &'static str;
    /// The npm package, at the version that the preset is tested with.
    fn package(&self) -> &'static str;
    /// Where its keys and its saved login are found.
    fn logins(&self, model: &str) -> Logins;
    fn plan(&self, invocation: Invocation<'_>) -> Result<Plan, Failure>;
    /// The final text in its events. Adds the tokens that they report to `usage`.
    fn read(&self, events: &[Value], usage: &mut Usage) -> Result<String, NoAnswer>;
    /// Whether it reads and edits files through our MCP server, not on the disk.
    fn uses_mcp(&self) -> bool {
        false
    }
    /// A variable with which a policy may already pass an effort, which our default must not undo.
    fn effort_variable(&self) -> Option<&'static str> {
        None
    }
    /// Whether a file in its HOME is needed to resume a session.
    fn is_session(&self, path: &str) -> bool;
    /// Whether a resumed session reports the tokens of its earlier runs again.
    fn counts_earlier_turns(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CliMode<'a> {
    Reader,
    Editor { resume: Option<&'a str> },
}

impl CliMode<'_> {
    /// The arguments that resume its session, if it has one.
    pub fn resuming(self, flag: &str) -> Vec<String> {
        match self {
            Self::Editor { resume: Some(id) } => vec![flag.into(), id.into()],
            Self::Editor { resume: None } | Self::Reader => Vec::new(),
        }
    }
}

/// What one run of a CLI is asked to do.
pub struct Invocation<'a> {
    pub mode: CliMode<'a>,
    pub model: &'a str,
    pub base_url: Option<&'a str>,
    /// `None` when the CLI is to use its login, or a cloud's.
    pub key: Option<&'a str>,
    pub uses_cloud: bool,
    pub effort: Option<Effort>,
    pub prompt: String,
    pub schema: &'a Value,
    pub scratch: &'a Scratch,
}

/// How to start a CLI.
#[derive(Default)]
pub struct Plan {
    pub args: Vec<String>,
    pub env: Vec<(&'static str, String)>,
    /// Files for its HOME.
    pub files: Vec<(&'static str, String)>,
    pub input: String,
}

/// Fixed arguments, followed by `more`.
pub fn args<const N: usize>(fixed: &str, more: [&str; N]) -> Vec<String> {
    fixed.split_whitespace().chain(more).map(String::from).collect()
}

pub fn too_long(limit: &str) -> Failure {
    let message = format!("the prompt is over this CLI's limit of {limit}; lower `context_tokens`");
    Failure::new(FailureKind::PromptTooLarge, message)
}

/// The kind of failure that a preset finds in these events. `None` if they are unfinished.
#[cfg(test)]
pub fn kind_of(preset: &dyn Preset, events: &[Value]) -> Option<FailureKind> {
    match preset.read(events, &mut Usage::default()).unwrap_err() {
        NoAnswer::Failed(failure) => Some(failure.kind),
        NoAnswer::Unfinished => None,
    }
}
