//! From an issue to a draft pull request.

use super::chain::{self, Chain};
use super::spell::FixHistory;
use super::{FixState, FixStop, Fixing, Obstacle, start};
use crate::domain::ids::{Branch, Number};
use crate::domain::merge::NewPull;
use crate::domain::record::{Entry, Journal, Purpose, Verb};
use crate::policy::AgentSpec;
use crate::rules::job::Task;
use crate::rules::ledger::Ledger;
use crate::rules::rally::Rally;
use crate::rules::snapshot::Origin;
use crate::rules::step::{Effect, Wording};

const PREFIX: &str = "rally/issue-";

pub fn branch_for(issue: Number) -> Branch {
    Branch::new(format!("{PREFIX}{issue}"))
}

pub fn issue_of(branch: &Branch) -> Option<Number> {
    let issue = branch.as_ref().strip_prefix(PREFIX)?.parse().ok().map(Number)?;
    (branch_for(issue) == *branch).then_some(issue)
}

/// Who asked for the work on an issue's branch, by that issue's journal.
pub fn origin(issue: Number, journal: &Journal) -> Option<Origin> {
    let ledger = Ledger(&journal.records);
    let asks = ledger.granted().filter(|it| matches!(it.verb, Verb::Fix { .. }));
    let askers = asks.map(|it| it.actor.clone()).collect();
    ledger.drafts().next().map(|_| Origin { issue, askers })
}

pub(super) fn assess(
    rally: &Rally<'_>,
    agent: &AgentSpec,
    spell: &FixHistory,
    fixing: &mut Fixing,
) {
    let snapshot = rally.snapshot;
    if let Some(opened) = rally.ledger.openings().next() {
        fixing.state = FixState::Opened(*opened.it);
        return;
    }
    let has_branch = snapshot.branch_tip.is_some();
    if Chain::of(snapshot).is_some() || (has_branch && !fixing.landed.is_empty()) {
        let opened = snapshot.found.proposal.filter(|_| !fixing.landed.is_empty());
        fixing.unrecorded = opened.map(|pull| snapshot.decide(Entry::Opened(pull)));
        fixing.state = FixState::Waiting;
        return;
    }
    let stop = (has_branch.then_some(FixStop::Obstacle(Obstacle::BranchTaken)))
        .or(spell.setback.clone())
        .or((spell.used >= fixing.rallies.1).then_some(FixStop::Budget));
    match (stop, &snapshot.issue) {
        (Some(why), _) if spell.is_asked || spell.has_stopped => {
            fixing.unrecorded =
                spell.is_asked.then(|| snapshot.decide(Entry::Stopped(why.stop_kind())));
            fixing.state = FixState::Stopped { why, remaining: Vec::new() };
        }
        (None, Some(issue)) if spell.is_asked => {
            start(rally, agent, Purpose::Issue, Task::Issue(issue.clone()), fixing);
            fixing.state = FixState::Working(Vec::new());
        }
        _ => {}
    }
}

pub(super) fn proposal(rally: &Rally<'_>, words: &dyn Wording) -> Option<Effect> {
    let snapshot = rally.snapshot;
    let is_due = snapshot.branch_tip.is_some() && rally.ledger.openings().next().is_none();
    let draft = chain::landed(rally.ledger).last().filter(|_| is_due)?;
    let (title, body) = words.proposal(snapshot, draft);
    let (branch, target) = (snapshot.pull.branch.clone()?, snapshot.pull.target.clone());
    Some(Effect::Propose(NewPull { branch, target, title, body }))
}
