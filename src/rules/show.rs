//! The summary comment and the answers to commands.

use super::gate::Gate;
use super::lease::Quiet;
use super::marker::{self, Marker};
use super::snapshot::Snapshot;
use super::step::{Effect, Wording};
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

/// One answer for each comment that needs one. It is never edited or posted again.
pub fn answers(
    snapshot: &Snapshot,
    gate: &Gate,
    words: &dyn Wording,
    quiet: &Quiet,
) -> Vec<Effect> {
    let ledger = snapshot.ledger();
    let needs_one =
        |it: &Intent| it.refusal.is_some() || matches!(it.verb, Verb::Help | Verb::Reset { .. });
    let mut asked = std::collections::BTreeMap::<_, (usize, Vec<&Intent>)>::new();
    for intent in ledger.intents().filter(|intent| needs_one(intent)) {
        if let Cause::Comment(id, _) = intent.cause {
            asked.entry(id).or_insert((intent.line, Vec::new())).1.push(intent.it);
        }
    }
    let answer = |(id, (line, intents)): (_, (usize, Vec<&Intent>))| {
        let effect = marker::answer(id);
        let is_sent = snapshot.comment_for(&effect).is_some()
            || ledger.postings().any(|it| it.effect == effect);
        if is_sent || !quiet.allows(line) {
            return None;
        }
        comment(snapshot, &words.answer(snapshot, gate, &intents), Marker { effect, seen: None })
    };
    asked.into_iter().filter_map(answer).collect()
}
