//! Which requests for changes still stand.

use super::roles::Role;
use super::votes;
use super::votes::Vote;
use crate::domain::ids::{Login, RoleName};
use crate::domain::record::{Intent, Verb};
use crate::rules::input::Input;
use crate::rules::input::accounts::has_lost_access;

/// A `/rally changes`, or a forge's review that asks for changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Objection {
    pub by: Login,
    /// The roles that it was given for. Another holder of each can lift it by approving for that
    /// role. If there is none, only its giver can.
    pub roles: Vec<RoleName>,
    /// Those of `roles` that have another holder.
    pub shared: Vec<RoleName>,
    pub note: String,
    /// The code has changed since, so it is its giver's turn again.
    pub is_answered: bool,
    /// Its line in the journal.
    pub line: usize,
}

pub(super) fn standing(input: &Input<'_>, votes: &[Vote<'_>], known: &[Role]) -> Vec<Objection> {
    let mut standing: Vec<Objection> = Vec::new();
    for vote in votes.iter().filter(|it| it.refusal.is_none()) {
        if let Verb::Changes { note, .. } = &vote.verb {
            if votes::is_dismissed(input, vote) != Some(true) && !has_lost_access(input, vote) {
                let new = objection(input, *vote, note, known);
                standing.retain(|old| old.by != new.by || old.roles != new.roles);
                standing.push(new);
            }
        } else {
            standing = standing.into_iter().filter_map(|it| after_approval(it, vote)).collect();
        }
    }
    standing
}

fn objection(input: &Input<'_>, vote: Vote<'_>, note: &str, known: &[Role]) -> Objection {
    let by = &vote.actor;
    let mut held: Vec<&Role> =
        known.iter().filter(|it| votes::is_for(&vote, it) && it.is_held_by(input, by)).collect();
    if held.iter().any(|it| it.need.is_some()) {
        held.retain(|it| it.need.is_some());
    }
    let is_other = |user: &Login| user != by && !input.is_author(user);
    let shared = held.iter().filter(|it| it.people(input).iter().any(is_other));
    Objection {
        by: by.clone(),
        roles: held.iter().map(|it| it.name.clone()).collect(),
        shared: shared.map(|it| it.name.clone()).collect(),
        note: note.into(),
        is_answered: Some(&vote.identity) != input.identity(),
        line: vote.line,
    }
}

/// What is left of an objection once someone has approved.
fn after_approval(mut objection: Objection, approval: &Intent) -> Option<Objection> {
    let is_own = objection.by == approval.actor;
    let stands = match votes::named_role(approval) {
        None => !is_own,
        Some(role) if objection.roles.iter().any(|it| it.is(role)) => {
            objection.roles.retain(|it| !it.is(role));
            !objection.roles.is_empty()
        }
        Some(_) => !is_own || !objection.roles.is_empty(),
    };
    stands.then_some(objection)
}
