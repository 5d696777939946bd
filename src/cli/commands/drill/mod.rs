//! The command `drill`: reviews the commits that later proved to be the cause of a bug.

mod report;

use std::num::NonZeroU16;

use self::report::{Case, Drill};
use super::engine;
use super::review::{Changes, Throwaway};
use crate::cli::context::Context;
use crate::cli::output::Exit;
use crate::domain::fault::Result;
use crate::engine::StopSignal;
use crate::git::Regressions;
use crate::rules::publish::drill::Score;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Take the N commits that were fixed last
    #[arg(long, value_name = "N", default_value = "10")]
    pub last: NonZeroU16,
    /// Only fixes from before this day, such as 2025-01-31
    #[arg(long, value_name = "DATE", value_parser = start_of_day)]
    pub until: Option<jiff::Timestamp>,
    /// Seat these agents instead of the policy's panel
    #[arg(long = "reviewer", value_name = "AGENT", value_delimiter = ',')]
    pub reviewers: Vec<String>,
    /// List the commits and estimate the cost; call no agent
    #[arg(long)]
    pub dry_run: bool,
}

fn start_of_day(text: &str) -> Result<jiff::Timestamp, String> {
    format!("{text}T00:00:00Z").parse().map_err(|_| "write it as 2025-01-31".into())
}

pub async fn drill(context: &Context, args: Args) -> Result<Exit> {
    let (mut changes, tip) = Changes::with_history(context).await?;
    let Regressions { found, passed_over } =
        changes.repo.regressions(&tip, args.until, args.last.get().into()).await?;
    for regression in &found {
        changes.commits(&regression.cause, 1).await?;
    }
    let Throwaway { project, observer, subjects } =
        Throwaway::new(context, changes, &args.reviewers).await?;
    let (mut outcomes, stop) = (Vec::new(), StopSignal::new(None));
    if args.dry_run {
        for subject in &subjects {
            outcomes.push(observer.dry_run(subject).await);
        }
    } else {
        outcomes =
            engine::with_signals(context, &project, observer, &stop)?.serve_all(&subjects).await;
    }

    let exits = outcomes.iter().filter(|_| !args.dry_run).map(|it| Exit::of(it, false, true));
    let exit =
        exits.chain(stop.was_signalled().then_some(Exit::Failed)).max().unwrap_or(Exit::Done);
    let cases = found.into_iter().zip(outcomes).map(|(regression, outcome)| {
        let score = outcome.report.as_ref().map(|it| Score::of(&regression, &it.gate));
        Case { score: (!args.dry_run).then(|| score.unwrap_or_default()), regression, outcome }
    });
    Drill { cases: cases.collect(), passed_over, is_dry_run: args.dry_run }
        .print(&context.output)?;
    Ok(exit)
}
