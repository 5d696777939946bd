//! Agents: model APIs, agent CLIs and commands, behind the traits in `interface`.

mod answer;
mod api;
mod attempt;
mod check;
mod cli;
mod command;
#[cfg(test)]
mod fixtures;
mod implement;
mod installed;
mod interface;
mod prompt;
mod sarif;
mod tasks;
mod tools;
mod tree;

pub use self::installed::Installed;
pub use self::interface::{Activity, Agents, Attempt, Checker, Implementer, Workspace};
#[cfg(test)]
pub use self::interface::{Agent, Call, Task};
pub use self::tasks::{judge, review, triage};
