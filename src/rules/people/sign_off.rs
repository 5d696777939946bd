//! What one person's decision covers: one version of a change, into one target.

use crate::domain::digest::Identity;
use crate::domain::ids::{Branch, Login};
use crate::domain::record::Intent;

/// Who gave an approval, a waiver or an override, and what they gave it for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignOff {
    pub by: Login,
    pub identity: Identity,
    pub target: Branch,
}

impl SignOff {
    pub fn of(intent: &Intent) -> Self {
        let Intent { actor, identity, target, .. } = intent.clone();
        Self { by: actor, identity, target }
    }
}
