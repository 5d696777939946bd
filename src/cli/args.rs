//! The command line's grammar.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, Subcommand, ValueEnum};

use crate::domain::record::Entry;
use crate::engine::Shard;
use crate::policy;

const EXIT_CODES: &str = "\
A target is 12, #12, !12, owner/repo#12 or a URL; on the local forge, a branch.
The review of a document is named by its slug.

Exit codes: 0 the work was done, whatever the gate says; 1 something failed or is unknown;
2 bad usage or policy; with --check, 3 for CHANGES and 4 for PENDING.";

/// A merge gate: reviewers from different providers, a judge, and one status check.
#[derive(Debug, Parser)]
#[command(name = "rallygate", version, after_help = EXIT_CODES)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Global {
    /// The repository; a path selects the local forge [env: RALLYGATE_REPO] [default: the CI
    /// job's, else the checkout's origin]
    #[arg(long, global = true, value_name = "URL|PATH")]
    pub repo: Option<String>,
    /// The kind of forge [env: RALLYGATE_FORGE] [default: detected]
    #[arg(long, global = true, ignore_case = true)]
    pub forge: Option<Forge>,
    /// A policy to use instead of the default branch's .rallygate.toml [env: RALLYGATE_POLICY]
    #[arg(long, global = true, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    /// Print one JSON document; progress goes to stderr
    #[arg(long, global = true)]
    pub json: bool,
    /// Exit by the gate's state: 3 for CHANGES, 4 for PENDING
    #[arg(long, global = true)]
    pub check: bool,
    /// Say more on stderr
    #[arg(long, short, global = true)]
    pub verbose: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Forge {
    Github,
    Gitlab,
    Gitea,
    Local,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Do what is owed: review, judge, fix, answer notes, set the status, merge
    Run(Run),
    /// Review and print the findings; posts and records nothing
    Review(super::review::Args),
    /// Show the gate, recomputed; writes nothing
    Status(Status),
    /// Ask roles or users to review a pull request or, with --of, a document
    Request(super::people::Request),
    /// Approve, or ask for changes, as the token's user
    Verdict(super::people::Verdict),
    /// List the verdicts that you owe
    NeedsMe(super::needs_me::Args),
    /// Send a pull request's events to the inbox, Slack, a webhook or an issue
    #[command(subcommand)]
    Watch(super::watch::Command),
    /// Work through a pull request's inbox
    #[command(subcommand)]
    Events(super::events::Command),
    /// Show the journal
    Log(Log),
    /// Show what each reviewer finds and costs, and how long approvals take
    Stats(super::stats::Args),
    /// In a GitLab merge-request job: fail unless rallygate's status is on this pipeline
    Guard(Guard),
    /// Write a first policy and the CI workflow; overwrites nothing
    Init(Init),
    /// Check the token, the agents, the journal and the required status; writes nothing
    Doctor,
    /// Print the JSON Schema of the policy, for editors
    Schema,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Debug, clap::Args)]
pub struct Run {
    /// Pull requests or branches [default: the CI event's or the current branch, else all that are open]
    #[arg(value_name = "TARGET")]
    pub targets: Vec<String>,
    /// Say what would be done; write nothing and call no model
    #[arg(long)]
    pub dry_run: bool,
    /// Sweep only the I-th of N shares of the open pull requests
    #[arg(long, value_name = "I/N", value_parser = shard, conflicts_with = "targets")]
    pub shard: Option<Shard>,
    /// Stop cleanly after this long, such as 50m
    #[arg(long, value_name = "TIME", value_parser = policy::duration)]
    pub deadline: Option<Duration>,
    /// On the local forge, which has no comments: a /rally command, such as "waive F3 REASON"
    #[arg(long, value_name = "WORDS")]
    pub command: Option<String>,
    /// Have the implementer fix what stands; for an issue, open a pull request that implements it
    #[arg(long)]
    pub fix: bool,
    /// The agent that fixes, instead of the policy's
    #[arg(long, value_name = "AGENT")]
    pub implementer: Option<String>,
    /// Agents that review too, as bonus seats
    #[arg(long = "reviewer", value_name = "AGENT", num_args = 1.., value_delimiter = ',')]
    pub reviewers: Vec<String>,
    /// The most fixes since a person last pushed or asked
    #[arg(long, value_name = "N")]
    pub max_rallies: Option<std::num::NonZeroU32>,
    /// Merge once the gate is APPROVED and the other checks are green
    #[arg(long)]
    pub merge: bool,
}

#[derive(Debug, clap::Args)]
pub struct Status {
    /// A pull request, a branch or a slug [default: the CI event's or the current branch]
    pub target: Option<String>,
    /// Wait while it is PENDING; --wait=10m gives up after that long
    #[arg(long, value_name = "TIME", num_args = 0..=1, require_equals = true, value_parser = policy::duration)]
    pub wait: Option<Option<Duration>>,
}

#[derive(Debug, clap::Args)]
pub struct Log {
    /// A pull request or a branch [default: all]
    pub target: Option<String>,
    /// Only records of this kind
    #[arg(long, value_parser = clap::builder::PossibleValuesParser::new(Entry::KINDS))]
    pub kind: Option<String>,
    /// Only records that hold this text, in any letter case
    #[arg(long, value_name = "TEXT")]
    pub grep: Option<String>,
}

#[derive(Debug, clap::Args)]
pub struct Guard {
    /// With only CI_JOB_TOKEN: fail unless the journal shows this pipeline's head APPROVED
    #[arg(long)]
    pub journal: bool,
    /// How long to wait while that head is PENDING, such as 30m
    #[arg(long, value_name = "TIME", value_parser = policy::duration, requires = "journal")]
    pub wait: Option<Duration>,
}

#[derive(Debug, clap::Args)]
pub struct Init {
    /// On GitHub and GitLab: keep the secrets from every branch but the default one
    #[arg(long)]
    pub hardened: bool,
}

fn shard(text: &str) -> Result<Shard, String> {
    let parsed = text.split_once('/').and_then(|(index, count)| {
        Some(Shard { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? })
    });
    parsed
        .filter(|shard| (1..=shard.count.get()).contains(&shard.index))
        .ok_or_else(|| "write it as 2/4, counting from 1".into())
}
