//! Seats and roles as one list of requirements, each by its name.

use super::notice::Notice;
use super::view::GateView;
use crate::domain::facts::State;
use crate::domain::list::distinct;
use crate::rules::people::Objection;
use crate::rules::review::Seat;
use crate::rules::verdict::Blocker;

#[derive(Debug, Default)]
pub struct Requirements {
    pub required: Vec<String>,
    pub approvals: Vec<String>,
    /// Also `@user`, for an objection by someone who holds no role.
    pub changes: Vec<String>,
    pub pending: Vec<String>,
}

impl Requirements {
    pub fn of(gate: &GateView) -> Self {
        let mut all = Self::default();
        for seat in &gate.seats {
            all.add_seat(gate, seat);
        }
        for it in &gate.tally.roles {
            all.required.push(it.role.name.to_string());
            if it.is_met() && !it.is_objected {
                all.approvals.push(it.role.name.to_string());
            }
        }
        for blocker in &gate.blockers {
            match blocker {
                Blocker::Objected(it) if !it.roles.is_empty() => {
                    all.changes.extend(it.roles.iter().map(ToString::to_string));
                }
                Blocker::Objected(Objection { by, .. }) | Blocker::BlockingNote(_, by) => {
                    all.changes.push(format!("@{by}"));
                }
                Blocker::Owed(it) => all.pending.push(it.role.name.to_string()),
                _ => {}
            }
        }
        if let [Notice::Sealed(sealed)] = &gate.notices[..] {
            all.required = sealed.roles.iter().map(ToString::to_string).collect();
            all.approvals.clone_from(&all.required);
        }
        Self { changes: distinct(all.changes), ..all }
    }

    fn add_seat(&mut self, gate: &GateView, seat: &Seat) {
        // A seat that a fallback has filled goes by the name of the agent that answered.
        let name = if seat.is_done() { &seat.agent } else { &seat.name }.to_string();
        let (approves, objects) = (gate.approves(seat), gate.asks_for_changes(seat));
        if objects {
            self.changes.push(name.clone());
        }
        if !seat.required {
            return;
        }
        let has_decided = seat.is_done() && (approves || objects);
        if approves {
            self.approvals.push(name.clone());
        } else if !has_decided && gate.own_state != State::Approved {
            self.pending.push(name.clone());
        }
        self.required.push(name);
    }
}
