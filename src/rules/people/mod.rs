//! People in the gate: the roles that a change needs, and the verdicts that count for them.

mod roles;
mod tally;

pub use roles::{Need, Owned, find, known, owned, requestable};
pub use tally::{Lapse, Objection, Stale, Standpoint, Tally};

use super::gate::Gate;
use super::snapshot::Snapshot;
use crate::domain::ids::{Login, RoleName};

/// The roles for which the gate waits on this user.
pub fn owed_by(snapshot: &Snapshot, gate: &Gate, user: &Login) -> Vec<RoleName> {
    let pull = &snapshot.pull;
    // What any writer could give is owed by those whom the forge lists as reviewers.
    let is_asked = |it: &Standpoint| {
        it.candidates.contains(user)
            || it.again.contains(user)
            || (it.role.holders.is_empty() && pull.reviewers.contains(user))
    };
    let is_due =
        |it: &&Standpoint| is_asked(it) && (!pull.draft || it.role.need == Some(Need::Requested));
    gate.owed()
        .filter(is_due)
        .filter(|_| !snapshot.is_author(user))
        .map(|it| it.role.name.clone())
        .collect()
}
