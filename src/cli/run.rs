//! The command `run`.

use tokio::time::Instant;

use super::connect::Site;
use super::exit::Exit;
use super::place::Place;
use super::sweep::{self, Swept};
use super::{Context, args, ci, json, start};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{AgentName, Subject};
use crate::domain::record::Verb;
use crate::engine::{Outcome, Postponed, StopSignal};
use crate::policy::Overrides;
use crate::render::{self, Action};
use crate::rules::{Mode, command};

/// All that one run did.
#[derive(Default)]
struct Work {
    outcomes: Vec<Outcome>,
    /// What was done for the merge queue, and why not more.
    queue: Vec<Action>,
    queue_fault: Option<Fault>,
    swept: Swept,
}

pub async fn run(context: &Context, args: args::Run) -> Result<Exit> {
    let deadline = args.deadline.map(|time| Instant::now() + time);
    let place = Place::find(context, &args.targets).await?;
    if place.is_idle() && args.shard.is_none() {
        tracing::info!("this event is about no pull request");
        return report(context, &|_| String::new(), &Work::default(), args.dry_run);
    }
    let (site, stop) = (Site::at(context, place, deadline).await?, StopSignal::new(deadline));
    let work = work(context, &site, &args, &stop).await?;
    let exit = report(context, &|outcome| site.name(&outcome.subject), &work, args.dry_run)?;
    Ok(if stop.was_signalled() { exit.max(Exit::Failed) } else { exit })
}

/// Fails only if the one thing that was asked for could not be done at all.
async fn work(context: &Context, site: &Site, args: &args::Run, stop: &StopSignal) -> Result<Work> {
    let takes_implied = site.subjects.is_empty() && args.shard.is_none();
    let given = if takes_implied { &site.implied } else { &site.subjects };
    let given = &if args.fix {
        with_issues(context, site, given, &args.targets).await?
    } else {
        given.clone()
    };
    let for_queue = site.for_queue && args.shard.is_none();
    let is_sweep = given.is_empty() && !for_queue;
    let command = args.command.as_deref().map(|words| local_command(site, words, given.len()));
    let mode = if is_sweep { Mode::Sweep } else { Mode::Act };
    let asks = (args.fix && !takes_implied && site.forge.abilities().hosted)
        .then(|| Verb::Fix { findings: Vec::new() });
    let asks = asks.filter(|_| given.iter().any(|subject| matches!(subject, Subject::Issue(_))));
    let observer = site.observer(context, mode, command.transpose()?.or(asks))?;
    let mut observer = observer.with_overrides(overrides(args)).await?;
    let mut survey = match is_sweep {
        true => Some(stop.in_time("list the pull requests", observer.survey(args.shard)).await?),
        false => None,
    };
    // A gate that has not moved may be shut, and the exit code must say so.
    if let Some(survey) = survey.as_mut().filter(|_| context.global.check) {
        survey.subjects.append(&mut survey.unchanged);
    }
    let subjects = survey.as_ref().map_or(given, |survey| &survey.subjects);

    let mut work = Work::default();
    if args.dry_run {
        for subject in subjects {
            let rehearsed = stop.before(observer.rehearse(subject)).await;
            work.outcomes
                .push(rehearsed.unwrap_or_else(|| Outcome::left(subject, Postponed::Stopped)));
        }
    } else {
        let engine = start::engine(context, site, observer, stop)?;
        // The queue goes first: it needs no model, and merges wait for it.
        if for_queue || (is_sweep && args.shard.is_none_or(|shard| shard.index == 1)) {
            match stop.in_time("serve the merge queue", engine.serve_queue()).await {
                Ok(actions) => work.queue = actions,
                Err(fault) if for_queue => return Err(fault),
                Err(fault) => work.queue_fault = Some(fault),
            }
        }
        work.outcomes = engine.serve_all(subjects).await;
        observer = engine.observer;
    }
    match (survey, &work.outcomes[..]) {
        (Some(survey), outcomes) => {
            work.swept = sweep::finish(site, &observer, survey, outcomes, stop, args.dry_run).await;
        }
        (None, [Outcome { fault: Some(fault), seen: None, .. }]) => return Err(fault.clone()),
        (None, _) => {}
    }
    Ok(work)
}

