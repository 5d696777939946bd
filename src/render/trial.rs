//! What `review` prints after several changes, and in a dry run.

use super::cost;
use super::grammar::{count, list};
use crate::domain::money::Money;
use crate::rules::input::Spending;
use crate::rules::publish::TrialTotals;

pub fn totals(it: &TrialTotals) -> String {
    let some = |counts: &[(usize, &str)]| {
        list(
            counts
                .iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, words)| format!("{count} {words}")),
        )
    };
    let outcomes = some(&[
        (it.passed, "would pass"),
        (it.blocked, "would be blocked"),
        (it.for_a_person, "would need a person"),
        (it.unfinished, "could not be reviewed in full"),
    ]);
    let findings = match it.blockers + it.shoulds + it.nits {
        0 => "none".into(),
        _ => some(&[(it.blockers, "`blocker`"), (it.shoulds, "`should`"), (it.nits, "`nit`")]),
    };
    let each = it
        .spent
        .cost()
        .and_then(|all| all.0.checked_div(it.changes as u64))
        .filter(|each| *each > 0);
    let each = each.map(|each| format!(", or {} a change", Money(each))).unwrap_or_default();
    let spent =
        cost::line(it.spent).map(|line| format!("Cost: {line}{each}.\n")).unwrap_or_default();
    format!(
        "Total: {}, of which {outcomes}.\nFindings that stand: {findings}.\n{spent}",
        count(it.changes, "change")
    )
}

/// One change of a dry run.
pub fn planned(name: &str, title: &str, estimate: Spending) -> String {
    format!(
        "{name}  {}, about {} tokens  {title}\n",
        count(estimate.calls, "call"),
        estimate.tokens()
    )
}

pub fn estimate(changes: usize, all: Spending) -> String {
    let cost = cost::estimate(all).map(|line| format!(" {line}")).unwrap_or_default();
    format!("Total: {} and {}.{cost}\n", count(changes, "change"), count(all.calls, "call"))
}
