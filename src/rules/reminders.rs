//! When a sweep reminds people of the verdicts that they owe.

use jiff::Timestamp;

use super::gate::Gate;
use super::lease::Quiet;
use super::people::RoleStatus;
use super::show;
use super::snapshot::{Mode, Snapshot};
use super::step::{Effect, Wording};
use crate::domain::facts::State;
use crate::domain::ids::Digest;

fn effect(number: usize) -> Digest {
    Digest::of(["reminder", &number.to_string()])
}

/// When each reminder so far was sent.
fn sent(snapshot: &Snapshot) -> Vec<Timestamp> {
    let at = |effect: Digest| {
        let recorded = snapshot.ledger().posts().find(|it| it.effect == effect);
        let listed = || snapshot.comment_for(&effect).map(|(comment, _)| comment.created_at);
        recorded.map(|it| it.record.at).or_else(listed)
    };
    (0..).map(effect).map_while(at).collect()
}

/// Each role that someone in particular owes, with the time of its next reminder.
fn schedule<'a>(snapshot: &Snapshot, gate: &'a Gate) -> Vec<(&'a RoleStatus, Timestamp)> {
    let interval = snapshot.valid_policy().and_then(|policy| policy.remind_after);
    let is_their_turn =
        snapshot.abilities.hosted && !snapshot.pull.draft && gate.own_state == State::Pending;
    let Some(interval) = interval.filter(|_| is_their_turn) else { return Vec::new() };
    let due = |owed: &'a RoleStatus| {
        let waiting = snapshot.ledger().gates().rev();
        let since = waiting
            .take_while(|it| it.state == State::Pending && it.owed.contains(&owed.role.name))
            .last()?;
        let since = sent(snapshot).pop().map_or(since.record.at, |last| last.max(since.record.at));
        Some((owed, since.checked_add(interval).ok()?))
    };
    gate.owed().filter(|it| !it.candidates.is_empty()).filter_map(due).collect()
}

pub fn next_at(snapshot: &Snapshot, gate: &Gate) -> Option<Timestamp> {
    schedule(snapshot, gate).into_iter().map(|(_, at)| at).min()
}

pub fn due(snapshot: &Snapshot, gate: &Gate, words: &dyn Wording, quiet: &Quiet) -> Option<Effect> {
    if snapshot.run.mode != Mode::Sweep {
        return None;
    }
    let due = schedule(snapshot, gate).into_iter().filter(|(_, at)| *at <= snapshot.now);
    let due: Vec<&RoleStatus> = due.map(|(owed, _)| owed).collect();
    if due.is_empty() || !quiet.allows(0) {
        return None;
    }
    show::once(snapshot, effect(sent(snapshot).len()), || words.reminder(snapshot, &due))
}
