//! The summary comment and the answers to commands.

use super::gate::Gate;
use super::lease::Quiet;
use super::ledger::Row;
use super::marker::{self, Marker};
use super::snapshot::Snapshot;
use super::step::{Effect, Wording};
use crate::domain::ids::{CommentId, Digest};
use crate::domain::record::{Cause, Intent, Verb};

/// The write that a comment needs, if any.
pub fn comment(snapshot: &Snapshot, text: &str, marker: Marker) -> Option<Effect> {
    let body = marker::attach(text, &marker);
    let existing = match snapshot.comment_for(&marker.effect) {
        Some((listed, _)) if marker::same_text(&listed.body, &body) => return None,
        Some((listed, _)) => Some(listed.id),
        None => snapshot
            .ledger()
            .posted(&marker.effect, &snapshot.repository.me)
            .and_then(|it| it.comment),
    };
    Some(Effect::Comment { effect: marker.effect, existing, body })
}

pub fn summary(
    snapshot: &Snapshot,
    gate: &Gate,
    words: &dyn Wording,
    quiet: &Quiet,
) -> Option<Effect> {
    let effect = marker::summary();
    let shown = snapshot.comment_for(&effect).map(|(_, marker)| marker.seen);
    let seen = match snapshot.damage() {
        // Without a lease nothing is created, and the evidence of a rewind is kept.
        Some(_) => shown.clone()?,
        None => snapshot.ledger().gates().next_back().map(|gate| gate.record.id.clone()),
    };
    // While agents work, one edit for each state is enough.
    if gate.busy && shown.as_ref() == Some(&seen) {
        return None;
    }
    let text = words.summary(snapshot, gate, snapshot.abilities.body_chars - marker::LENGTH);
    let cause = snapshot.ledger().gates().next().map_or(0, |gate| gate.line);
    comment(snapshot, &text, Marker { effect, seen })
        .filter(|effect| !effect.is_new_comment() || quiet.allows(cause))
}

/// A comment that is posted once, and never edited or posted again.
pub fn once(snapshot: &Snapshot, effect: Digest, text: impl FnOnce() -> String) -> Option<Effect> {
    let is_sent = snapshot.ledger().posts().any(|it| it.effect == effect)
        || snapshot.comment_for(&effect).is_some();
    if is_sent { None } else { comment(snapshot, &text(), Marker { effect, seen: None }) }
}

/// For each comment with commands, one answer where one is needed, and otherwise a reaction.
pub fn answers(
    snapshot: &Snapshot,
    gate: &Gate,
    words: &dyn Wording,
    quiet: &Quiet,
) -> Vec<Effect> {
    let needs_one = |it: &Intent| {
        it.refusal.is_some()
            || matches!(it.verb, Verb::Help | Verb::Reset { .. } | Verb::Request { .. })
    };
    let intents: Vec<_> = snapshot.ledger().intents().collect();
    let asked = intents.chunk_by(|a, b| marker::answer(&a.cause) == marker::answer(&b.cause));
    let respond = |intents: &[Row<'_, Intent>]| {
        let first = intents.first()?;
        let effect = marker::answer(&first.cause)?;
        let answered: Vec<&Intent> =
            intents.iter().map(|it| it.it).filter(|it| needs_one(it)).collect();
        match first.cause {
            Cause::Comment(id, _) if answered.is_empty() => reaction(snapshot, id, effect),
            _ if answered.is_empty() => None,
            _ => once(snapshot, effect, || words.answer(snapshot, gate, &answered))
                .filter(|_| quiet.allows(first.line)),
        }
    };
    asked.filter_map(respond).collect()
}

/// Our reaction to a comment or a note, if that still exists and has none.
fn reaction(snapshot: &Snapshot, id: CommentId, effect: Digest) -> Option<Effect> {
    if snapshot.ledger().posts().any(|it| it.effect == effect) {
        return None;
    }
    let in_thread = snapshot.comments.iter().all(|comment| comment.id != id);
    let mut notes = snapshot.threads.iter().flat_map(|thread| &thread.notes);
    (!in_thread || notes.any(|note| note.id == id)).then_some(Effect::React {
        effect,
        id,
        in_thread,
    })
}
