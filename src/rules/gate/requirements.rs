//! Seats and roles as one list of requirements, each by its name.

use super::Gate;
use crate::domain::facts::State;
use crate::domain::list::distinct;
use crate::rules::findings::Finding;
use crate::rules::people::Objection;
use crate::rules::reason::Reason;
use crate::rules::seats::{Progress, Seat};

#[derive(Debug, Default)]
pub struct Requirements {
    pub required: Vec<String>,
    pub approvals: Vec<String>,
    /// Also `@user`, for an objection by someone who holds no role.
    pub changes: Vec<String>,
    pub pending: Vec<String>,
}

impl Gate {
    pub fn requirements(&self) -> Requirements {
        let mut all = Requirements::default();
        for seat in &self.seats {
            let (name, approves, objects) =
                (seat.name.to_string(), self.approves(seat), self.asks_changes(seat));
            let is_owed = (seat.progress != Progress::Done || !(approves || objects))
                && self.own_state != State::Approved;
            all.required.extend(seat.required.then(|| name.clone()));
            all.approvals.extend((seat.required && approves).then(|| name.clone()));
            all.pending.extend((seat.required && is_owed).then(|| name.clone()));
            all.changes.extend(objects.then_some(name));
        }
        for it in &self.tally.roles {
            all.required.push(it.role.name.to_string());
            all.approvals
                .extend((it.is_met() && !it.is_objected).then(|| it.role.name.to_string()));
        }
        for reason in &self.reasons {
            match reason {
                Reason::Objected(it) if !it.roles.is_empty() => {
                    all.changes.extend(it.roles.iter().map(ToString::to_string));
                }
                Reason::Objected(Objection { by, .. }) | Reason::Raised(_, by) => {
                    all.changes.push(format!("@{by}"));
                }
                Reason::Owed(it) => all.pending.push(it.role.name.to_string()),
                Reason::Sealed(sealed) => {
                    all.required = sealed.roles.iter().map(ToString::to_string).collect();
                    all.approvals.clone_from(&all.required);
                }
                _ => {}
            }
        }
        Requirements { changes: distinct(all.changes), ..all }
    }

    /// Whether this seat stands behind a finding that blocks.
    fn asks_changes(&self, seat: &Seat) -> bool {
        let is_its = |finding: &Finding| {
            finding.reviewers.contains(&seat.agent) || finding.reviewers.contains(&seat.name)
        };
        self.findings
            .iter()
            .any(|finding| finding.blocks && finding.person.is_none() && is_its(finding))
    }

    /// Whether this seat has finished, and nothing that it raised blocks or awaits the judge.
    pub fn approves(&self, seat: &Seat) -> bool {
        let is_in_doubt =
            |finding: &Finding| finding.unjudged && finding.reviewers.contains(&seat.agent);
        seat.progress == Progress::Done
            && !self.asks_changes(seat)
            && !self.findings.iter().any(is_in_doubt)
    }
}
