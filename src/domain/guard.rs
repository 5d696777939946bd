//! The files that decide how the gate works, and how a change to the policy can loosen it.

use super::ids::AgentName;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RuleFile {
    /// The policy, or a base of it in the same repository.
    Policy,
    CodeOwners,
    /// What this agent runs.
    Program(AgentName),
    /// A CI file that mentions rallygate.
    Workflow,
    /// It is always read, but needs no maintainer.
    Guidance,
}

/// One edit of the policy after which less may be needed for a pass.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loosening {
    pub key: String,
    pub edit: PolicyEdit,
}

/// Values are written as TOML.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PolicyEdit {
    /// Puts these into a list.
    Adds(Vec<String>),
    /// Takes these out of a list, or edits them.
    Drops(Vec<String>),
    Sets(String),
    Unsets,
    /// The value is not shown, as it may be private.
    Changes,
}
