//! The command `stats`.

use std::time::Duration;

use serde_json::{Value, json};

use crate::cli::context::Context;
use crate::cli::locate::{OrgArg, Project, Visited};
use crate::cli::output::{Exit, ci_step, json};
use crate::domain::fault::Result;
use crate::domain::ids::Subject;
use crate::domain::money::Money;
use crate::journal::JournalReader as _;
use crate::policy;
use crate::render::{self, records};
use crate::rules::input::Mode;
use crate::rules::publish::Stats;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only changes that were worked on within this time, such as 30d [default: all, the archive too]
    #[arg(long, value_name = "TIME", value_parser = policy::duration)]
    since: Option<Duration>,
    /// Print Markdown with a chart. A job's summary page gets it in any case
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    org: OrgArg,
}

pub async fn stats(context: &Context, args: Args) -> Result<Exit> {
    let mut stats = Stats::default();
    let read = async |project| {
        // A repository that fails halfway adds nothing.
        let mut with_it = stats.clone();
        add(context, &project, args.since, &mut with_it).await?;
        stats = with_it;
        Ok(())
    };
    let visited = Visited::each(context, &args.org, read).await?;
    let markdown = render::stats::markdown(&stats) + &visited.left_out(true);
    match (context.output.json, args.markdown) {
        (true, _) => context.output.document(&document(&stats, &visited)),
        (false, true) => context.output.markdown(&markdown),
        (false, false) => {
            context.output.text(&(render::stats::table(&stats) + &visited.left_out(false)))
        }
    }?;
    ci_step::summarise(&context.env, markdown)?;
    Ok(visited.exit())
}

async fn add(
    context: &Context,
    project: &Project,
    since: Option<Duration>,
    stats: &mut Stats,
) -> Result<()> {
    let observer = project.observer(context, Mode::Look, None)?;
    // The policy only gives prices for calls that were recorded without one, so an invalid policy
    // is no error here.
    let policy = observer.policy(&project.journal.sync().await?).await?.parsed.ok();
    let start = since.and_then(|time| project.forge.now().checked_sub(time).ok());
    for subject in project.journal.all_subjects().await? {
        let mut journal = observer.journal(&subject).await?;
        if let Some(damage) = &journal.damage {
            tracing::warn!(
                "{} is counted in part: {}",
                project.name(&subject),
                records::damage(damage)
            );
        }
        if !matches!(subject, Subject::Pull(_) | Subject::Branch(_)) {
            journal.records.retain(|record| record.entry.call().is_some());
        }
        if start.is_none_or(|start| journal.records.iter().any(|record| record.at >= start)) {
            stats.add(&journal, policy.as_deref());
        }
    }
    Ok(())
}

fn document(stats: &Stats, visited: &Visited<()>) -> Value {
    let seconds = |time: Option<Duration>| time.map(|time| time.as_secs_f64());
    let reviewers = stats.reviewers.iter().map(|(name, it)| {
        json!({
            "name": name, "raised": it.raised, "accepted": it.accepted, "fixed": it.fixed, "alone": it.alone,
            "failures": it.failures, "seconds": it.time.as_secs_f64(), "cost": json::Cost::from(it.spent),
            "secondsPerAccepted": seconds(it.time_per_accepted()),
            "usdPerAccepted": it.cost_per_accepted().map(Money::dollars),
        })
    });
    json!({
        "v": json::VERSION,
        "repositories": Vec::from_iter(visited.results.iter().map(|(name, ())| name)),
        "unknown": visited.failed,
        "ungated": visited.ungated,
        "changes": stats.changes, "approved": stats.waits.len(),
        "secondsToApproval": { "median": seconds(stats.wait(50)), "p90": seconds(stats.wait(90)) },
        "overrides": stats.overrides, "waivers": stats.waivers, "skips": stats.skips,
        "unapprovedMerges": stats.unapproved_merges,
        "reviewers": reviewers.collect::<Vec<_>>(), "cost": json::Cost::from(stats.total()),
    })
}
