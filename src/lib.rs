//! rallygate is a merge gate: reviewers from different providers review a pinned commit, a judge
//! checks their findings, and one status says whether the change may merge.
//!
//! The command line is the interface. This library exposes only its entry point.

mod agent;
mod cli;
mod context;
mod domain;
mod engine;
mod forge;
mod git;
mod http;
mod journal;
mod notify;
mod policy;
mod process;
mod render;
mod rules;
#[cfg(test)]
mod sim;
mod syntax;

use std::process::ExitCode;

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    process::supervise_if_asked().unwrap_or_else(cli::main)
}
