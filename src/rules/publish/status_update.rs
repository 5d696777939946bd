//! The only way to write a commit status. A success takes a proof, except under an advisory
//! name, which opens no gate.

use std::sync::Arc;

use crate::domain::facts::{Abilities, PostedStatus, State, Status, StatusSlot};
use crate::domain::ids::{Context, Login};
use crate::rules::verdict::{Proof, Shut};

/// A commit status to set.
#[derive(Clone, Debug)]
pub struct StatusUpdate {
    slot: StatusSlot,
    status: Status,
    proof: Option<Arc<Proof>>,
}

impl StatusUpdate {
    pub fn slot(&self) -> &StatusSlot {
        &self.slot
    }

    pub fn status(&self) -> &Status {
        &self.status
    }

    /// Set exactly if the status is the success of a pass.
    pub fn proof(&self) -> Option<&Proof> {
        self.proof.as_deref()
    }
}

/// The status that a commit should have.
pub(super) struct WantedStatus<'a> {
    pub context: &'a Context,
    pub verdict: Result<&'a Arc<Proof>, Shut>,
    pub description: String,
    pub url: Option<String>,
    /// Whether a status with the right state will do, whatever its description says.
    pub any_description: bool,
}

/// The statuses that one commit has on the forge now.
pub struct PostedStatuses<'a> {
    pub abilities: Abilities,
    /// Whom our statuses appear from.
    pub me: &'a Login,
    pub slot: &'a StatusSlot,
    pub posted: &'a [PostedStatus],
}

impl PostedStatuses<'_> {
    pub(super) fn shown(&self, context: &Context) -> Option<&PostedStatus> {
        self.posted
            .iter()
            .find(|it| it.status.context.as_ref().eq_ignore_ascii_case(context.as_ref()))
    }

    /// `None` if the wanted status stands already, or there is nowhere to post it.
    pub(super) fn update_to(&self, wanted: WantedStatus<'_>) -> Option<StatusUpdate> {
        let WantedStatus { context, verdict, description, url, any_description } = wanted;
        // Any other state would hold a merge on GitLab, or show a trial as a failed check.
        let state = match verdict {
            Err(shut) if !context.is_advisory() => shut.into(),
            _ => State::Approved,
        };
        let status = Status { context: context.clone(), state, description, url };
        let can_post = self.abilities.hosted
            && matches!(self.slot, StatusSlot::Commit(_) | StatusSlot::Pipeline { .. });
        (can_post && !self.stands(&status, any_description)).then(|| StatusUpdate {
            slot: self.slot.clone(),
            status,
            proof: verdict.ok().cloned(),
        })
    }

    fn stands(&self, status: &Status, any_description: bool) -> bool {
        let Some(shown) = self.shown(&status.context) else { return false };
        let in_pipeline = self.abilities.pipeline_statuses;
        // In a pipeline, an error reads back as a failure, and a pending status cannot be replaced.
        let reads_as = if in_pipeline { status.state.min(State::Changes) } else { status.state };
        let cannot_be_replaced = in_pipeline && status.state == State::Pending;
        let is_ours = shown.creator.as_ref().is_none_or(|creator| creator == self.me);
        let says_the_same = any_description || shown.status.description == status.description;
        shown.status.state == reads_as && (cannot_be_replaced || (is_ours && says_the_same))
    }
}
