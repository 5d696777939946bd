//! Whether one approval counts for one role.

use super::roles::Role;
use super::sign_off::SignOff;
use super::{pushers, votes};
use crate::domain::ids::{Branch, RoleName};
use crate::domain::record::{Intent, Refusal};
use crate::rules::input::{Input, RolePart};

/// Why an approval does not count.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lapse {
    /// The code that it was given for has changed.
    Changed,
    /// It was given for a merge into this other branch.
    Retargeted(Branch),
    Dismissed,
    NotWriter,
    NotHolder,
    /// It names a role that the change does not need.
    NotNeeded(RoleName),
    Author,
    /// The role is independent, and they pushed code to the change.
    Pusher,
    /// The role is independent, and the forge does not say who pushed the head.
    UnknownPusher,
    /// Nothing tells which version it was given on.
    Unseen,
}

impl Lapse {
    /// Whether another approval from the same person would count.
    pub(super) fn is_renewable(&self) -> bool {
        matches!(self, Self::Changed | Self::Retargeted(_) | Self::Dismissed | Self::Unseen)
    }
}

pub(super) fn check(input: &Input<'_>, approval: &Intent, role: &Role) -> Result<SignOff, Lapse> {
    let has_same_part = |part: &RolePart| {
        let mut then =
            input.journal.gates().filter(|it| it.identity.as_ref() == Some(&approval.identity));
        then.any(|gate| gate.parts.contains(&part.digest))
    };
    if !role.is_held_by(input, &approval.actor) {
        Err(Lapse::NotHolder)
    } else if input.is_author(&approval.actor) {
        Err(Lapse::Author)
    } else if let Some(refusal) = approval.refusal {
        Err(if refusal == Refusal::NotWriter { Lapse::NotWriter } else { Lapse::Unseen })
    } else if !input.is_writer(&approval.actor) {
        Err(Lapse::NotWriter)
    } else if votes::is_dismissed(input, approval) != Some(false) {
        Err(Lapse::Dismissed)
    } else if role.is_independent && pushers::all(input).contains(&approval.actor) {
        Err(Lapse::Pusher)
    } else if role.is_independent && input.is_change() && !pushers::is_last_known(input) {
        Err(Lapse::UnknownPusher)
    } else if approval.target != input.pull.target && input.is_change() {
        Err(Lapse::Retargeted(approval.target.clone()))
    } else if Some(&approval.identity) == input.identity()
        || role.part.as_ref().is_some_and(has_same_part)
    {
        Ok(SignOff::of(approval))
    } else {
        Err(Lapse::Changed)
    }
}
