//! The commands `run` and `status`.

use std::sync::Arc;

use tokio::signal::unix::{SignalKind, signal};
use tokio::time::Instant;

use super::connect::Site;
use super::exit::Exit;
use super::place::Place;
use super::sweep::{self, Swept};
use super::{Context, args, ci, json};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::record::Verb;
use crate::engine::{Engine, Left, Outcome, Stop, Workers};
use crate::render::{self, Action};
use crate::rules::{Mode, command};

pub async fn status(context: &Context, args: args::Status) -> Result<Exit> {
    let site = Site::open(context, args.target.as_slice(), None).await?;
    let subject = site.subjects.first().or(site.implied.first()).ok_or_else(|| {
        Fault::new(
            Code::InvalidInput,
            "`status` needs a target",
            "name a pull request, as in `rallygate status 12`",
        )
    })?;
    let outcome = site.observer(context, Mode::Look, None)?.look(subject).await;
    if let Some(fault) = outcome.fault {
        return Err(fault);
    }
    if context.output.json {
        context.output.document(&json::Status::new(site.name(subject), &outcome))?;
    } else {
        context.output.outcome(&site.name(subject), &outcome)?;
    }
    let step =
        ci::step::report(context, std::slice::from_ref(&outcome), |_| site.name(subject), &[]);
    Ok(Exit::of(&outcome, context.global.check, false).max(step))
}

pub async fn run(context: &Context, args: args::Run) -> Result<Exit> {
    let stop = Stop::new(args.deadline.map(|time| Instant::now() + time));
    let place = Place::find(context, &args.targets).await?;
    if place.is_idle() && args.shard.is_none() {
        tracing::info!("this event is about no pull request");
        return report(context, &|_| String::new(), &[], &[], &Swept::default(), args.dry_run);
    }
    let site = Site::at(context, place, args.deadline.map(|time| Instant::now() + time)).await?;
    let given = if site.subjects.is_empty() && args.shard.is_none() {
        &site.implied
    } else {
        &site.subjects
    };
    let for_queue = site.for_queue && args.shard.is_none();
    let is_sweep = given.is_empty() && !for_queue;
    let command = args
        .command
        .as_deref()
        .map(|words| local_command(&site, words, given.len()))
        .transpose()?;
    let observer =
        site.observer(context, if is_sweep { Mode::Sweep } else { Mode::Act }, command)?;
    let survey = if is_sweep {
        Some(stop.in_time("list the pull requests", observer.survey(args.shard)).await?)
    } else {
        None
    };
    let subjects = survey.as_ref().map_or(given, |survey| &survey.subjects);

    let (mut outcomes, mut queue) = (Vec::new(), Ok(Vec::new()));
    let observer = if args.dry_run {
        for subject in subjects {
            let rehearsed = stop.before(observer.rehearse(subject)).await;
            outcomes.push(rehearsed.unwrap_or_else(|| Outcome::left(subject, Left::Stopped)));
        }
        observer
    } else {
        stop_on_signals(&stop)?;
        let workers =
            Arc::new(Workers::new(&observer, context.progress.clone(), context.env.secrets()));
        let (store, writer) = (Arc::new(site.journal.clone()), site.writer.clone());
        let engine = Engine { observer, store, writer, workers, stop: stop.clone() };
        // The queue goes first: it needs no model, and merges wait for it.
        if for_queue || (is_sweep && args.shard.is_none_or(|shard| shard.index == 1)) {
            queue = stop.in_time("serve the merge queue", engine.serve_queue()).await;
        }
        outcomes = engine.serve_all(subjects).await;
        engine.observer
    };
    let swept = match survey {
        Some(survey) => {
            sweep::finish(&site, &observer, survey, &outcomes, &stop, args.dry_run).await
        }
        None => Swept::default(),
    };

    if let [Outcome { fault: Some(fault), seen: None, .. }] = &outcomes[..]
        && !is_sweep
    {
        return Err(fault.clone());
    }
    if for_queue {
        queue.as_ref().map_err(Fault::clone)?;
    }
    let name = |outcome: &Outcome| site.name(&outcome.subject);
    let reported = report(
        context,
        &name,
        &outcomes,
        queue.as_deref().unwrap_or_default(),
        &swept,
        args.dry_run,
    )?;
    let exits =
        outcomes.iter().map(|outcome| Exit::of(outcome, context.global.check, !args.dry_run));
    let faults = queue.err().into_iter().chain(swept.fault);
    Ok(exits
        .chain(faults.inspect(|fault| context.output.error(fault)).map(|_| Exit::Failed))
        .chain(stop.was_signalled().then_some(Exit::Failed))
        .fold(reported, Exit::max))
}

