//! People in the gate: the roles that a change needs, and the verdicts that count for them.

mod roles;
mod tally;

pub use roles::{Need, Owned, find, known, owned, requestable};
pub use tally::{Lapse, Objection, RoleStatus, Stale, Tally};

use super::gate::Gate;
use super::reason::Reason;
use super::snapshot::Snapshot;
use crate::domain::ids::{Login, RoleName};

/// The roles for which the gate waits on this user.
pub fn owed_by(snapshot: &Snapshot, gate: &Gate, user: &Login) -> Vec<RoleName> {
    let pull = &snapshot.pull;
    // What any writer could give is owed by those whom the forge lists as reviewers.
    let is_asked = |it: &RoleStatus| {
        it.candidates.contains(user)
            || it.again.contains(user)
            || (it.role.holders.is_empty() && pull.reviewers.contains(user))
    };
    let is_due =
        |it: &&RoleStatus| is_asked(it) && (!pull.draft || it.role.need == Some(Need::Requested));
    let mut roles: Vec<RoleName> =
        gate.owed().filter(is_due).map(|it| it.role.name.clone()).collect();
    for reason in &gate.reasons {
        match reason {
            Reason::Objected(it) if it.by == *user && it.is_answered && !pull.draft => {
                roles.extend(it.roles.iter().cloned());
                roles.extend(it.roles.is_empty().then(|| RoleName::of_user(user)));
            }
            _ => {}
        }
    }
    roles.retain(|_| !snapshot.is_author(user));
    roles.sort();
    roles.dedup();
    roles
}
