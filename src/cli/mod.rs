//! The command line. `locate/` finds the repository and the targets, `commands/` acts on them,
//! and `output/` reports.

mod commands;
mod context;
mod env;
mod locate;
mod output;

use std::process::ExitCode;

use clap::Parser as _;

use self::commands::{Args, dispatch};
use self::context::Context;
use self::env::Env;
use self::output::{Output, ci_step, progress};
use crate::domain::fault::{Code, Fault};

pub fn main() -> ExitCode {
    let env = Env::of_process();
    ci_step::mask_secrets(&env);
    let args = match Args::try_parse() {
        Ok(args) => args,
        Err(error) if error.use_stderr() && std::env::args_os().any(|arg| arg == "--json") => {
            let text = error.to_string();
            let message =
                text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            let fault = Fault::new(Code::InvalidInput, message, "see `rallygate --help`");
            return Output { json: true, verbose: false, secrets: env.secrets() }
                .fail(&fault)
                .into();
        }
        Err(error) => error.exit(),
    };
    let output =
        Output { json: args.global.json, verbose: args.global.verbose, secrets: env.secrets() };
    let context = Context {
        progress: progress::install(&env, args.global.verbose),
        env,
        output,
        global: args.global,
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let result = runtime
        .map_err(|error| {
            Fault::new(Code::Unavailable, format!("cannot start: {error}"), "run again")
                .caused_by(error)
        })
        .and_then(|runtime| {
            let result = runtime.block_on(dispatch(&context, args.command));
            // A fetch that was cancelled may still be blocked on the network.
            runtime.shutdown_timeout(std::time::Duration::from_secs(2));
            result
        });
    let fail = |fault| {
        ci_step::report_failure(&context.env, &context.output, &fault)
            .max(context.output.fail(&fault))
    };
    result.unwrap_or_else(fail).into()
}
