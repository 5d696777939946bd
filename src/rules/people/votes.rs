//! People's approvals and requests for changes, as the journal has them. Either is a vote.

use super::roles::{Need, Role};
use crate::domain::ids::{Login, RoleName};
use crate::domain::list::distinct;
use crate::domain::record::{Cause, Intent, Verb};
use crate::rules::input::{Input, Row, Snapshot, command};

pub(super) type Vote<'a> = Row<'a, Intent>;

/// The granted votes, oldest first. A forge's review is included even if it was refused, as it
/// gets no reply, and the summary must say why it does not count.
pub(super) fn all<'a>(input: &Input<'a>) -> Vec<Vote<'a>> {
    let is_vote = |it: &Vote<'_>| {
        command::is_vote(&it.verb) && (it.refusal.is_none() || matches!(it.cause, Cause::Review(_)))
    };
    input.journal.intents().filter(is_vote).collect()
}

/// In the order in which they first voted.
pub(super) fn voters<'a>(votes: &[Vote<'a>]) -> Vec<&'a Login> {
    distinct(votes.iter().map(|vote| &vote.it.actor))
}

pub(super) fn is_approval(vote: &Intent) -> bool {
    matches!(vote.verb, Verb::Approve { .. })
}

pub(super) fn named_role(vote: &Intent) -> Option<&RoleName> {
    match &vote.verb {
        Verb::Approve { role, .. } | Verb::Changes { role, .. } => role.as_ref(),
        _ => None,
    }
}

/// A vote that names no role is for all that its giver holds.
pub(super) fn is_for(vote: &Intent, role: &Role) -> bool {
    named_role(vote).is_none_or(|name| name.is(&role.name) || role.need == Some(Need::Anyone))
}

/// Whether the forge lists the review behind a vote as dismissed. `None` if it no longer lists it.
pub(super) fn is_dismissed(snapshot: &Snapshot, vote: &Intent) -> Option<bool> {
    let Cause::Review(id) = vote.cause else { return Some(false) };
    snapshot.reviews.iter().find(|review| review.id == id).map(|review| review.dismissed)
}
