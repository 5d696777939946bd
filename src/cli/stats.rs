//! The command `stats`.

use std::time::Duration;

use serde_json::{Value, json};

use super::connect::Site;
use super::exit::Exit;
use super::place::Place;
use super::{Context, ci, json};
use crate::domain::fault::Result;
use crate::domain::ids::Subject;
use crate::domain::money::Money;
use crate::journal::JournalReader as _;
use crate::policy;
use crate::render::{self, records};
use crate::rules::Mode;
use crate::rules::stats::Stats;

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
    let site = Site::at(context, Place::find(context, &[]).await?.without_event(), None).await?;
    let observer = site.observer(context, Mode::Look, None)?;
    // It only prices the calls that were made before their agent had a price.
    let policy = observer.policy(&site.journal.sync().await?).await?.ok();
    let start = args.since.and_then(|time| site.forge.now().checked_sub(time).ok());
    let mut stats = Stats::default();
    for subject in site.journal.all_subjects().await? {
        let mut page = observer.journal(&subject).await?;
        if let Some(damage) = &page.damage {
            tracing::warn!(
                "{} is counted in part: {}",
                site.name(&subject),
                records::damage(damage)
            );
        }
        if !matches!(subject, Subject::Pull(_) | Subject::Branch(_)) {
            page.records.retain(|record| record.entry.spent().is_some());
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
    ci::step::summarise(context, markdown)?;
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
        "reviewers": reviewers.collect::<Vec<_>>(), "cost": json::Cost::from(stats.total()),
    })
}
