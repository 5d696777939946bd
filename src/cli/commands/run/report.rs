//! Prints what `run` did, and works out its exit code.

use super::sweep::Swept;
use crate::cli::context::Context;
use crate::cli::output::{Exit, ci_step, json};
use crate::domain::fault::{Fault, Result};
use crate::engine::Outcome;
use crate::render::{self, Action};

/// All that one run did.
#[derive(Default)]
pub struct RunReport {
    pub outcomes: Vec<Outcome>,
    /// What was done for the merge queue.
    pub queue: Vec<Action>,
    /// Why the merge queue could not be served.
    pub queue_fault: Option<Fault>,
    pub swept: Swept,
}

type Namer<'a> = &'a dyn Fn(&Outcome) -> String;

pub fn report(context: &Context, name: Namer<'_>, work: &RunReport, dry_run: bool) -> Result<Exit> {
    let (output, outcomes) = (&context.output, &work.outcomes);
    let other_faults: Vec<&Fault> = work.queue_fault.iter().chain(&work.swept.fault).collect();
    for fault in
        outcomes.iter().filter_map(|it| it.fault.as_ref()).chain(other_faults.iter().copied())
    {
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
    let exits = exits.chain(other_faults.iter().map(|_| Exit::Failed));
    Ok(exits.fold(ci_step::report(&context.env, output, outcomes, name, &work.queue), Exit::max))
}

fn print(context: &Context, name: Namer<'_>, work: &RunReport, dry_run: bool) -> Result<()> {
    const IDLE: &str = "Nothing to do.\n";
    let output = &context.output;
    let (reached, waiting): (Vec<_>, Vec<_>) =
        work.outcomes.iter().partition(|it| it.report.is_some() || it.fault.is_some());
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
