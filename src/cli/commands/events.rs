//! The command `events`.

use std::cell::RefCell;

use serde_json::{Value, json};

use super::engine;
use crate::cli::context::Context;
use crate::cli::locate::Project;
use crate::cli::output::{Exit, json};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{EventKey, Subject};
use crate::domain::record::{Entry, Journal};
use crate::domain::triage::Resolution;
use crate::engine::Engine;
use crate::journal::JournalReader as _;
use crate::render::{inbox, records};
use crate::rules::input::{Input, JournalView, Mode};
use crate::rules::work::watch::{InboxEntry, events, orders};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Record what has happened since the last run, and list that
    Pull { target: String },
    /// List the recorded events, each with its decision
    List { target: String },
    /// Ask the triage agent what it makes of events; posts and records nothing
    Validate {
        target: String,
        /// An event's key, its number in the list, or all that are pending
        #[arg(value_name = "KEY|INDEX|all")]
        event: String,
    },
    /// Close an event
    Resolve {
        target: String,
        /// An event's key, or its number in the list
        key: String,
        #[arg(ignore_case = true)]
        decision: Decision,
        /// Why, in one line
        #[arg(long, value_name = "TEXT")]
        reason: String,
        /// Also post this, in the note's thread if it has one
        #[arg(long, value_name = "TEXT")]
        reply: Option<String>,
    },
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Decision {
    Accepted,
    Rejected,
    Deferred,
}

pub async fn events(context: &Context, command: Command) -> Result<Exit> {
    let (Command::Pull { target }
    | Command::List { target }
    | Command::Validate { target, .. }
    | Command::Resolve { target, .. }) = &command;
    let project = Project::open(context, std::slice::from_ref(target), None).await?;
    let (subject, engine) = (
        project.pull_request("events list")?,
        engine::without_signals(context, &project, Mode::Act, None)?,
    );
    match command {
        Command::Pull { .. } => {
            let new = RefCell::new(Vec::new());
            let pull = |input: &Input<'_>| {
                orders::pull(input).inspect(|records| new.borrow_mut().clone_from(records))
            };
            let snapshot = engine.append_records(subject, pull).await?;
            let is_new = |key: &EventKey| {
                new.borrow()
                    .iter()
                    .any(|it| matches!(&it.entry, Entry::Event(event) if event.key == *key))
            };
            list(context, &snapshot.journal, is_new, "Nothing new has happened.")
        }
        Command::List { .. } => {
            project.journal.sync().await?;
            let journal = engine.observer.journal(subject).await?;
            if let Some(damage) = &journal.damage {
                return Err(records::cut_short(&project.name(subject), damage));
            }
            if journal.records.is_empty() {
                // Fails if the target does not exist, as opposed to having no events.
                project.forge.pull(subject).await?;
            }
            list(context, &journal, |_| true, "No event is recorded.")
        }
        Command::Validate { event, .. } => validate(context, &engine, subject, &event).await,
        Command::Resolve { key, decision, reason, reply, .. } => {
            let decision = match decision {
                Decision::Accepted => Resolution::Accepted,
                Decision::Rejected => Resolution::Rejected,
                Decision::Deferred => Resolution::Deferred,
            };
            if reason.trim().is_empty() {
                return Err(Fault::new(
                    Code::InvalidInput,
                    "--reason is empty",
                    "say why in one line",
                ));
            }
            let snapshot = engine.observer.snapshot(subject).await?;
            let key =
                orders::event(&JournalView::of(&snapshot.journal), key.trim())?.event.key.clone();
            let reply = match reply.filter(|text| !text.trim().is_empty()) {
                Some(_) if !snapshot.abilities.hosted => {
                    let message = "the local forge has no comments to reply to";
                    return Err(Fault::new(Code::InvalidInput, message, "leave out --reply"));
                }
                Some(text) => engine.reply(&snapshot, &key, &text).await?,
                None => None,
            };
            let resolve = |input: &Input<'_>| {
                orders::event(&input.journal, key.as_ref())?;
                Ok(vec![orders::resolution(input, &key, decision, &reason, reply)])
            };
            list(
                context,
                &engine.append_records(subject, resolve).await?.journal,
                |it| *it == key,
                "",
            )
        }
    }
}

fn list(
    context: &Context,
    journal: &Journal,
    is_shown: impl Fn(&EventKey) -> bool,
    if_empty: &str,
) -> Result<Exit> {
    let events = events::inbox(&JournalView::of(journal));
    let shown: Vec<(usize, &InboxEntry<'_>)> =
        (1..).zip(&events).filter(|(_, it)| is_shown(&it.event.key)).collect();
    let row = |(index, InboxEntry { event, resolved }): &(usize, &InboxEntry<'_>)| {
        json!({
            "key": event.key, "type": event.kind.name(), "summary": event.summary,
            "decision": resolved.map(|it| it.decision.name()), "reason": resolved.map(|it| &it.reason),
            "replyId": resolved.and_then(|it| it.reply), "index": index, "revision": event.revision,
            "author": event.author,
        })
    };
    let line = |(index, it): &(usize, &InboxEntry<'_>)| inbox::event(*index, it);
    match (context.output.json, shown.is_empty()) {
        (true, _) => {
            context.output.document(&json!({ "events": shown.iter().map(row).collect::<Vec<_>>() }))
        }
        (false, true) => context.output.text(&format!("{if_empty}\n")),
        (false, false) => context.output.text(&shown.iter().map(line).collect::<String>()),
    }?;
    Ok(Exit::Done)
}

async fn validate(
    context: &Context,
    engine: &Engine,
    subject: &Subject,
    which: &str,
) -> Result<Exit> {
    let snapshot = engine.observer.snapshot(subject).await?;
    let journal = JournalView::of(&snapshot.journal);
    let is_all = which.eq_ignore_ascii_case("all");
    let chosen = if is_all {
        events::inbox(&journal).into_iter().filter(|it| it.resolved.is_none()).collect()
    } else {
        vec![orders::event(&journal, which.trim())?]
    };
    let (mut rows, mut text, mut exit): (Vec<Value>, _, _) =
        (Vec::new(), String::new(), Exit::Done);
    for InboxEntry { event, .. } in chosen {
        match engine.validate(&snapshot, event).await {
            Ok(advice) => {
                let (outcome, decision) = (advice.outcome.name(), advice.decision.name());
                text += &inbox::advice(&event.key, &advice);
                rows.push(json!({ "key": event.key, "outcome": outcome, "decision": decision, "reply": advice.reply, "options": advice.options }));
            }
            Err(fault) if is_all => {
                context.output.error(&fault);
                rows.push(json!({ "key": event.key, "error": json::Error::from(&fault) }));
                exit = exit.max(Exit::of_fault(&fault));
            }
            Err(fault) => return Err(fault),
        }
    }
    if context.output.json {
        context.output.document(&json!({ "validations": rows }))?;
    } else {
        context.output.text(if rows.is_empty() { "No event is pending.\n" } else { &text })?;
    }
    Ok(exit)
}
