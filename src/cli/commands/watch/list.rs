//! The command `watch list`.

use std::num::NonZeroU16;

use serde_json::json;

use crate::cli::context::Context;
use crate::cli::locate::Project;
use crate::cli::output::{Exit, json};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Subject;
use crate::journal::{self, JournalReader as _};
use crate::render::{inbox, records};
use crate::rules::input::{JournalView, WatchState};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A pull request [default: all that are not archived]
    resource: Option<String>,
    /// Only watches with this target
    #[arg(long, value_name = "NAME")]
    to: Option<String>,
    #[arg(long, value_parser = ["active", "paused", "stopped"], ignore_case = true)]
    status: Option<String>,
    #[arg(long, value_name = "N", default_value = "50")]
    limit: NonZeroU16,
    /// The `nextCursor` of the page before
    #[arg(long, value_name = "C")]
    cursor: Option<String>,
}

/// The watches of one subject or of all, as of the last sync of the journal, sorted by cursor.
pub async fn all(project: &Project, only: Option<&Subject>) -> Result<Vec<(Subject, WatchState)>> {
    let subjects = match only {
        Some(subject) => vec![subject.clone()],
        None => project.journal.subjects().await?,
    };
    let mut all = Vec::new();
    for subject in subjects {
        let journal = journal::decode(project.journal.load(&subject).await?.as_ref());
        if let Some(damage) = &journal.damage {
            tracing::warn!(
                "the watches of {} may be incomplete: {}",
                project.name(&subject),
                records::damage(damage)
            );
        }
        all.extend(JournalView::of(&journal).watches.into_iter().map(|it| (subject.clone(), it)));
    }
    all.sort_by_cached_key(|(_, it)| cursor(it));
    Ok(all)
}

/// A watch's position in the list. It is not an index, so watches that start or stop between two
/// pages shift nothing.
fn cursor(it: &WatchState) -> String {
    format!("{:020}.{}", it.created_at.as_nanosecond(), it.watch.id)
}

pub fn to_json(project: &Project, subject: &Subject, watching: &WatchState) -> json::Watch {
    json::Watch::new(project.forge_name, project.name(subject), subject, watching)
}

pub async fn list(context: &Context, args: Args) -> Result<Exit> {
    let is_cursor = |text: &str| {
        text.split_once(".w_")
            .is_some_and(|(time, _)| time.len() == 20 && time.parse::<u64>().is_ok())
    };
    if args.cursor.as_deref().is_some_and(|text| !is_cursor(text)) {
        return Err(Fault::new(
            Code::InvalidInput,
            "that is no cursor",
            "give the `nextCursor` of an earlier page",
        ));
    }
    let project = Project::open(context, args.resource.as_slice(), None).await?;
    project.journal.sync().await?;
    let only = args.resource.as_ref().map(|_| project.pull_request("watch list")).transpose()?;
    let mut page = all(&project, only).await?;
    page.retain(|(_, it)| {
        args.to.as_ref().is_none_or(|to| it.watch.target.as_ref() == to.trim())
            && args
                .status
                .as_ref()
                .is_none_or(|status| status.eq_ignore_ascii_case(it.status.name()))
            && args.cursor.as_ref().is_none_or(|after| cursor(it) > *after)
    });
    let has_more = page.len() > args.limit.get().into();
    page.truncate(args.limit.get().into());
    let next = if has_more { page.last().map(|(_, it)| cursor(it)) } else { None };
    if context.output.json {
        let shown: Vec<_> =
            page.iter().map(|(subject, it)| to_json(&project, subject, it)).collect();
        context
            .output
            .document(&json!({ "watches": shown, "hasMore": has_more, "nextCursor": next }))?;
    } else {
        let more = next.map(|next| format!("For more, add --cursor {next}\n"));
        let none = page.is_empty().then(|| "There is no such watch.\n".to_owned());
        let lines = page.iter().map(|(subject, it)| inbox::watch(&project.name(subject), it));
        context.output.text(&lines.chain(more).chain(none).collect::<String>())?;
    }
    Ok(Exit::Done)
}