fn overrides(args: &args::Run) -> Overrides {
    let agent = |name: &String| AgentName::new(name.trim());
    Overrides {
        fix: args.fix,
        implementer: args.implementer.as_ref().map(agent),
        reviewers: args.reviewers.iter().map(agent).collect(),
        max_rallies: args.max_rallies.map(Into::into),
        merge: args.merge,
    }
}

/// A number that is no pull request's is an issue's. GitLab numbers the two apart, and `#` tells.
async fn with_issues(
    context: &Context,
    site: &Site,
    given: &[Subject],
    typed: &[String],
) -> Result<Vec<Subject>> {
    let mut subjects = Vec::new();
    for subject in given {
        let Subject::Pull(number) = subject else {
            subjects.push(subject.clone());
            continue;
        };
        let is_marked = site.forge.abilities().sigil != '#'
            && typed.iter().any(|it| it.trim().ends_with(&format!("#{number}")));
        let is_issue = (is_marked
            || site.forge.pull(subject).await.is_err_and(|it| it.code == Code::NotFound))
            && site.forge.issue(*number).await?.is_some();
        subjects.push(if is_issue { Subject::Issue(*number) } else { subject.clone() });
    }
    site.resolved(context, &subjects).await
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
            "give review, retry, fix, \"waive F3 REASON\", \"override REASON\" or \"reset REASON\"",
        ),
        verb => Ok(verb),
    }
}

type Namer<'a> = &'a dyn Fn(&Outcome) -> String;

fn report(context: &Context, name: Namer<'_>, work: &Work, dry_run: bool) -> Result<Exit> {
    let (output, outcomes) = (&context.output, &work.outcomes);
    let beside: Vec<&Fault> = work.queue_fault.iter().chain(&work.swept.fault).collect();
    for fault in outcomes.iter().filter_map(|it| it.fault.as_ref()).chain(beside.iter().copied()) {
        output.error(fault);
    }
    if output.json {
        let results: Vec<_> =
            outcomes.iter().map(|it| json::RunResult::new(name(it), it)).collect();
        let queue: Vec<_> = work.queue.iter().map(json::Done::from).collect();
        output.document(&serde_json::json!({
            "v": json::VERSION, "results": results, "queue": queue,
            "suppressed": work.swept.suppressed(), "archived": work.swept.archived,
        }))?;
    } else {
        print(context, name, work, dry_run)?;
    }
    let exits = outcomes.iter().map(|outcome| Exit::of(outcome, context.global.check, !dry_run));
    let exits = exits.chain(beside.iter().map(|_| Exit::Failed));
    Ok(exits.fold(ci::step::report(context, outcomes, name, &work.queue), Exit::max))
}

fn print(context: &Context, name: Namer<'_>, work: &Work, dry_run: bool) -> Result<()> {
    const IDLE: &str = "Nothing is owed.\n";
    let output = &context.output;
    let (reached, waiting): (Vec<_>, Vec<_>) =
        work.outcomes.iter().partition(|it| it.seen.is_some() || it.fault.is_some());
    for (at, outcome) in reached.iter().enumerate() {
        output.text(if at > 0 { "\n" } else { "" })?;
        output.outcome(&name(outcome), outcome)?;
        if dry_run {
            let lines: String =
                outcome.actions.iter().map(|action| format!("would {}\n", action.text)).collect();
            output.text(&format!("\n{}", if lines.is_empty() { IDLE } else { &lines }))?;
            let estimate = outcome.estimate.and_then(render::cost::estimate);
            output.text(&estimate.map(|line| format!("{line}\n")).unwrap_or_default())?;
        }
    }
    if !waiting.is_empty() {
        let names = render::list(waiting.iter().map(|outcome| name(outcome)));
        output.text(&format!("Left for the next run: {names}.\n"))?;
    }
    output.text(&work.swept.text(dry_run))?;
    output.text(if work.outcomes.is_empty() && work.queue.is_empty() { IDLE } else { "" })
}
