//! The command `watch`.

mod list;

use crate::cli::commands::engine;
use crate::cli::context::Context;
use crate::cli::locate::Project;
use crate::cli::output::Exit;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Login, Subject, TargetName, WatchId};
use crate::domain::text;
use crate::domain::watch::EventKind;
use crate::journal::JournalReader as _;
use crate::render::inbox;
use crate::rules::input::{Mode, WatchState};
use crate::rules::work::watch::{NewWatch, Selector, WatchOrder, orders};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Start a watch, or show the live one for that target
    Start(StartArgs),
    /// List watches, the oldest first
    List(list::Args),
    /// Stop recording, sending and triaging until it is resumed; the gate stays as it is
    Pause(Select),
    /// Go on, with all that happened meanwhile
    Resume(Select),
    /// Stop for good; pending events stay
    Stop(Select),
}

#[derive(Debug, clap::Args)]
pub struct StartArgs {
    /// The pull request
    target: String,
    /// A target of the policy
    #[arg(long, value_name = "NAME", default_value = TargetName::INBOX)]
    to: String,
    /// Of issue_comment, pr_review, pr_review_comment, check_run, status, merge and close [default: all]
    #[arg(long, value_name = "A,B")]
    events: Option<String>,
    /// Sent along with each event
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    /// Sent along with each event; may be given again
    #[arg(long = "label", value_name = "L", value_delimiter = ',')]
    labels: Vec<String>,
    /// Mentioned in each delivery; may be given again
    #[arg(long, value_name = "USER", value_delimiter = ',')]
    notify: Vec<String>,
}

#[derive(Debug, clap::Args)]
pub struct Select {
    /// A watch's id, or its pull request
    #[arg(value_name = "ID|TARGET")]
    which: String,
    /// The watch's target, if the pull request has more than one
    #[arg(long, value_name = "NAME")]
    to: Option<String>,
}

pub async fn watch(context: &Context, command: Command) -> Result<Exit> {
    match command {
        Command::Start(args) => start(context, args).await,
        Command::List(args) => list::list(context, args).await,
        Command::Pause(select) => switch(context, select, WatchOrder::Pause).await,
        Command::Resume(select) => switch(context, select, WatchOrder::Resume).await,
        Command::Stop(select) => switch(context, select, WatchOrder::Stop).await,
    }
}

fn event_kinds(typed: Option<&str>) -> Result<Vec<EventKind>> {
    let Some(typed) = typed else { return Ok(EventKind::OF_FORGE.into()) };
    let invalid = |message: String| {
        Fault::new(
            Code::InvalidInput,
            message,
            format!(
                "choose among {}",
                Vec::from_iter(EventKind::all().map(EventKind::name)).join(", ")
            ),
        )
    };
    let kind = |word: &str| {
        EventKind::named(word)
            .ok_or_else(|| invalid(format!("`{}` is no event", text::clip(word, 60))))
    };
    let words = typed.split([',', ' ']).filter(|word| !word.is_empty());
    let mut event_kinds = words.map(kind).collect::<Result<Vec<_>>>()?;
    event_kinds.sort();
    event_kinds.dedup();
    if event_kinds.is_empty() {
        Err(invalid("the list of events is empty".into()))
    } else {
        Ok(event_kinds)
    }
}

async fn start(context: &Context, args: StartArgs) -> Result<Exit> {
    let notify: Vec<Login> =
        args.notify.iter().map(|user| Login::new(user.trim().trim_start_matches('@'))).collect();
    if let Some(invalid) = notify.iter().find(|user| !user.is_plain()) {
        return Err(Fault::new(
            Code::InvalidInput,
            format!("`{invalid}` is not a user's name"),
            "give a login, or a Slack member id",
        ));
    }
    let asked = NewWatch {
        target: TargetName::new(args.to.trim()),
        events: event_kinds(args.events.as_deref())?,
        note: args
            .note
            .map(|note| text::clip(note.trim(), 500).into_owned())
            .filter(|note| !note.is_empty()),
        labels: args
            .labels
            .iter()
            .map(|label| text::gist(label))
            .filter(|label| !label.is_empty())
            .collect(),
        notify,
    };
    let project = Project::open(context, &[args.target], None).await?;
    let (subject, engine) = (
        project.pull_request("watch start")?,
        engine::without_signals(context, &project, Mode::Act, None)?,
    );
    let snapshot =
        engine.append_records(subject, |snapshot| orders::start(snapshot, &asked)).await?;
    let it = Selector::Target(Some(asked.target)).pick(&snapshot.journal)?;
    let live = &it.watch;
    if (args.events.is_some() && asked.events != live.events)
        || (asked.note.is_some() && asked.note != live.note)
        || !(asked.labels.is_empty() || asked.labels == live.labels)
        || !(asked.notify.is_empty() || asked.notify == live.notify)
    {
        tracing::warn!("the live watch keeps its own options; stop it to start one with others");
    }
    show(context, &project, subject, &it)
}

async fn switch(context: &Context, select: Select, order: WatchOrder) -> Result<Exit> {
    let id = Some(select.which.trim()).filter(|it| it.starts_with("w_")).map(WatchId::new);
    let targets = if id.is_some() { Vec::new() } else { vec![select.which.clone()] };
    let project = Project::open(context, &targets, None).await?;
    let engine = engine::without_signals(context, &project, Mode::Act, None)?;
    project.journal.sync().await?;
    let to = select.to.map(|to| TargetName::new(to.trim()));
    let (subject, it) = match id {
        Some(id) => {
            let found = list::all(&project, None).await?.into_iter().find(|(_, it)| {
                it.watch.id == id && to.as_ref().is_none_or(|to| it.watch.target == *to)
            });
            let with = to.map(|to| format!(" with the target `{to}`")).unwrap_or_default();
            found.ok_or_else(|| {
                Fault::new(
                    Code::NotFound,
                    format!("there is no watch {id}{with} in this repository"),
                    "`rallygate watch list` shows those that exist",
                )
            })?
        }
        None => {
            let subject = project.pull_request("watch")?;
            (subject.clone(), Selector::Target(to).pick(&engine.observer.journal(subject).await?)?)
        }
    };
    let snapshot = engine
        .append_records(&subject, |snapshot| orders::switch(snapshot, &it.watch.id, order))
        .await?;
    show(context, &project, &subject, &Selector::Id(it.watch.id).pick(&snapshot.journal)?)
}

fn show(context: &Context, project: &Project, subject: &Subject, it: &WatchState) -> Result<Exit> {
    if context.output.json {
        context.output.document(&list::to_json(project, subject, it))
    } else {
        context.output.text(&inbox::watch(&project.name(subject), it))
    }?;
    Ok(Exit::Done)
}
