//! The part of the proof that says who approved for each required role.

use super::blocker;
use super::blocker::{Blocker, Proved};
use crate::rules::people::{Role, SignOff, Tally};

#[derive(Clone, Debug)]
pub struct ApprovedRole {
    pub role: Role,
    /// As many as the role needs, or more.
    pub approvals: Vec<SignOff>,
}

/// Nobody asks for changes, and every required role has its approvals.
pub(super) fn have_approved(tally: &Tally) -> Proved<Vec<ApprovedRole>> {
    let objections = tally.objections.iter().cloned().map(Blocker::Objected);
    let owed = tally.roles.iter().filter(|it| it.is_owed()).cloned().map(Blocker::Owed);
    let approved = tally.roles.iter().map(|it| {
        it.is_met().then(|| ApprovedRole { role: it.role.clone(), approvals: it.approvals.clone() })
    });
    blocker::unless_blocked(objections.chain(owed).collect(), approved.collect())
}
