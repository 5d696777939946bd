//! What reviewers and the judge had to do without, according to their recorded calls.

use std::collections::BTreeSet;

use super::seats::Seat;
use super::{parts, setup};
use crate::domain::finding::LostAbility;
use crate::domain::ids::AgentName;
use crate::domain::record::AgentCall;
use crate::rules::input::Rally;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Loss {
    pub agent: AgentName,
    pub ability: LostAbility,
}

/// The losses in the calls that the gate rests on, each once.
pub fn all(rally: &Rally<'_>, seats: &[Seat]) -> BTreeSet<Loss> {
    let rulings = rally.journal.judgements().filter(|it| it.identity == *rally.identity);
    let mut calls: Vec<&AgentCall> = rulings.map(|row| &row.it.by).collect();
    for agent in seats.iter().filter_map(|seat| rally.policy.agent(&seat.agent)) {
        calls.extend(parts::answers(rally, agent).iter().map(|row| &row.it.by));
        // After a push, a seat reads only what changed, so its earlier answers still count.
        if rally.round == 0 {
            let setups = setup::all(rally, agent);
            let earlier = rally.journal.reviews().map(|row| row.it);
            let its_own =
                earlier.filter(|it| it.by.agent == agent.name && setups.contains(&it.of.setup));
            calls.extend(its_own.map(|review| &review.by));
        }
    }
    let losses = calls.into_iter().flat_map(|call| {
        call.lost.iter().map(|ability| Loss { agent: call.agent.clone(), ability: *ability })
    });
    losses.collect()
}
