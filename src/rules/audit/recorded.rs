//! What a journal says of the head at which its pull request was merged.

use crate::domain::digest::Identity;
use crate::domain::facts::{PullState, State};
use crate::domain::history::MergedPull;
use crate::domain::ids::{AgentName, FindingId, Login, Oid};
use crate::domain::list::distinct;
use crate::domain::record::Record;
use crate::domain::record::{Damage, GateRecord, Intent, Journal, Verb};
use crate::rules::input::{JournalView, Row};

#[derive(Clone, Debug, Default)]
pub struct Recorded {
    pub damage: Option<Damage>,
    /// Whether a run saw the pull request while it was open, at any head.
    pub was_seen: bool,
    /// The last state before the merge, for that head and target.
    pub state: Option<State>,
    /// The version of the change that had that state.
    pub identity: Option<Identity>,
    /// The commit that the review's diff started from.
    pub base: Option<Oid>,
    pub is_advisory: bool,
    pub reviewers: Vec<AgentName>,
    pub approvers: Vec<Login>,
    pub waivers: Vec<(FindingId, Decided)>,
    pub overridden: Option<Decided>,
    /// What matched, of the skip rule.
    pub skipped: Option<String>,
}

/// Who gave a waiver or an override, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decided {
    pub by: Login,
    pub reason: String,
}

impl Recorded {
    pub fn of(journal: &Journal, pull: &MergedPull) -> Self {
        if journal.damage.is_some() {
            return Self { damage: journal.damage.clone(), ..Self::default() };
        }
        let journal = JournalView::of(journal);

        let is_open = |gate: &Row<'_, GateRecord>| gate.pull == PullState::Open;
        let mut gates =
            journal.gates().filter(|it| is_open(it) && is_in_time(it.record, pull)).peekable();
        let was_seen = gates.peek().is_some();
        match gates.rfind(|gate| gate.head == pull.head && gate.target == pull.target) {
            Some(gate) => Self::at(&journal, gate, pull),
            None => Self { was_seen, ..Self::default() },
        }
    }

    fn at(journal: &JournalView<'_>, gate: Row<'_, GateRecord>, pull: &MergedPull) -> Self {
        let is_its = |identity: &Identity| gate.identity.as_ref() == Some(identity);
        let given = || {
            journal.granted().filter(|it| is_in_time(it.record, pull) && it.target == gate.target)
        };
        let decided =
            |it: &Intent, reason: &str| Decided { by: it.actor.clone(), reason: reason.into() };
        let receipts = journal.receipts().filter(|it| it.line < gate.line && is_its(&it.identity));
        let approvals =
            given().filter(|it| matches!(it.verb, Verb::Approve { .. }) && is_its(&it.identity));
        let waivers = given().filter_map(|it| match &it.verb {
            Verb::Waive { finding, reason } => Some(((*finding)?, decided(&it, reason))),
            _ => None,
        });
        let overridden = given().rev().find_map(|it| match &it.verb {
            Verb::Override { reason, .. } if is_its(&it.identity) => Some(decided(&it, reason)),
            _ => None,
        });
        Self {
            damage: None,
            was_seen: true,
            state: Some(gate.state),
            identity: gate.identity.clone(),
            base: journal.pins().rfind(|pin| pin.head == gate.head).map(|pin| pin.base.clone()),
            is_advisory: gate.context.is_advisory(),
            reviewers: distinct(receipts.map(|it| it.agent.clone())),
            approvers: gate
                .approvers
                .clone()
                .unwrap_or_else(|| distinct(approvals.map(|it| it.actor.clone()))),
            waivers: waivers.collect(),
            overridden,
            skipped: gate.skipped.clone(),
        }
    }

    /// The version of the change that had passed, if one had.
    pub fn passed(&self) -> Option<&Identity> {
        self.identity.as_ref().filter(|_| self.state == Some(State::Approved))
    }
}

/// A run that read the pull request just before the merge may store its records after it.
fn is_in_time(record: &Record, pull: &MergedPull) -> bool {
    pull.merged_at.is_none_or(|at| record.at.as_second() <= at.as_second())
}
