//! Each note on a watched pull request reaches the webhook, always under one id.

use std::time::Duration;

use crate::sim::story::{Pr, Setting};
use crate::sim::world::{Check, Entry, Line, Violation, World, ensure};

/// A note this close to the start of its watch may seem to be older.
const CLOCK_ERROR: Duration = Duration::from_secs(3);

pub fn arrived(world: &mut World, pr: Pr, key: String, id: String) {
    world.log(|| format!("{key} of #{pr} is delivered"));
    let is_reused =
        world.evidence.delivered.iter().any(|(event, it)| *it == id && *event != (pr, key.clone()));
    let earlier = world.evidence.delivered.insert((pr, key.clone()), id.clone());
    world.count(if earlier.is_some() { "deliveries repeated" } else { "deliveries" });
    if is_reused || earlier.is_some_and(|it| it != id) {
        world.violate(Check::Undelivered, format!("{key} of #{pr} has no id of its own"));
    }
}

/// Whether a delivery may wait longer than an agent's attempt would.
pub fn has_backed_off(world: &World) -> bool {
    world
        .evidence
        .lines
        .iter()
        .flatten()
        .filter(|it| matches!(it.entry, Entry::FailedDelivery))
        .count()
        > 2
}

pub fn settled(world: &World, pr: Pr) -> Result<(), Violation> {
    let lines = &world.evidence.lines[pr];
    let find = |is_it: fn(&Line) -> bool| lines.iter().find(|it| is_it(it)).map(|it| it.landed);
    let start = find(|it| matches!(it.entry, Entry::WatchStart { is_inbox: false }));
    let Some(start) = start else { return Ok(()) };
    if world.trunk.now().has(Setting::Broken) {
        return Ok(());
    }
    let mut states = world.forge.0.iter();
    let end = states.find(|(_, forge)| forge.pulls.get(&pr).is_some_and(|it| !it.is_open));
    let is_watched =
        |time| start + CLOCK_ERROR < time && end.is_none_or(|(end, _)| time + CLOCK_ERROR < *end);
    for note in world.evidence.notes.iter().filter(|it| it.pr == pr && is_watched(it.written)) {
        let kind = if note.thread.is_some() { "pr_review_comment" } else { "issue_comment" };
        let has_arrived =
            world.evidence.delivered.contains_key(&(pr, format!("{kind}:{}", note.id)));
        ensure(has_arrived, Check::Undelivered, || format!("note {} never arrived", note.id))?;
    }
    Ok(())
}
