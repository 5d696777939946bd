//! The branch on which rallygate works for an issue.

use crate::domain::ids::{Branch, Number};
use crate::domain::record::{Journal, Verb};
use crate::rules::input::{JournalView, Origin};

const PREFIX: &str = "rally/issue-";

pub fn branch_for(issue: Number) -> Branch {
    Branch::new(format!("{PREFIX}{issue}"))
}

pub fn issue_of(branch: &Branch) -> Option<Number> {
    let issue = branch.as_ref().strip_prefix(PREFIX)?.parse().ok().map(Number)?;
    (branch_for(issue) == *branch).then_some(issue)
}

/// Who asked for the issue to be implemented, according to its journal. `None` if rallygate has
/// made no commit for it.
pub fn origin(issue: Number, journal: &Journal) -> Option<Origin> {
    let journal = JournalView::of(journal);
    journal.drafts().next()?;
    let asks = journal.granted().filter(|it| matches!(it.verb, Verb::Fix { .. }));
    Some(Origin { issue, askers: asks.map(|it| it.actor.clone()).collect() })
}
