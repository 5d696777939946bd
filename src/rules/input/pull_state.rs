//! Whether a subject counts as open, where the journal knows better than the forge.

use super::journal_view::JournalView;
use crate::domain::facts::{Abilities, Pull, PullState};
use crate::domain::merge::MergeResult;
use crate::domain::record::Journal;

/// `has_issue` tells whether the subject lives on an issue that still exists.
pub fn of(pull: &Pull, journal: &Journal, has_issue: bool, abilities: Abilities) -> PullState {
    let journal = JournalView::of(journal);
    let was_merged_by_us = || {
        journal.merges().any(|it| it.head == pull.head && it.result == Some(MergeResult::Merged))
    };
    if has_issue && journal.seal().is_some() {
        // An approved document's issue is closed, but a verdict that comes late still gets an answer.
        PullState::Open
    } else if !abilities.hosted && was_merged_by_us() {
        // After a squash, git alone cannot tell that a local branch was merged.
        PullState::Merged
    } else {
        pull.state
    }
}
