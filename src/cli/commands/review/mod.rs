//! The command `review`: a rally like any other, on a journal that is thrown away.

mod args;
mod changes;
mod report;
mod sarif;
mod throwaway;

use std::path::Path;

use crate::cli::commands::engine;
use crate::cli::context::Context;
use crate::cli::output::Exit;
use crate::domain::fault::{Code, Fault, Result};
use crate::engine::StopSignal;

pub use self::args::Args;
pub use self::changes::Changes;
pub use self::throwaway::Throwaway;

pub async fn review(context: &Context, args: Args) -> Result<Exit> {
    // An unwritable SARIF file should fail before any model is paid.
    args.sarif.as_deref().map(|path| write(path, b"")).transpose()?;
    let changes = changes::gather(context, &args).await?;
    let Throwaway { project, observer, subjects } =
        Throwaway::new(context, changes, &args.reviewers).await?;
    if args.dry_run {
        let mut outcomes = Vec::new();
        for subject in &subjects {
            outcomes.push(observer.dry_run(subject).await);
        }
        report::estimate(context, &project, &outcomes, args.last.is_some())?;
        let exits = outcomes.iter().map(|outcome| Exit::of(outcome, false, false));
        return Ok(exits.max().unwrap_or(Exit::Done));
    }
    let engine = engine::with_signals(context, &project, observer, &StopSignal::new(None))?;
    let mut outcomes = engine.serve_all(&subjects).await;
    for seen in outcomes.iter_mut().filter_map(|outcome| outcome.report.as_mut()) {
        seen.audience.is_review_command = true;
    }

    report::results(context, &project, &outcomes, args.last.is_some())?;
    let exits = outcomes.iter().map(|outcome| Exit::of(outcome, context.global.check, true));
    let exit = exits
        .chain(engine.stop.was_signalled().then_some(Exit::Failed))
        .max()
        .unwrap_or(Exit::Done);
    if let Some(path) = &args.sarif {
        write(path, format!("{:#}\n", sarif::log(&outcomes, exit >= Exit::Failed)).as_bytes())?;
    }
    Ok(exit)
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    std::fs::write(path, bytes).map_err(|error| {
        Fault::new(
            Code::InvalidInput,
            format!("cannot write {}: {error}", path.display()),
            "check the path in --sarif",
        )
        .caused_by(error)
    })
}
