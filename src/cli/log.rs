//! The command `log`.

use super::connect::Site;
use super::exit::Exit;
use super::{Context, args, json};
use crate::domain::fault::Result;
use crate::journal::{self, JournalReader as _};
use crate::render::records;
use crate::rules::Mode;

pub async fn log(context: &Context, args: args::Log) -> Result<Exit> {
    let site = Site::open(context, args.target.as_slice(), None).await?;
    site.journal.sync().await?;
    let subjects = if site.subjects.is_empty() {
        site.journal.all_subjects().await?
    } else {
        site.subjects.clone()
    };
    let needle = args.grep.unwrap_or_default().to_lowercase();
    let (mut rows, mut text, mut exit) = (Vec::new(), String::new(), Exit::Done);
    for subject in &subjects {
        let (name, file) = (site.name(subject), site.journal.load(subject).await?);
        if file.is_none() {
            // Tells a target that does not exist from one that has not been reviewed.
            site.observer(context, Mode::Look, None)?.snapshot(subject).await?;
        }
        let page = journal::decode(file.as_ref());
        for record in &page.records {
            let (kind, mut row) = (record.entry.kind(), journal::to_json(record));
            let line = records::describe(&record.entry).replace('\n', " ");
            let has_needle = || format!("{row} {line}").to_lowercase().contains(&needle);
            if args.kind.as_ref().is_none_or(|wanted| wanted == kind) && has_needle() {
                text += &format!(
                    "{} {name} {kind:<9} {line}\n",
                    record.at.strftime("%Y-%m-%dT%H:%M:%SZ")
                );
                row["subject"] = name.clone().into();
                rows.push(row);
            }
        }
        if let Some(damage) = &page.damage {
            context.output.error(&records::cut_short(&name, damage));
            exit = Exit::Failed;
        }
    }
    if context.output.json {
        context.output.document(&serde_json::json!({ "v": json::VERSION, "records": rows }))?;
    } else if rows.is_empty() {
        tracing::info!("no record in `{}` matches", journal::BRANCH);
    } else {
        context.output.text(&text)?;
    }
    Ok(exit)
}
