//! Runs that are killed, doubled, refused or left without a reply, on a real Gitea.

mod crashes;
mod fixes;
mod network;
mod races;

use crate::contract::change;
use crate::support::branch::{Branch, JOURNAL};
use crate::support::forge::State;
use crate::support::pull::Pull;
use crate::support::world::World;

/// Two seats on two axes, and the judge.
const CALLS: usize = 5;

/// The agents' answers that the journal holds.
fn answers(journal: &Branch, pr: &Pull<'_>) -> usize {
    journal.count(pr.number, "review") + journal.count(pr.number, "judgement")
}

/// The rally on a [`change::faulty`] is over, and all that it posts is there exactly once.
#[track_caller]
fn assert_finished(world: &World, pr: &Pull<'_>) {
    assert_eq!(pr.state(), Some(State::Failure));
    let markers = ["claude-1", "gpt-1"].map(|model| format!("{model} / rally 1 / {}", pr.head()));
    assert_eq!(pr.markers(1), markers);
    assert!(pr.summary().body.contains(change::TITLE));
    assert_eq!(pr.bot_comments().len(), 3);
    assert_eq!(pr.threads().iter().map(|thread| thread.notes.len()).collect::<Vec<_>>(), [1]);
    assert_eq!(answers(&Branch::fetch(world, JOURNAL), pr), CALLS);
}
