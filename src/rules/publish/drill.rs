//! How a panel did on commits that later proved to be the cause of a bug.

use std::collections::{BTreeMap, BTreeSet};

use super::view::GateView;
use crate::domain::ids::AgentName;
use crate::domain::regression::Regression;
use crate::rules::input::Spending;
use crate::rules::review::Finding;

/// How one review did.
#[derive(Clone, Debug, Default)]
pub struct Score {
    /// The agents that read the whole commit.
    pub reviewed_by: BTreeSet<AgentName>,
    /// Those of them that reported something at the lines which were later mended.
    pub flagged_by: BTreeSet<AgentName>,
    /// Whether such a finding would have held the gate.
    pub is_blocked: bool,
    pub costs: BTreeMap<AgentName, Spending>,
}

impl Score {
    pub fn of(regression: &Regression, gate: &GateView) -> Self {
        let is_there = |finding: &&Finding| {
            let mut related = finding.claim.related.iter();
            regression.is_mended_near(&finding.place.path, finding.place.lines)
                || related.any(|it| regression.is_mended_near(&it.path, (it.line, it.line)))
        };
        let hits = || gate.findings.iter().filter(is_there);
        let done = gate.seats.iter().filter(|seat| seat.is_done());
        let reviewed_by: BTreeSet<AgentName> = done.map(|seat| seat.agent.clone()).collect();
        let flagged_by =
            hits().flat_map(|it| it.reviewers.intersection(&reviewed_by)).cloned().collect();
        let (is_blocked, costs) = (hits().any(Finding::blocks), gate.bill.by_agent.clone());
        Self { reviewed_by, flagged_by, is_blocked, costs }
    }
}

/// The sums for one agent, or for the whole panel.
#[derive(Clone, Copy, Debug, Default)]
pub struct Total {
    pub reviewed: usize,
    pub flagged: usize,
    pub spent: Spending,
}

#[derive(Debug, Default)]
pub struct Totals {
    /// An agent that only judged has reviewed none.
    pub agents: BTreeMap<AgentName, Total>,
    pub panel: Total,
    pub blocked: usize,
}

impl Totals {
    pub fn of<'a>(scores: impl Iterator<Item = &'a Score>) -> Self {
        let mut totals = Self::default();
        for score in scores {
            for (agent, spent) in &score.costs {
                let total = totals.agents.entry(agent.clone()).or_default();
                total.reviewed += usize::from(score.reviewed_by.contains(agent));
                total.flagged += usize::from(score.flagged_by.contains(agent));
                (total.spent, totals.panel.spent) =
                    (total.spent + *spent, totals.panel.spent + *spent);
            }
            totals.panel.reviewed += usize::from(!score.reviewed_by.is_empty());
            totals.panel.flagged += usize::from(!score.flagged_by.is_empty());
            totals.blocked += usize::from(score.is_blocked);
        }
        totals
    }
}
