//! Decides the gate's state: APPROVED with its proof, or shut with what holds it.

use std::cmp::Reverse;
use std::sync::Arc;

use super::blocker::{Blocker, Shut};
use super::proof;
use super::proof::Proof;
use crate::domain::change::Merge;
use crate::domain::facts::{PullState, State};
use crate::domain::ids::{Context, Subject};
use crate::domain::record::Intent;
use crate::rules::input::{Input, Rally, Row, Sibling};
use crate::rules::people::Tally;
use crate::rules::review::ReviewStatus;

#[derive(Clone, Debug)]
pub enum Verdict {
    Approved(Arc<Proof>),
    /// The gravest first, and never empty.
    Blocked(Vec<Blocker>),
    /// With the state that was last recorded for the merged head. Nothing is written for it.
    Merged(State),
}

/// `rally` is `None` for a document. `given` is the override in force.
pub(super) fn decide(
    input: &Input<'_>,
    rally: Option<&Rally<'_>>,
    review: &ReviewStatus,
    tally: &Tally,
    given: Option<Row<'_, Intent>>,
) -> Verdict {
    if let Some(damage) = &input.damage {
        return Verdict::Blocked(vec![Blocker::Damaged(damage.clone())]);
    }
    if let Some(sealed) = input.journal.seal() {
        return Verdict::Approved(Arc::new(proof::of_seal(input, sealed)));
    }
    match input.pull.state {
        PullState::Open => {}
        PullState::Closed => return Verdict::Blocked(vec![Blocker::Closed]),
        PullState::Merged => {
            let last = input.journal.last_gate_of(&input.pull);
            return Verdict::Merged(last.map_or(State::Pending, |gate| gate.state));
        }
    }
    let proved = match (given, &input.policy, &input.subject, rally) {
        (Some(given), ..) => proof::of_override(input, given, review, tally),
        (_, Err(fault), ..) => Err(vec![Blocker::PolicyBroken(fault.clone())]),
        (_, _, Subject::Issue(_), _) => Err(vec![Blocker::Issue]),
        (_, _, Subject::Document(_), _) => proof::of_document(input, tally),
        (.., Some(rally)) => proof::of_change(rally, review, tally),
        (.., None) => Err(Vec::new()),
    };
    // This holds even after an override, whose giver could not know what the merge would do either.
    if let Some(Merge::Unknown(paths)) = input.pinned.as_ref().map(|it| &it.change.merge) {
        let others = proved.err().unwrap_or_default();
        return Verdict::blocked([vec![Blocker::MergeUnknown(paths.clone())], others].concat());
    }
    proved.map_or_else(Verdict::blocked, |proof| Verdict::Approved(Arc::new(proof)))
}

impl Verdict {
    fn blocked(mut blockers: Vec<Blocker>) -> Self {
        if blockers.is_empty() {
            blockers.push(Blocker::Unproven);
        }
        blockers.sort_by_key(|blocker| Reverse(blocker.state()));
        Self::Blocked(blockers)
    }

    /// Pull requests that share a head and a status name share the worst of their states.
    pub(super) fn with_siblings(self, siblings: &[Sibling], context: &Context) -> Self {
        let worse = siblings.iter().filter(|it| it.context == *context && it.state > self.state());
        let worse = worse.filter_map(|it| {
            Some(Blocker::Sibling { subject: it.subject.clone(), state: Shut::of(it.state)? })
        });
        match worse.collect::<Vec<_>>() {
            none if none.is_empty() => self,
            worse => Self::blocked([self.blockers(), &worse].concat()),
        }
    }

    /// This verdict, unless the other is worse.
    pub fn or_worse(self, other: Self) -> Self {
        if other.state() > self.state() { other } else { self }
    }

    pub fn state(&self) -> State {
        match self {
            Self::Approved(_) => State::Approved,
            Self::Blocked(_) => self.shut().into(),
            Self::Merged(state) => *state,
        }
    }

    pub fn blockers(&self) -> &[Blocker] {
        match self {
            Self::Blocked(blockers) => blockers,
            Self::Approved(_) | Self::Merged(_) => &[],
        }
    }

    /// The proof, or else the state in which the gate is shut.
    pub fn proof(&self) -> Result<&Arc<Proof>, Shut> {
        match self {
            Self::Approved(proof) => Ok(proof),
            Self::Blocked(_) | Self::Merged(_) => Err(self.shut()),
        }
    }

    fn shut(&self) -> Shut {
        self.blockers().first().map_or(Shut::Pending, Blocker::state)
    }
}
