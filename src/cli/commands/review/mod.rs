//! The command `review`: a rally like any other, on a journal that is thrown away.

mod args;
mod changes;
mod own_work;
mod report;
mod sarif;
mod throwaway;

use std::path::Path;

use crate::cli::commands::engine;
use crate::cli::context::Context;
use crate::cli::output::Exit;
use crate::domain::fault::{Code, Fault, Result};
use crate::engine::StopSignal;
use crate::render;
use crate::rules::input::command;

pub use self::args::Args;
pub use self::changes::Changes;
pub use self::throwaway::Throwaway;

pub async fn review(context: &Context, args: Args) -> Result<Exit> {
    // An unwritable SARIF file should fail before any model is paid.
    args.sarif.as_deref().map(|path| write(path, b"")).transpose()?;
    let (changes, work) = changes::gather(context, &args).await?;
    let Throwaway { project, mut observer, subjects } =
        Throwaway::new(context, changes, &args.reviewers).await?;
    if let (Some(work), [subject]) = (&work, &subjects[..]) {
        throwaway::recall(&project, subject, work.answers.earlier()).await?;
        observer.run.earlier_records = work.answers.earlier().len();
    }
    if args.dry_run {
        let mut outcomes = Vec::new();
        for subject in &subjects {
            outcomes.push(observer.dry_run(subject).await);
        }
        report::estimate(context, &project, &outcomes, args.last.is_some())?;
        let exits = outcomes.iter().map(|outcome| Exit::of(outcome, false, false));
        return Ok(exits.max().unwrap_or(Exit::Done));
    }
    if let (Some(finding), Some(reason)) = (args.dispute, &args.reason) {
        if observer.run.earlier_records == 0 {
            let message = format!("this work has no review yet, and so no {finding}");
            return Err(Fault::new(
                Code::InvalidInput,
                message,
                "review it first, or give the same --base and --committed as the review had",
            ));
        }
        observer.run.command = Some(command::dispute(Some(finding), reason));
    }
    let is_recalled = observer.run.earlier_records > 0;
    let mut engine = engine::with_signals(context, &project, observer, &StopSignal::new(None))?;
    let mut untracked = Vec::new();
    if let Some(work) = work {
        (engine.store, untracked) = (work.answers.behind(project.journal.clone()), work.untracked);
    }
    let mut outcomes = engine.serve_all(&subjects).await;
    for seen in outcomes.iter_mut().filter_map(|outcome| outcome.report.as_mut()) {
        seen.audience.is_review_command = true;
    }
    report::results(context, &project, &outcomes, &untracked, args.last.is_some())?;
    let mut reports = outcomes.iter().flat_map(|outcome| &outcome.report);
    if is_recalled && !context.output.json && reports.any(|it| it.gate.bill.total.calls == 0) {
        context.output.text(render::checkout::ANSWERS_REUSED)?;
    }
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
