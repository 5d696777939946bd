//! Which kinds of event are recorded now.

use crate::domain::facts::PullState;
use crate::domain::watch::EventKind;
use crate::rules::input::{Input, WatchState, WatchStatus};

/// Whether the inbox watch that triage needs has still to be started. One that someone has stopped
/// is not restarted.
pub fn is_inbox_due(input: &Input<'_>) -> bool {
    input.abilities.hosted
        && input.is_change()
        && input.pull.state == PullState::Open
        && input.valid_policy().is_some_and(|policy| policy.triage.is_some())
        && input.journal.last_inbox().is_none()
}

pub fn kinds(input: &Input<'_>) -> Vec<EventKind> {
    // When the pull request ends, a paused watch gets its last events too.
    let has_ended = input.pull.state != PullState::Open;
    let listens =
        |it: &&WatchState| it.status == WatchStatus::Active || (has_ended && it.is_live());
    let is_wanted = |kind: &EventKind| {
        input.journal.watches.iter().filter(listens).any(|it| it.watch.events.contains(kind))
    };
    let is_for_triage =
        |kind: &EventKind| is_inbox_due(input) && EventKind::OF_FORGE.contains(kind);
    EventKind::all().filter(|kind| is_for_triage(kind) || is_wanted(kind)).collect()
}
