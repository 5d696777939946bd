//! Prints what `review` found, or what it would cost.

use serde_json::{Value, json};

use crate::cli::context::Context;
use crate::cli::locate::Project;
use crate::cli::output::json::{Cost, Status, VERSION};
use crate::domain::fault::Result;
use crate::domain::path::RepoPath;
use crate::domain::text::gist;
use crate::engine::Outcome;
use crate::render::trial;
use crate::rules::input::Spending;
use crate::rules::publish::TrialTotals;

/// `is_many` is whether `--last` chose the changes.
pub fn results(
    context: &Context,
    project: &Project,
    outcomes: &[Outcome],
    untracked: &[RepoPath],
    is_many: bool,
) -> Result<()> {
    let output = &context.output;
    outcomes.iter().flat_map(|it| &it.fault).for_each(|fault| output.error(fault));
    let totals = TrialTotals::of(outcomes.iter().map(|it| Some(&it.report.as_ref()?.gate)));
    if output.json {
        let results = outcomes.iter().map(|it| Status::new(project.name(&it.subject), it));
        let (results, totals) = (Vec::from_iter(results), totals_as_json(&totals));
        return output.document(
            &json!({ "v": VERSION, "results": results, "totals": totals, "untracked": untracked }),
        );
    }
    for (at, outcome) in outcomes.iter().enumerate() {
        output.text(if at > 0 { "\n" } else { "" })?;
        output.outcome(&project.name(&outcome.subject), outcome)?;
    }
    match (outcomes, is_many) {
        ([], _) => output.text(nothing(is_many)),
        (_, true) => output.text(&format!("\n{}", trial::totals(&totals))),
        (_, false) => Ok(()),
    }
}

pub fn estimate(
    context: &Context,
    project: &Project,
    outcomes: &[Outcome],
    is_many: bool,
) -> Result<()> {
    let output = &context.output;
    outcomes.iter().flat_map(|it| &it.fault).for_each(|fault| output.error(fault));
    let planned = outcomes.iter().filter_map(|it| {
        Some((project.name(&it.subject), gist(&it.report.as_ref()?.pull.title), it.estimate?))
    });
    let planned = Vec::from_iter(planned);
    let all: Spending = planned.iter().map(|(.., estimate)| *estimate).sum();
    if output.json {
        let changes = planned.iter().map(|(name, title, estimate)| {
            json!({ "subject": name, "title": title, "estimate": Cost::from(*estimate) })
        });
        let changes = Value::from_iter(changes);
        return output
            .document(&json!({ "v": VERSION, "changes": changes, "estimate": Cost::from(all) }));
    }
    if outcomes.is_empty() {
        return output.text(nothing(is_many));
    }
    let lines =
        planned.iter().map(|(name, title, estimate)| trial::planned(name, title, *estimate));
    output.text(&format!("{}\n{}", String::from_iter(lines), trial::estimate(planned.len(), all)))
}

fn nothing(is_many: bool) -> &'static str {
    match is_many {
        true => "Nothing to review: nothing has been merged.\n",
        false => {
            "Nothing to review. `--committed` reads the commits that the default branch lacks.\n"
        }
    }
}

fn totals_as_json(it: &TrialTotals) -> Value {
    json!({
        "changes": it.changes,
        "passed": it.passed,
        "blocked": it.blocked,
        "needPerson": it.for_a_person,
        "unfinished": it.unfinished,
        "findings": { "blocker": it.blockers, "should": it.shoulds, "nit": it.nits },
        "cost": Cost::from(it.spent),
    })
}
