//! The command `stats`.

use std::time::Duration;

use serde_json::{Value, json};

use crate::cli::context::Context;
use crate::cli::locate::Project;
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
}

pub async fn stats(context: &Context, args: Args) -> Result<Exit> {
    let project = Project::open_whole(context).await?;
    let observer = project.observer(context, Mode::Look, None)?;
    // The policy only gives prices for calls that were recorded without one, so an invalid policy
    // is no error here.
    let policy = observer.policy(&project.journal.sync().await?).await?.parsed.ok();
    let start = args.since.and_then(|time| project.forge.now().checked_sub(time).ok());
    let mut stats = Stats::default();
    for subject in project.journal.all_subjects().await? {
        let mut page = observer.journal(&subject).await?;
        if let Some(damage) = &page.damage {
            tracing::warn!(
                "{} is counted in part: {}",
                project.name(&subject),
                records::damage(damage)
            );
        }
        if !matches!(subject, Subject::Pull(_) | Subject::Branch(_)) {
            page.records.retain(|record| record.entry.call().is_some());
        }
        if start.is_none_or(|start| page.records.iter().any(|record| record.at >= start)) {
            stats.add(&page, policy.as_deref());
        }
    }
    let markdown = render::stats::markdown(&stats);
    match (context.output.json, args.markdown) {
        (true, _) => context.output.document(&document(&stats)),
        (false, true) => context.output.text(&markdown),
        (false, false) => context.output.text(&render::stats::table(&stats)),
    }?;
    ci_step::summarise(&context.env, markdown)?;
    Ok(Exit::Done)
}

fn document(stats: &Stats) -> Value {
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
        "v": json::VERSION, "changes": stats.changes, "approved": stats.waits.len(),
        "secondsToApproval": { "median": seconds(stats.wait(50)), "p90": seconds(stats.wait(90)) },
        "overrides": stats.overrides, "waivers": stats.waivers, "skips": stats.skips,
        "unapprovedMerges": stats.unapproved_merges,
        "reviewers": reviewers.collect::<Vec<_>>(), "cost": json::Cost::from(stats.total()),
    })
}
