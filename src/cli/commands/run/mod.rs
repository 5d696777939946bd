//! The command `run`.

mod report;
mod sweep;

use std::time::Duration;

use tokio::time::Instant;

use self::report::{RunReport, report};
use crate::cli::commands::engine;
use crate::cli::context::Context;
use crate::cli::locate::{Project, Selection};
use crate::cli::output::Exit;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{AgentName, Subject};
use crate::domain::record::Verb;
use crate::engine::{Outcome, Postponed, StopSignal};
use crate::policy::{self, Overrides};
use crate::rules::input::{Mode, command};
use crate::rules::plan::Shard;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Pull requests or branches [default: the CI event's or the current branch, else all that are open]
    #[arg(value_name = "TARGET")]
    pub targets: Vec<String>,
    /// Say what would be done; write nothing and call no model
    #[arg(long)]
    pub dry_run: bool,
    /// Sweep only the I-th of N shares of the open pull requests
    #[arg(long, value_name = "I/N", value_parser = parse_shard, conflicts_with = "targets")]
    pub shard: Option<Shard>,
    /// Stop cleanly after this long, such as 50m
    #[arg(long, value_name = "TIME", value_parser = policy::duration)]
    pub deadline: Option<Duration>,
    /// On the local forge, which has no comments: a /rally command, such as "waive F3 REASON"
    #[arg(long, value_name = "WORDS")]
    pub command: Option<String>,
    /// Have the implementer fix the open findings; for an issue, open a pull request that implements it
    #[arg(long)]
    pub fix: bool,
    /// The agent that fixes, instead of the policy's
    #[arg(long, value_name = "AGENT")]
    pub implementer: Option<String>,
    /// Agents that review too, as bonus seats
    #[arg(long = "reviewer", value_name = "AGENT", num_args = 1.., value_delimiter = ',')]
    pub reviewers: Vec<String>,
    /// The most fixes since a person last pushed or asked
    #[arg(long, value_name = "N")]
    pub max_rallies: Option<std::num::NonZeroU32>,
    /// Merge once the gate is APPROVED and the other checks are green
    #[arg(long)]
    pub merge: bool,
}

fn parse_shard(text: &str) -> Result<Shard, String> {
    let parsed = text.split_once('/').and_then(|(index, count)| {
        Some(Shard { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? })
    });
    parsed
        .filter(|shard| (1..=shard.count.get()).contains(&shard.index))
        .ok_or_else(|| "write it as 2/4, counting from 1".into())
}

pub async fn run(context: &Context, args: Args) -> Result<Exit> {
    let deadline = args.deadline.map(|time| Instant::now() + time);
    let selection = Selection::find(context, &args.targets).await?;
    if selection.is_idle() && args.shard.is_none() {
        tracing::info!("this event is about no pull request");
        return report(context, &|_| String::new(), &RunReport::default(), args.dry_run);
    }
    let (project, stop) =
        (Project::connect(context, selection, deadline).await?, StopSignal::new(deadline));
    let work = execute(context, &project, &args, &stop).await?;
    let exit = report(context, &|outcome| project.name(&outcome.subject), &work, args.dry_run)?;
    Ok(if stop.was_signalled() { exit.max(Exit::Failed) } else { exit })
}

/// Does the work. Fails only if nothing of what was asked could be done; other faults are in the
/// report.
async fn execute(
    context: &Context,
    project: &Project,
    args: &Args,
    stop: &StopSignal,
) -> Result<RunReport> {
    let takes_implied = project.subjects.is_empty() && args.shard.is_none();
    let given = if takes_implied { &project.implied } else { &project.subjects };
    let given = &if args.fix {
        with_issues(context, project, given, &args.targets).await?
    } else {
        given.clone()
    };
    let for_queue = project.for_queue && args.shard.is_none();
    let is_sweep = given.is_empty() && !for_queue;
    let command = args.command.as_deref().map(|words| local_command(project, words, given.len()));
    let mode = if is_sweep { Mode::Sweep } else { Mode::Act };
    let names_issue = given.iter().any(|subject| matches!(subject, Subject::Issue(_)));
    let fixes_issue = args.fix && names_issue && !takes_implied && project.forge.abilities().hosted;
    let fix_command = fixes_issue.then(|| Verb::Fix { findings: Vec::new() });
    let observer = project.observer(context, mode, command.transpose()?.or(fix_command))?;
    let mut observer = observer.with_overrides(overrides(args)).await?;
    let mut survey = if is_sweep {
        Some(stop.in_time("list the pull requests", observer.survey(args.shard)).await?)
    } else {
        None
    };
    // With --check no pull request is skipped: an unchanged gate may be closed, and the exit code
    // must say so.
    if context.global.check
        && let Some(survey) = &mut survey
    {
        survey.subjects.append(&mut survey.unchanged);
    }
    let subjects = survey.as_ref().map_or(given, |survey| &survey.subjects);

    let mut work = RunReport::default();
    if args.dry_run {
        for subject in subjects {
            let rehearsed = stop.before(observer.dry_run(subject)).await;
            work.outcomes
                .push(rehearsed.unwrap_or_else(|| Outcome::postponed(subject, Postponed::Stopped)));
        }
    } else {
        let engine = engine::with_signals(context, project, observer, stop)?;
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
            work.swept =
                sweep::finish(project, &observer, survey, outcomes, stop, args.dry_run).await;
        }
        (None, [Outcome { fault: Some(fault), report: None, .. }]) => return Err(fault.clone()),
        (None, _) => {}
    }
    Ok(work)
}

fn overrides(args: &Args) -> Overrides {
    let agent = |name: &String| AgentName::new(name.trim());
    Overrides {
        fix: args.fix,
        implementer: args.implementer.as_ref().map(agent),
        reviewers: args.reviewers.iter().map(agent).collect(),
        max_rallies: args.max_rallies.map(Into::into),
        merge: args.merge,
    }
}

/// Reads each number that is no pull request as an issue. GitLab numbers the two separately, so
/// there `#12` always means the issue.
async fn with_issues(
    context: &Context,
    project: &Project,
    given: &[Subject],
    typed: &[String],
) -> Result<Vec<Subject>> {
    let mut subjects = Vec::new();
    for subject in given {
        let Subject::Pull(number) = subject else {
            subjects.push(subject.clone());
            continue;
        };
        let is_marked = project.forge.abilities().sigil != '#'
            && typed.iter().any(|it| it.trim().ends_with(&format!("#{number}")));
        let is_issue = (is_marked
            || project.forge.pull(subject).await.is_err_and(|it| it.code == Code::NotFound))
            && project.forge.issue(*number).await?.is_some();
        subjects.push(if is_issue { Subject::Issue(*number) } else { subject.clone() });
    }
    project.resolved(context, &subjects).await
}

fn local_command(project: &Project, words: &str, targets: usize) -> Result<Verb> {
    let refuse = |message, hint| Err(Fault::new(Code::InvalidInput, message, hint));
    match command::verb(words.trim().trim_start_matches("/rally")) {
        _ if project.forge.abilities().hosted => refuse(
            "--command is for the local forge",
            "post it as a comment that starts with /rally",
        ),
        _ if targets != 1 => refuse("--command needs exactly one branch", "name the branch"),
        Verb::Help | Verb::Ask { .. } | Verb::Unknown { .. } => refuse(
            "--command names no command",
            "give review, retry, fix, \"waive F3 REASON\", \"override REASON\" or \"reset REASON\"",
        ),
        verb => Ok(verb),
    }
}
