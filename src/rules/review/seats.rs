//! Who fills each seat, and how far they have got.

use std::sync::Arc;

use super::attempts::{Backlog, RetryState};
use super::parts::OwedPart;
use super::roster::RosterEntry;
use super::{attempts, parts, recheck, roster};
use crate::domain::grounds::Difference;
use crate::domain::ids::{AgentName, Model, RecordId};
use crate::domain::record::{Record, TaskKind};
use crate::policy::{AgentSpec, Publish};
use crate::rules::input::{Rally, Scope};

#[derive(Clone, Debug)]
pub struct Seat {
    pub name: AgentName,
    /// False for a bonus seat, whose failure blocks nothing.
    pub required: bool,
    /// Whether only a rule makes it required.
    pub is_added: bool,
    /// The files that it must read.
    pub scope: Arc<Scope>,
    /// Who fills it: the agent that it is named after, or a fallback.
    pub agent: AgentName,
    pub model: Model,
    pub progress: SeatProgress,
    /// How the grounds of its review have changed. `None` if they were not checked.
    pub differences: Option<Vec<Arc<Difference>>>,
    /// The calls that may be made now.
    pub due: Vec<OwedPart>,
    /// The record of a missing key or program, if the journal lacks it.
    pub unrecorded: Option<Record>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SeatProgress {
    Reviewing,
    /// Everything is read, and the seat's comment has yet to be read back from the forge.
    Publishing,
    /// With the record that it has read everything.
    Done(RecordId),
    Failed(RetryState),
    /// The change touches paths that neither the agent nor a fallback may see.
    Barred,
}

impl Seat {
    pub fn is_working(&self) -> bool {
        matches!(self.progress, SeatProgress::Reviewing | SeatProgress::Publishing)
    }

    /// Whether it has read its files, and owes an answer on their grounds.
    pub fn is_rechecking(&self) -> bool {
        self.due.iter().any(OwedPart::is_recheck)
    }

    pub fn is_done(&self) -> bool {
        matches!(self.progress, SeatProgress::Done(_))
    }
}

/// Fills each seat with its agent or a fallback. No agent fills two seats. Unless `may_recheck`, a
/// seat whose grounds have changed is asked nothing about them.
pub fn fill(rally: &Rally<'_>, roster: &[RosterEntry], may_recheck: bool) -> Vec<Seat> {
    let has_required_seat =
        |name: &AgentName| roster.iter().any(|it| it.required && it.name == *name);
    let mut seats: Vec<Seat> = Vec::new();
    for entry in roster {
        let mut free = roster::with_fallbacks(rally.policy, &entry.name);
        free.retain(|agent| {
            seats.iter().all(|seat| seat.agent != agent.name)
                && (agent.name == entry.name || !has_required_seat(&agent.name))
        });
        let Some(first) = free.first() else { continue };
        let permitted = free.iter().filter(|agent| !rally.bars(agent));
        let best = permitted
            .map(|agent| Candidate::of(rally, agent, entry, may_recheck))
            .min_by_key(Candidate::rank);
        let Candidate { agent, progress, backlog, differences } = best.unwrap_or(Candidate {
            agent: first,
            progress: SeatProgress::Barred,
            backlog: Backlog::default(),
            differences: None,
        });
        let must_wait = seats.iter().any(|seat| would_be_confused(rally, agent, seat));
        seats.push(Seat {
            name: entry.name.clone(),
            required: entry.required,
            is_added: entry.is_added,
            scope: entry.scope.clone(),
            agent: agent.name.clone(),
            model: agent.model.clone(),
            progress,
            differences,
            due: if must_wait { Vec::new() } else { backlog.due },
            unrecorded: backlog.unrecorded,
        });
    }
    seats
}

/// Two agents that post their own comments, and run the same model, start them with the same line.
/// Those could not be told apart, so such agents take turns.
fn would_be_confused(rally: &Rally<'_>, agent: &AgentSpec, other: &Seat) -> bool {
    let posts_itself = |agent: &AgentSpec| agent.publish != Publish::Rallygate;
    posts_itself(agent)
        && other.is_working()
        && other.model == agent.model
        && rally.policy.agent(&other.agent).is_some_and(posts_itself)
}

/// How far one agent would be if it filled a seat.
struct Candidate<'a> {
    agent: &'a AgentSpec,
    progress: SeatProgress,
    backlog: Backlog<OwedPart>,
    differences: Option<Vec<Arc<Difference>>>,
}

impl<'a> Candidate<'a> {
    fn of(rally: &Rally<'_>, agent: &'a AgentSpec, seat: &RosterEntry, may_recheck: bool) -> Self {
        let receipt = parts::receipt(rally, agent, &seat.scope);
        let has_read =
            receipt.or_else(|| parts::earlier_receipt(rally, agent, &seat.scope)).is_some();
        let mut owed = if has_read { Vec::new() } else { parts::owed(rally, agent, &seat.scope) };
        let differences = recheck::differences(rally, agent);
        if owed.is_empty() && may_recheck {
            owed.extend(differences.as_ref().and_then(|it| recheck::owed(rally, agent, it)));
        }
        if owed.is_empty() {
            let progress = receipt
                .map_or(SeatProgress::Publishing, |it| SeatProgress::Done(it.record.id.clone()));
            return Self { agent, progress, backlog: Backlog::default(), differences };
        }
        let backlog =
            attempts::backlog(rally, agent, TaskKind::Review, seat.required, owed, |part| {
                &part.job
            });
        let progress =
            backlog.stalled().cloned().map_or(SeatProgress::Reviewing, SeatProgress::Failed);
        Self { agent, progress, backlog, differences }
    }

    /// The lowest gets the seat: whoever is done, or nearest to it.
    fn rank(&self) -> impl Ord + use<> {
        let steps_left = match self.progress {
            SeatProgress::Done(_) => 0,
            SeatProgress::Publishing => 1,
            _ if self.backlog.due.iter().any(OwedPart::is_recheck) => 2,
            _ => 3,
        };
        (steps_left, self.backlog.rank())
    }
}
