//! Whether a pull request has earned a `success`, and which status it should show.

use super::view::{Outcome, PullView};
use crate::domain::facts::State;
use crate::sim::story::{Agent, Setting};
use crate::sim::world::{Entry, Line};

impl PullView<'_> {
    /// Why the pull request has not earned a `success`, or `None` if it has.
    pub fn why_unearned(self) -> Option<String> {
        if let Some(it) = self.holds().into_iter().find(|it| it.outcome == Outcome::Stands) {
            return Some(it.what);
        }
        if self.is_overridden() {
            return None;
        }
        if self.settings.has(Setting::Broken) {
            return Some("the policy is broken".into());
        }
        if !self.is_skipped()
            && let Some(why) = self.why_unreviewed()
        {
            return Some(why);
        }
        self.blocking_defect(Outcome::Stands).map(|defect| format!("{defect:?} stands"))
    }

    fn why_unreviewed(self) -> Option<String> {
        let can_fill = |agent: &Agent| !self.bars(*agent) && self.is_reviewed_by(*agent);
        if let Some(seat) =
            self.settings.seats().into_iter().find(|seat| !seat.iter().any(can_fill))
        {
            return Some(format!("none of {seat:?} has reviewed it"));
        }
        let gave_up = |it: &Line| {
            matches!(it.entry, Entry::Failed(Agent::Cy)) && it.diff == Some(self.diff())
        };
        let is_awaited = self.settings.has(Setting::BonusSeat)
            && !self.bars(Agent::Cy)
            && !self.is_reviewed_by(Agent::Cy)
            && !self.lines.iter().any(gave_up);
        is_awaited.then(|| "the bonus seat was not waited for".into())
    }

    /// Whether a restriction bars every agent that could fill some required seat.
    fn has_barred_seat(self) -> bool {
        !self.is_skipped()
            && self.settings.seats().iter().any(|seat| seat.iter().all(|agent| self.bars(*agent)))
    }

    /// The states that are right once nothing is owed.
    pub fn right_states(self) -> Vec<State> {
        let mut states = self.right_states_by_review().to_vec();
        if self.has_barred_seat() && !self.is_overridden() {
            states.iter_mut().for_each(|state| *state = State::Pending.max(*state));
        }
        for it in self.holds().into_iter().filter(|it| it.outcome != Outcome::Closed) {
            let worse: Vec<State> = states.iter().map(|state| it.state.max(*state)).collect();
            states.retain(|_| it.outcome == Outcome::Either);
            states.extend(worse);
            states.sort_unstable();
            states.dedup();
        }
        states
    }

    fn right_states_by_review(self) -> &'static [State] {
        if self.is_overridden() {
            &[State::Approved]
        } else if self.settings.has(Setting::Broken) {
            &[State::Unknown]
        } else if self.is_held() && !self.is_skipped() {
            &[State::Pending, State::Changes]
        } else if self
            .blocking_defect(Outcome::Stands)
            .is_some_and(|defect| self.diff().has(defect))
        {
            &[State::Changes]
        } else if self.blocking_defect(Outcome::Either).is_some() {
            &[State::Approved, State::Changes]
        } else {
            &[State::Approved]
        }
    }
}
