//! What every command starts from: the environment, the global options and the output.

use std::path::PathBuf;
use std::sync::Arc;

use clap::builder::PossibleValuesParser;

use super::env::Env;
use super::output::Output;
use super::output::progress::Spinners;
use crate::agent::Installed;
use crate::forge::ADAPTERS;

/// The name of the local forge in `--forge`.
pub const LOCAL_FORGE: &str = "local";

pub fn forge_names() -> impl Iterator<Item = &'static str> {
    ADAPTERS.iter().map(|adapter| adapter.name()).chain([LOCAL_FORGE])
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct GlobalArgs {
    /// The repository; a path selects the local forge. `needs-me`, `stats` and `audit` take several [env: RALLYGATE_REPO] [default: the CI
    /// job's, else the checkout's origin]
    #[arg(long, global = true, value_name = "URL|PATH")]
    pub repo: Vec<String>,
    /// The kind of forge [env: RALLYGATE_FORGE] [default: detected]
    #[arg(long, global = true, ignore_case = true, value_parser = PossibleValuesParser::new(forge_names()))]
    pub forge: Option<String>,
    /// A policy to use instead of the default branch's .rallygate.toml [env: RALLYGATE_POLICY]
    #[arg(long, global = true, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    /// Print one JSON document; progress goes to stderr
    #[arg(long, global = true)]
    pub json: bool,
    /// Exit by the gate's state: 3 for CHANGES, 4 for PENDING. An audit: 3 for a commit that had no pass
    #[arg(long, global = true)]
    pub check: bool,
    /// Say more on stderr
    #[arg(long, short, global = true)]
    pub verbose: bool,
}

pub struct Context {
    pub env: Env,
    pub global: GlobalArgs,
    pub output: Output,
    pub progress: Arc<Spinners>,
}

impl Context {
    /// `--repo`, unless it is blank.
    pub fn repo_flag(&self) -> Option<&str> {
        self.repo_flags().next()
    }

    pub fn repo_flags(&self) -> impl Iterator<Item = &str> {
        self.global.repo.iter().map(String::as_str).filter(|it| !it.trim().is_empty())
    }

    /// The agents of this machine. They are told of `--repo`, so that they can hide the repository
    /// from the programs that they start.
    pub fn agents(&self) -> Installed {
        let repo = self.repo_flag().map(|repo| ("RALLYGATE_REPO".into(), repo.into()));
        Installed::new(self.env.all().chain(repo))
    }
}
