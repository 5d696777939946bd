//! The commands: their grammar, and the dispatch to each one's module.

mod audit;
mod doctor;
mod drill;
mod engine;
mod events;
mod guard;
mod init;
mod log;
mod mcp;
mod needs_me;
mod people;
mod review;
mod run;
mod stats;
mod status;
mod watch;

use clap::{CommandFactory as _, Parser, Subcommand};

use crate::cli::context::Context;
use crate::cli::context::GlobalArgs;
use crate::cli::output::Exit;
use crate::domain::fault::{Code, Fault, Result};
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
    pub global: GlobalArgs,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Do whatever is due: review, judge, fix, answer notes, set the status, merge
    Run(run::Args),
    /// Review and print the findings; posts nothing, and counts for no gate
    Review(review::Args),
    /// Review past commits that caused bugs, to see which the panel catches; posts nothing
    Drill(drill::Args),
    /// Show the gate, recomputed; writes nothing
    Status(status::Args),
    /// Ask roles or users to review a pull request or, with --of, a document
    Request(people::RequestArgs),
    /// Approve, or ask for changes, as the token's user
    Verdict(people::VerdictArgs),
    /// Have the judge rule again on a finding that you think is wrong
    Dispute(people::DisputeArgs),
    /// List the verdicts that you owe
    NeedsMe(needs_me::Args),
    /// Send a pull request's events to the inbox, Slack, a webhook or an issue
    #[command(subcommand)]
    Watch(watch::Command),
    /// Work through a pull request's inbox
    #[command(subcommand)]
    Events(events::Command),
    /// Show the journal
    Log(log::Args),
    /// Show what each reviewer finds and costs, and how long approvals take
    Stats(stats::Args),
    /// Say of each commit on the gated branches whether it had passed; writes nothing
    Audit(audit::Args),
    /// In a GitLab merge-request job: fail unless rallygate's status is on this pipeline
    Guard(guard::Args),
    /// Write a first policy and the CI workflow; overwrites nothing
    Init(init::Args),
    /// Check the token, the agents, the journal and the required status; writes nothing
    Doctor,
    /// Serve review, status, findings, dispute and needs-me to a coding agent, over stdio
    Mcp,
    /// Print the pre-push hook, or the skill file for coding agents
    Print { file: ShippedFile },
    /// Print the JSON Schema of the policy, for editors
    Schema,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum ShippedFile {
    PrePush,
    Skill,
}

impl ShippedFile {
    fn text(self) -> &'static str {
        match self {
            Self::PrePush => include_str!("../../../examples/pre-push"),
            Self::Skill => include_str!("../../../examples/skill/SKILL.md"),
        }
    }
}

pub async fn dispatch(context: &Context, command: Command) -> Result<Exit> {
    let takes_many = matches!(command, Command::NeedsMe(_) | Command::Stats(_) | Command::Audit(_));
    if !takes_many && context.repo_flags().count() > 1 {
        let hint = "only `needs-me`, `stats` and `audit` take several; run once for each";
        return Err(Fault::new(Code::InvalidInput, "--repo is given more than once", hint));
    }
    match command {
        Command::Run(args) => run::run(context, args).await,
        Command::Review(args) => review::review(context, args).await,
        Command::Drill(args) => drill::drill(context, args).await,
        Command::Status(args) => status::status(context, args).await,
        Command::Request(args) => people::request(context, args).await,
        Command::Verdict(args) => people::verdict(context, args).await,
        Command::Dispute(args) => people::dispute(context, args).await,
        Command::Mcp => mcp::serve(context).await,
        Command::Print { file } => context.output.script(file.text()).map(|()| Exit::Done),
        Command::NeedsMe(args) => needs_me::needs_me(context, args).await,
        Command::Watch(command) => watch::watch(context, command).await,
        Command::Events(command) => events::events(context, command).await,
        Command::Stats(args) => stats::stats(context, args).await,
        Command::Audit(args) => audit::audit(context, args).await,
        Command::Schema => context.output.script(&policy::schema()).map(|()| Exit::Done),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "rallygate", &mut script);
            context.output.script(&String::from_utf8_lossy(&script)).map(|()| Exit::Done)
        }
        Command::Guard(args) => guard::guard(context, args).await,
        Command::Log(args) => log::log(context, args).await,
        Command::Init(args) => init::init(context, args).await,
        Command::Doctor => doctor::doctor(context).await,
    }
}
