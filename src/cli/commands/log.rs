//! The command `log`.

use crate::cli::context::Context;
use crate::cli::locate::Project;
use crate::cli::output::{Exit, json};
use crate::domain::fault::Result;
use crate::domain::record::Entry;
use crate::journal::{self, JournalReader as _};
use crate::render::records;
use crate::rules::input::Mode;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A pull request or a branch [default: all]
    pub target: Option<String>,
    /// Only records of this kind
    #[arg(long, value_parser = clap::builder::PossibleValuesParser::new(Entry::KINDS))]
    pub kind: Option<String>,
    /// Only records that hold this text, in any letter case
    #[arg(long, value_name = "TEXT")]
    pub grep: Option<String>,
}

pub async fn log(context: &Context, args: Args) -> Result<Exit> {
    let project = Project::open(context, args.target.as_slice(), None).await?;
    project.journal.sync().await?;
    let subjects = if project.subjects.is_empty() {
        project.journal.all_subjects().await?
    } else {
        project.subjects.clone()
    };
    let needle = args.grep.unwrap_or_default().to_lowercase();
    let (mut rows, mut text, mut exit) = (Vec::new(), String::new(), Exit::Done);
    for subject in &subjects {
        let (name, file) = (project.name(subject), project.journal.load(subject).await?);
        if file.is_none() {
            // Fails if the target does not exist, as opposed to having no journal yet.
            project.observer(context, Mode::Look, None)?.snapshot(subject).await?;
        }
        let journal = journal::decode(file.as_ref());
        for record in &journal.records {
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
        if let Some(damage) = &journal.damage {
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
