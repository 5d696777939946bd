//! Names the agents that work on a change.

use super::grammar::list;
use crate::rules::publish::GateView;
use crate::rules::review::{Seat, SeatProgress};

/// Whether each agent's model follows its name. Comments show only the name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Models {
    Shown,
    Hidden,
}

/// Who reviews, who judges and who fixes.
pub fn panel(gate: &GateView, models: Models) -> String {
    let judge = gate.judge.as_ref().map_or("no judge".into(), |judge| format!("judged by {judge}"));
    let fix = gate.fix.as_ref().map(|fix| {
        let model = if models == Models::Hidden || fix.model.as_ref() == fix.agent.as_ref() {
            String::new()
        } else {
            format!(" ({})", fix.model)
        };
        format!("; fixes by {}{model}, at most {}", fix.agent, fix.most)
    });
    format!(
        "{}; {judge}{}",
        list(gate.seats.iter().map(|it| seat(it, models))),
        fix.unwrap_or_default()
    )
}

fn seat(seat: &Seat, models: Models) -> String {
    let mut notes = vec![seat.model.to_string()];
    notes.retain(|model| models == Models::Shown && model != seat.agent.as_ref());
    notes.extend((seat.agent != seat.name).then(|| format!("for {}", seat.name)));
    notes.extend((!seat.required).then(|| "bonus".to_owned()));
    notes.extend(
        matches!(seat.progress, SeatProgress::Failed(_) | SeatProgress::Barred)
            .then(|| "no review".to_owned()),
    );
    if notes.is_empty() {
        seat.agent.to_string()
    } else {
        format!("{} ({})", seat.agent, notes.join(", "))
    }
}
