//! What the reviews of several past changes add up to.

use super::view::GateView;
use crate::domain::finding::Severity;
use crate::rules::input::Spending;
use crate::rules::verdict::Blocker;

/// Each change counts under exactly one of `passed`, `blocked`, `for_a_person` and `unfinished`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TrialTotals {
    pub changes: usize,
    pub passed: usize,
    pub blocked: usize,
    /// Nothing blocks, but a file that no reviewer could read needs a person.
    pub for_a_person: usize,
    pub unfinished: usize,
    /// The findings that stand, by severity.
    pub blockers: usize,
    pub shoulds: usize,
    pub nits: usize,
    pub spent: Spending,
}

impl TrialTotals {
    /// `None` stands for a change that could not be read.
    pub fn of<'a>(gates: impl Iterator<Item = Option<&'a GateView>>) -> Self {
        let mut totals = Self::default();
        for gate in gates {
            totals.changes += 1;
            match gate {
                Some(gate) => totals.add(gate),
                None => totals.unfinished += 1,
            }
        }
        totals
    }

    fn add(&mut self, gate: &GateView) {
        *match &gate.blockers[..] {
            [] => &mut self.passed,
            [Blocker::Findings(_) | Blocker::BreaksPolicy(_), ..] => &mut self.blocked,
            all if all.iter().all(|it| it.owed().is_some()) => &mut self.for_a_person,
            _ => &mut self.unfinished,
        } += 1;
        for finding in gate.findings.iter().filter(|it| it.is_open() && it.upheld) {
            *match finding.claim.severity {
                Severity::Blocker => &mut self.blockers,
                Severity::Should => &mut self.shoulds,
                Severity::Nit => &mut self.nits,
            } += 1;
        }
        self.spent = self.spent + gate.bill.total;
    }
}
