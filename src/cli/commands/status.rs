//! The command `status`.

use std::time::Duration;

use tokio::time::Instant;

use super::audit;
use crate::cli::context::Context;
use crate::cli::locate::Project;
use crate::cli::output::{Exit, ci_step, json};
use crate::domain::facts::{PullState, State};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Subject;
use crate::engine::{Observer, Outcome};
use crate::policy;
use crate::rules::input::Mode;
use crate::rules::input::command;

/// The pause between two reads grows from the first of these to the second.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How many reads in a row may find the forge unavailable before a wait ends.
const MAX_OUTAGES: u32 = 3;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A pull request, a branch, a slug or a commit [default: the CI event's or the current branch]
    pub target: Option<String>,
    /// Wait while it is PENDING, or a review is under way; --wait=10m gives up after that long
    #[arg(long, value_name = "TIME", num_args = 0..=1, require_equals = true, value_parser = policy::duration)]
    pub wait: Option<Option<Duration>>,
}

pub async fn status(context: &Context, args: Args) -> Result<Exit> {
    let commit = args.target.as_deref().map(str::trim).filter(|it| command::is_commit(it));
    let mut project = Project::open(context, args.target.as_slice(), None).await?;
    project.imply_current_branch().await?;
    let (subject, observer) =
        (project.subject("status")?, project.observer(context, Mode::Look, None)?);
    let outcome = match args.wait {
        Some(limit) => wait(&observer, subject, limit.map(|limit| Instant::now() + limit)).await,
        None => observer.report(subject).await,
    };
    // A commit's id may also be a number, a slug or a branch, and those come first.
    match (commit, &outcome.fault) {
        (Some(commit), Some(fault)) if fault.code == Code::NotFound => {
            match audit::commit(context, commit).await {
                Err(other) if other.code == Code::InvalidInput => {
                    let hint =
                        format!("{}; it names no commit of a gated branch either", fault.hint);
                    let fault = Some(Fault { hint, ..fault.clone() });
                    report(context, &project, &Outcome { fault, ..outcome })
                }
                audited => audited,
            }
        }
        _ => report(context, &project, &outcome),
    }
}

pub fn report(context: &Context, project: &Project, outcome: &Outcome) -> Result<Exit> {
    let name = project.name(&outcome.subject);
    outcome.fault.iter().for_each(|fault| context.output.error(fault));
    if context.output.json {
        context.output.document(&json::Status::new(name.clone(), outcome))?;
    } else {
        context.output.outcome(&name, outcome)?;
    }
    let step = ci_step::report(
        &context.env,
        &context.output,
        std::slice::from_ref(outcome),
        |_| name.clone(),
        &[],
    );
    Ok(Exit::of(outcome, context.global.check, false).max(step))
}

async fn wait(observer: &Observer, subject: &Subject, until: Option<Instant>) -> Outcome {
    let (mut pause, mut outages) = (SHORTEST_PAUSE, 0);
    loop {
        let outcome = observer.report(subject).await;
        let is_outage = outcome.fault.as_ref().is_some_and(|fault| fault.code == Code::Unavailable);
        outages = if is_outage { outages + 1 } else { 0 };
        let is_pending = outcome.report.as_ref().is_some_and(|it| {
            (it.gate.state == State::Pending || it.gate.busy) && it.pull.state == PullState::Open
        });
        if !(is_pending || (1..=MAX_OUTAGES).contains(&outages))
            || until.is_some_and(|until| until <= Instant::now())
        {
            return outcome;
        }
        if pause == SHORTEST_PAUSE {
            tracing::info!("waiting while it is PENDING or under review");
        }
        let next = Instant::now() + pause;
        tokio::time::sleep_until(until.map_or(next, |until| until.min(next))).await;
        pause = pause.mul_f32(1.3).min(LONGEST_PAUSE);
    }
}
