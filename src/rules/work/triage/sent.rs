//! Finds out which notes we have already replied to.

use std::collections::HashMap;

use crate::domain::digest::EffectId;
use crate::domain::ids::{CommentId, EventKey};
use crate::rules::input::{Input, marker};

/// The ids of our comments, known from their markers or from the journal. A reply that was deleted
/// therefore still counts.
pub struct SentReplies(HashMap<EffectId, CommentId>);

impl SentReplies {
    pub fn of(input: &Input<'_>) -> Self {
        let recorded =
            input.journal.posts().filter_map(|it| Some((it.effect.clone(), it.comment?)));
        let notes = input.threads.iter().flat_map(|it| &it.notes).chain(&input.comments);
        let shown = notes.filter_map(|note| Some((input.marker_of(note)?.effect, note.id)));
        Self(recorded.chain(shown).collect())
    }

    pub fn reply_to(&self, key: &EventKey) -> Option<CommentId> {
        self.0.get(&marker::reply(key)).copied()
    }
}
