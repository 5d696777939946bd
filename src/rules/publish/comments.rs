//! The summary comment, and the answers to commands.

use super::effect::Effect;
use super::hold::{Post, PostHold};
use super::view::GateView;
use super::wording::Wording;
use crate::domain::digest::EffectId;
use crate::domain::facts::{PullState, State};
use crate::domain::ids::CommentId;
use crate::domain::record::{Cause, Intent, Posted, Verb};
use crate::rules::input::{Input, Marker, Row, marker};

/// The write that makes our comment with this marker say `text`, unless it does.
pub(super) fn ensure(input: &Input<'_>, text: &str, marker: Marker) -> Option<Effect> {
    let body = marker::attach(text, &marker);
    let is_it =
        |it: &Row<'_, Posted>| it.effect == marker.effect && it.author == input.repository.me;
    let existing = match input.comment_for(&marker.effect) {
        Some((listed, _)) if marker::same_text(&listed.body, &body) => return None,
        Some((listed, _)) => Some(listed.id),
        // The forge's list may lag behind our own post.
        None => input.journal.posts().rfind(is_it).and_then(|posted| posted.comment),
    };
    Some(Effect::Comment { effect: marker.effect, existing, body })
}

/// A comment that is posted once, and never edited or posted again.
pub(super) fn once(
    input: &Input<'_>,
    effect: EffectId,
    text: impl FnOnce() -> String,
) -> Option<Effect> {
    if input.journal.has_posted(&effect) || input.comment_for(&effect).is_some() {
        return None;
    }
    ensure(input, &text(), Marker { effect, seen: None })
}

pub fn summary(input: &Input<'_>, gate: &GateView, words: &dyn Wording) -> Option<Effect> {
    let effect = marker::summary();
    let shown = input.comment_for(&effect).map(|(_, marker)| marker.seen);
    let seen = match input.damage {
        // With a damaged journal there is no lease, so an existing summary is edited and none is
        // posted. It keeps its marker, which is the evidence of a rewind.
        Some(_) => shown.clone()?,
        None => input.journal.gates().next_back().map(|gate| gate.record.id.clone()),
    };
    // While agents work, one edit for each recorded state is enough.
    if gate.busy && shown.as_ref() == Some(&seen) {
        return None;
    }
    let text = words.summary(input, gate, input.abilities.body_chars - marker::LENGTH);
    ensure(input, &text, Marker { effect, seen })
}

/// The edit that makes the summary say that the pull request was merged without a pass. It is owed
/// until the end is recorded.
pub fn after_merge(input: &Input<'_>, gate: &GateView, words: &dyn Wording) -> Option<Effect> {
    let is_news = input.journal.gates().next_back().is_some_and(|it| it.pull != PullState::Merged);
    let is_owed = is_news && input.pull.state == PullState::Merged && gate.state != State::Approved;
    let has_summary = input.comment_for(&marker::summary()).is_some();
    if is_owed && has_summary { summary(input, gate, words) } else { None }
}

/// For each comment with commands: one answer where one is needed, and otherwise a reaction.
pub(super) fn answers(
    input: &Input<'_>,
    gate: &GateView,
    words: &dyn Wording,
    hold: &PostHold,
) -> Vec<Post> {
    let needs_answer = |it: &&Intent| {
        it.refusal.is_some()
            || matches!(it.verb, Verb::Help | Verb::Reset { .. } | Verb::Request { .. })
    };
    let respond =
        |intents: &[Row<'_, Intent>]| {
            let first = intents.first()?;
            let effect = marker::answer(&first.cause)?;
            let answered: Vec<&Intent> =
                intents.iter().map(|row| row.it).filter(needs_answer).collect();
            match first.cause {
                Cause::Comment(id, _) if answered.is_empty() => {
                    reaction(input, id, effect).map(Post::now)
                }
                _ if answered.is_empty() => None,
                _ => Some(hold.post(
                    first.line,
                    once(input, effect, || words.answer(input, gate, &answered))?,
                )),
            }
        };
    let intents: Vec<_> = input.journal.intents().collect();
    let by_comment = intents.chunk_by(|a, b| marker::answer(&a.cause) == marker::answer(&b.cause));
    by_comment.filter_map(respond).collect()
}

/// Our reaction to a comment or a note, if that still exists and has none.
fn reaction(input: &Input<'_>, id: CommentId, effect: EffectId) -> Option<Effect> {
    if input.journal.has_posted(&effect) {
        return None;
    }
    let in_thread = input.comments.iter().all(|comment| comment.id != id);
    let mut notes = input.threads.iter().flat_map(|thread| &thread.notes);
    let exists = !in_thread || notes.any(|note| note.id == id);
    exists.then_some(Effect::React { effect, id, in_thread })
}
