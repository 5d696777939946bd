//! Arguments, the CI environment, output and exit codes.

mod args;
mod checkout;
mod ci;
mod connect;
mod doctor;
mod env;
mod events;
mod exit;
mod guard;
mod init;
mod json;
mod location;
mod log;
mod needs_me;
mod output;
mod people;
mod place;
mod progress;
mod review;
mod run;
mod start;
mod stats;
mod status;
mod sweep;
mod target;
mod watch;

use std::process::ExitCode;

use args::{Args, Command};
use clap::{CommandFactory as _, Parser as _};
use env::Env;
use exit::Exit;
use output::Output;

use crate::agent::Installed;
use crate::domain::fault::{Code, Fault, Result};
use crate::policy;

pub fn main() -> ExitCode {
    let env = Env::of_process();
    ci::step::mask_secrets(&env);
    let args = match Args::try_parse() {
        Ok(args) => args,
        Err(error) if error.use_stderr() && std::env::args_os().any(|arg| arg == "--json") => {
            let said = error.to_string();
            let message =
                said.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            let fault = Fault::new(Code::InvalidInput, message, "see `rallygate --help`");
            return Output::new(true, env.secrets()).fail(&fault).into();
        }
        Err(error) => error.exit(),
    };
    let output = Output::new(args.global.json, env.secrets());
    let context = Context {
        progress: progress::install(&env, args.global.verbose),
        env,
        output,
        global: args.global,
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let ran = runtime
        .map_err(|error| {
            Fault::new(Code::Unavailable, format!("cannot start: {error}"), "run again")
        })
        .and_then(|runtime| {
            let ran = runtime.block_on(dispatch(&context, args.command));
            // A fetch that was cancelled may still be blocked on the network.
            runtime.shutdown_timeout(std::time::Duration::from_secs(2));
            ran
        });
    let fail = |fault| ci::step::report_failure(&context, &fault).max(context.output.fail(&fault));
    ran.unwrap_or_else(fail).into()
}

/// What every command starts from.
struct Context {
    env: Env,
    global: args::Global,
    output: Output,
    progress: std::sync::Arc<progress::Spinners>,
}

impl Context {
    /// `--repo`, unless it is blank.
    fn repo_flag(&self) -> Option<&str> {
        self.global.repo.as_deref().filter(|it| !it.trim().is_empty())
    }

    /// The agents of this machine. Their children are kept out of the repository, however it is named.
    fn agents(&self) -> Installed {
        let repo = self.repo_flag().map(|repo| ("RALLYGATE_REPO".into(), repo.into()));
        Installed::new(self.env.all().chain(repo))
    }
}

async fn dispatch(context: &Context, command: Command) -> Result<Exit> {
    match command {
        Command::Run(args) => run::run(context, args).await,
        Command::Review(args) => review::review(context, args).await,
        Command::Status(args) => status::status(context, args).await,
        Command::Request(args) => people::request(context, args).await,
        Command::Verdict(args) => people::verdict(context, args).await,
        Command::NeedsMe(args) => needs_me::needs_me(context, args).await,
        Command::Watch(command) => watch::watch(context, command).await,
        Command::Events(command) => events::events(context, command).await,
        Command::Stats(args) => stats::stats(context, args).await,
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
