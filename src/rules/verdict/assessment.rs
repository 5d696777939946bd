//! The verdict, together with the review and the tally that it rests on.

use super::blocker::Blocker;
use super::decision::Verdict;
use super::{decision, status_name};
use crate::domain::digest::Identity;
use crate::domain::facts::{PullState, State};
use crate::domain::ids::{Context, Subject};
use crate::domain::record::Intent;
use crate::rules::input::{Input, Rally, Snapshot};
use crate::rules::people::{RoleStatus, Tally, intents};
use crate::rules::review::{ReviewStatus, at_merge};

pub struct Assessment {
    pub review: ReviewStatus,
    pub tally: Tally,
    /// The override in force. A later objection may hold the gate all the same.
    pub overridden: Option<Intent>,
    /// The name of the commit status.
    pub context: Context,
    /// The state without regard to other pull requests with the same head.
    pub own_state: State,
    pub verdict: Verdict,
}

impl Assessment {
    pub fn of(input: &Input<'_>, rally: Option<&Rally<'_>>) -> Self {
        let is_live = input.damage.is_none()
            && input.journal.seal().is_none()
            && input.pull.state == PullState::Open;
        let has_gate =
            is_live && input.policy.is_ok() && !matches!(input.subject, Subject::Issue(_));
        let merged = merged_version(input);
        let identity = if is_live { input.identity() } else { merged };
        let given = identity.and_then(|identity| intents::last_override(input, identity));
        let (review, tally) = match (merged, rally) {
            (Some(identity), _) => {
                (at_merge::review(input, identity), Tally::at_merge(input, identity))
            }
            (_, Some(rally)) if has_gate => {
                (ReviewStatus::of(rally), Tally::of(input, Some(rally)))
            }
            _ if has_gate => (ReviewStatus::none(input), Tally::of(input, None)),
            // An override needs no valid policy, and neither does an objection to it.
            _ if given.is_some() => (ReviewStatus::of_notes(input), Tally::of_objections(input)),
            _ => (ReviewStatus::none(input), Tally::default()),
        };
        let own = decision::decide(input, rally, &review, &tally, given);
        let (context, own_state) = (status_name::of(input), own.state());
        let verdict = if is_live { own.with_siblings(&input.siblings, &context) } else { own };
        let overridden = given.map(|intent| intent.it.clone());
        Self { review, tally, overridden, context, own_state, verdict }
    }

    pub fn of_snapshot(snapshot: &Snapshot) -> Self {
        let input = Input::of(snapshot);
        Self::of(&input, Rally::of(&input).as_ref())
    }

    /// Whether a reviewer or the judge is at work, or will be. An override ends their work.
    pub fn is_busy(&self) -> bool {
        self.overridden.is_none() && self.review.is_busy()
    }

    /// The roles whose approvals the gate waits for.
    pub fn owed(&self) -> impl Iterator<Item = &RoleStatus> {
        self.verdict.blockers().iter().filter_map(Blocker::owed)
    }
}

/// The version at which a pull request was merged, if a run had seen it.
fn merged_version<'a>(input: &Input<'a>) -> Option<&'a Identity> {
    if input.damage.is_some() || input.pull.state != PullState::Merged {
        return None;
    }
    input.journal.last_gate_of(&input.pull)?.it.identity.as_ref()
}
