//! The verdict, together with the review and the tally that it rests on.

use super::blocker::Blocker;
use super::decision::Verdict;
use super::{decision, status_name};
use crate::domain::facts::{PullState, State};
use crate::domain::ids::{Context, Subject};
use crate::domain::record::Intent;
use crate::rules::input::{Input, Rally, Snapshot};
use crate::rules::people::{RoleStatus, Tally, intents};
use crate::rules::review::ReviewStatus;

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
        let review = match rally {
            Some(rally) if has_gate => ReviewStatus::of(rally),
            _ => ReviewStatus::none(input),
        };
        let tally = if has_gate { Tally::of(input, rally) } else { Tally::default() };
        let given = if is_live { intents::last_override(input) } else { None };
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
