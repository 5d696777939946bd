//! What `drill` prints.

use super::cost;
use super::grammar::{count, list};
use crate::domain::regression::{NEAR_LINES, Regression};
use crate::domain::text::clip;
use crate::rules::input::Spending;
use crate::rules::publish::drill::{Score, Total, Totals};

pub const NONE_FOUND: &str = "No commit here names another as the cause of a bug. The drill looks for words \
    such as `Fixes: COMMIT`, `regression from COMMIT`, `introduced in #12` and `This reverts commit`. In a \
    shallow clone, run `git fetch --unshallow` first.\n";

/// `score` is `None` in a dry run.
pub fn case(regression: &Regression, score: Option<&Score>) -> String {
    let Regression { cause, title, fixes, mended } = regression;
    let lines = count(mended.values().map(|lines| lines.len()).sum(), "line");
    let result = match score {
        None => String::new(),
        Some(it) if it.reviewed_by.is_empty() => "  not reviewed\n".into(),
        Some(it) if it.flagged_by.is_empty() => "  missed\n".into(),
        Some(it) => {
            let gate = if it.is_blocked { "and blocked" } else { "but not blocked" };
            format!("  flagged by {}, {gate}\n", list(&it.flagged_by))
        }
    };
    let fixes = list(fixes.iter().map(|fix| fix.short()));
    format!(
        "{} {}\n  {fixes} mended {lines} in {}\n{result}",
        cause.short(),
        clip(title, 100),
        list(mended.keys())
    )
}

pub fn passed_over(causes: usize) -> String {
    match causes {
        0 => String::new(),
        _ => format!(
            "Left out: {}, where the fix mends no line of code that was there then.\n",
            count(causes, "commit")
        ),
    }
}

pub fn estimate(cases: usize, spent: Spending) -> String {
    let estimate = cost::estimate(spent)
        .unwrap_or_else(|| "There is no estimate, as no model would be called.".into());
    format!(
        "{} would be reviewed, in {}. {estimate}\n",
        count(cases, "commit"),
        count(spent.calls, "call")
    )
}

pub fn totals(totals: &Totals) -> String {
    let row = |name: &str, total: &Total| {
        let flagged = match total.reviewed {
            0 => "reviewed none".into(),
            reviewed => format!("flagged {} of {reviewed}", total.flagged),
        };
        format!(
            "{name}: {flagged}; {}\n",
            cost::line(total.spent).unwrap_or_else(|| "no call".into())
        )
    };
    let agents: String =
        totals.agents.iter().map(|(name, total)| row(name.as_ref(), total)).collect();
    format!(
        "{agents}{}The gate would have blocked {} for such a finding.\n\n\
         This is a rough measure. A finding counts if it is within {NEAR_LINES} lines of a mended one, \
         whatever it says, and a revert mends every line. A true finding elsewhere does not count. A model may \
         remember the fixes in public code, and the guidance is today's.\n",
        row("all together", &totals.panel),
        totals.blocked
    )
}
