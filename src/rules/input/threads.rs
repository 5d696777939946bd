//! Finds our inline threads on the forge, and what people replied in them.

use super::command;
use super::notes::SecurityReports;
use super::snapshot::Snapshot;
use crate::domain::digest::EffectId;
use crate::domain::facts::{Comment, Thread};

/// Our note with this effect id, and the thread that holds it. On Gitea, all notes on one line
/// share a thread.
pub fn find<'a>(snapshot: &'a Snapshot, effect: &EffectId) -> Option<(&'a Thread, &'a Comment)> {
    let mut notes = snapshot
        .threads
        .iter()
        .flat_map(|thread| thread.notes.iter().map(move |note| (thread, note)));
    notes.find(|(_, note)| snapshot.marker_of(note).is_some_and(|marker| marker.effect == *effect))
}

/// What others wrote in a thread after our first note there.
pub fn responses<'a>(
    snapshot: &'a Snapshot,
    thread: &'a Thread,
) -> impl Iterator<Item = &'a Comment> {
    let after_ours = thread.notes.iter().skip_while(|note| snapshot.marker_of(note).is_none());
    after_ours.filter(|note| snapshot.marker_of(note).is_none())
}

/// What the author or a writer replied to a finding, oldest first. A command is no reply.
pub fn replies<'a>(snapshot: &'a Snapshot, effect: &EffectId) -> Vec<&'a Comment> {
    let Some((thread, ours)) = find(snapshot, effect) else { return Vec::new() };
    // What follows a security bot's note may repeat it, so the judge must not read that.
    let bot = thread.notes.iter().find(|it| snapshot.is_security_bot(&it.author));
    let reports = SecurityReports::of(snapshot);
    let counts = |note: &&Comment| {
        note.id > ours.id
            && (note.author == snapshot.pull.author || snapshot.is_writer(&note.author))
            && bot.is_none_or(|bot| note.id < bot.id)
            && !reports.are_quoted_in(&note.body)
            && command::in_comment(&note.body).is_empty()
    };
    responses(snapshot, thread).filter(counts).collect()
}
