//! The choice of the notes that one run handles.

use std::collections::BTreeMap;

use super::class::Class;
use crate::domain::ids::{EventKey, ThreadId};

/// The unprefixed notes that one run takes up.
const CAP: usize = 5;

/// A note that triage may handle.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub key: EventKey,
    pub class: Class,
    /// `None` at the top level.
    pub thread: Option<Within>,
    pub progress: Stage,
}

#[derive(Clone, Debug)]
pub struct Within {
    pub id: ThreadId,
    /// It can be resolved, and is not.
    pub is_open: bool,
    /// A security bot has written in it, whatever became of that note.
    pub is_owned: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Fresh,
    /// Work on it is recorded or under way, so nothing newer takes its place.
    Begun,
    /// This run has closed it, and that has used its thread's turn and its share of the cap.
    Served,
    /// This run has failed at it, with the same effect. It stays open.
    Failed,
    Closed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dropped {
    Closed,
    /// Another note of its thread goes first.
    Arbitration,
    /// A security bot has written in its thread.
    SecurityBot,
    Cap,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Choice {
    /// Indices of candidates, oldest first.
    pub rows: Vec<usize>,
    pub suppressed: Vec<(usize, Dropped)>,
}

/// `candidates` are oldest first.
pub fn choose(candidates: &[Candidate]) -> Choice {
    let mut choice = Choice::default();
    let mut groups: BTreeMap<Result<&ThreadId, usize>, Vec<usize>> = BTreeMap::new();
    for (at, it) in candidates.iter().enumerate() {
        let is_open = it.thread.as_ref().is_some_and(|thread| thread.is_open);
        let is_owned = it.thread.as_ref().is_some_and(|thread| thread.is_owned);
        match it.progress {
            Stage::Fresh | Stage::Closed if !is_open && !it.class.is_prefixed() => {}
            Stage::Closed => choice.suppressed.push((at, Dropped::Closed)),
            Stage::Fresh
                if is_owned && matches!(it.class, Class::Unprefixed | Class::ReviewBot) =>
            {
                choice.suppressed.push((at, Dropped::SecurityBot));
            }
            _ => groups.entry(it.thread.as_ref().map(|it| &it.id).ok_or(at)).or_default().push(at),
        }
    }
    let mut winners = Vec::new();
    for group in groups.into_values() {
        let rank = |at: &usize| {
            let it = &candidates[*at];
            let has_turn = matches!(it.progress, Stage::Served | Stage::Failed);
            (it.progress == Stage::Begun, has_turn, it.class.is_prefixed(), *at)
        };
        let winner = group.iter().copied().max_by_key(rank);
        let is_loser = |at: &usize| {
            Some(*at) != winner && matches!(candidates[*at].progress, Stage::Fresh | Stage::Begun)
        };
        choice
            .suppressed
            .extend(group.iter().copied().filter(is_loser).map(|at| (at, Dropped::Arbitration)));
        winners.extend(winner);
    }
    winners.sort_unstable();
    let is_capped = |at: usize| candidates[at].class == Class::Unprefixed;
    let is_taken = |it: &&Candidate| {
        it.class == Class::Unprefixed && !matches!(it.progress, Stage::Fresh | Stage::Closed)
    };
    let mut room = CAP.saturating_sub(candidates.iter().filter(is_taken).count());
    for at in winners {
        match candidates[at].progress {
            Stage::Served | Stage::Failed | Stage::Closed => {}
            Stage::Fresh if is_capped(at) && room == 0 => {
                choice.suppressed.push((at, Dropped::Cap))
            }
            Stage::Fresh | Stage::Begun => {
                room -= usize::from(is_capped(at) && candidates[at].progress == Stage::Fresh);
                choice.rows.push(at);
            }
        }
    }
    choice.suppressed.sort_by_key(|(at, _)| *at);
    choice
}