fn local_command(site: &Site, words: &str, targets: usize) -> Result<Verb> {
    let refuse = |message, hint| Err(Fault::new(Code::InvalidInput, message, hint));
    match command::verb(words.trim().trim_start_matches("/rally")) {
        _ if site.forge.abilities().hosted => refuse(
            "--command is for the local forge",
            "post it as a comment that starts with /rally",
        ),
        _ if targets != 1 => refuse("--command needs exactly one branch", "name the branch"),
        Verb::Help | Verb::Unknown { .. } => refuse(
            "--command names no command",
            "give review, retry, \"waive F3 REASON\", \"override REASON\" or \"reset REASON\"",
        ),
        verb => Ok(verb),
    }
}

/// The first signal stops the run cleanly, so that its answers are stored and its leases released.
pub fn stop_on_signals(stop: &Stop) -> Result<()> {
    let listen = |kind| {
        signal(kind).map_err(|error| {
            Fault::new(
                Code::Unavailable,
                format!("cannot listen for signals: {error}"),
                "run again",
            )
        })
    };
    let (mut terminate, mut interrupt, stop) =
        (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?, stop.clone());
    tokio::spawn(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::warn!("stopping; interrupt again to quit at once");
        stop.signal();
        interrupt.recv().await;
        std::process::exit(1);
    });
    Ok(())
}

fn report(
    context: &Context,
    name: &dyn Fn(&Outcome) -> String,
    outcomes: &[Outcome],
    queue: &[Action],
    swept: &Swept,
    dry_run: bool,
) -> Result<Exit> {
    print(context, name, outcomes, queue, swept, dry_run)?;
    Ok(ci::step::report(context, outcomes, name, queue))
}

fn print(
    context: &Context,
    name: &dyn Fn(&Outcome) -> String,
    outcomes: &[Outcome],
    queue: &[Action],
    swept: &Swept,
    dry_run: bool,
) -> Result<()> {
    let output = &context.output;
    for fault in outcomes.iter().filter_map(|outcome| outcome.fault.as_ref()) {
        output.error(fault);
    }
    if output.json {
        let results = outcomes.iter().map(|outcome| json::RunResult::new(name(outcome), outcome));
        let (results, queue): (Vec<_>, Vec<_>) =
            (results.collect(), queue.iter().map(json::Done::from).collect());
        return output.document(&serde_json::json!({
            "v": json::VERSION, "results": results, "queue": queue,
            "suppressed": swept.suppressed(), "archived": swept.archived,
        }));
    }
    let (reached, waiting): (Vec<_>, Vec<_>) =
        outcomes.iter().partition(|it| it.seen.is_some() || it.fault.is_some());
    for (at, outcome) in reached.iter().enumerate() {
        output.text(if at > 0 { "\n" } else { "" })?;
        output.outcome(&name(outcome), outcome)?;
        if dry_run {
            let lines: String =
                outcome.actions.iter().map(|action| format!("would {}\n", action.text)).collect();
            output.text(&format!(
                "\n{}",
                if lines.is_empty() { "Nothing is owed.\n" } else { &lines }
            ))?;
        }
    }
    if !waiting.is_empty() {
        let names = render::list(waiting.iter().map(|outcome| name(outcome)));
        output.text(&format!("Left for the next run: {names}.\n"))?;
    }
    output.text(&swept.text(dry_run))?;
    output.text(if outcomes.is_empty() && queue.is_empty() { "Nothing is owed.\n" } else { "" })
}
