//! What rallygate does beyond the gate: triage, fixes and the merge. None of it changes the state.

use super::Gate;
use crate::rules::fix::{self, FixState, FixStop, Fixing};
use crate::rules::job::Job;
use crate::rules::merge::{self, MergeState};
use crate::rules::rally::Rally;
use crate::rules::reason::Reason;
use crate::rules::{budget, triage};

impl Gate {
    pub(super) fn survey_work(&mut self, rally: &Rally<'_>) {
        let snapshot = rally.snapshot;
        self.inbox = triage::assess(rally, self);
        let is_free = !self.inbox.has_rows() && self.inbox.escalation.is_none();
        self.fix = fix::assess(rally, self, is_free);
        self.merge = merge::state(snapshot, self);

        let mut reasons: Vec<Reason> =
            self.inbox.escalation.clone().map(Reason::Escalated).into_iter().collect();
        reasons.extend(
            self.inbox.failures.iter().cloned().map(|(key, why)| Reason::NoteFailed(key, why)),
        );
        let work: Vec<&Job> =
            self.fix.iter().flat_map(|fix| &fix.job).chain(self.inbox.jobs()).collect();
        let is_withheld = !work.is_empty() && budget::admit(snapshot, work).is_empty();
        let is_said = self.reasons.iter().any(|it| matches!(it, Reason::BudgetSpent { .. }));
        let overrun = budget::spent(snapshot).filter(|_| is_withheld && !is_said);
        reasons.extend(overrun.map(|overrun| Reason::BudgetSpent { overrun, holds: false }));
        let is_news = |fix: &&Fixing| match &fix.state {
            FixState::Idle => false,
            FixState::Waiting => !snapshot.is_change(),
            FixState::Working(_) => !is_withheld,
            FixState::Stopped { why: FixStop::Pass, remaining } => {
                fix.rallies.0 > 0 || !remaining.is_empty()
            }
            FixState::Offered(_) | FixState::Stopped { .. } | FixState::Opened(_) => true,
        };
        let fixing = self.fix.iter().filter(is_news);
        reasons.extend(fixing.map(|it| Reason::Fixing {
            agent: it.agent.clone(),
            state: it.state.clone(),
            rallies: it.rallies,
        }));
        let idle = merge::missing_checks(snapshot).filter(|_| snapshot.is_our_work());
        reasons.extend(idle.map(Reason::ChecksIdle));
        let is_held = |it: &MergeState| !matches!(it, MergeState::Due | MergeState::Unasked);
        reasons.extend(self.merge.clone().filter(is_held).map(Reason::Merge));
        self.reasons.extend(reasons);
    }
}
