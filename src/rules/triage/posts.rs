//! What triage writes, and in what order: the reply, the record that closes the note, the reaction.

use std::collections::{HashMap, HashSet};

use super::next::{Next, Response};
use super::{Class, Inbox, class_of};
use crate::domain::facts::{Stance, Thread};
use crate::domain::ids::{CommentId, Digest, EventKey, Login};
use crate::domain::record::{Entry, Record, Resolved};
use crate::domain::text;
use crate::domain::triage::Handling;
use crate::domain::watch::EventKind;
use crate::rules::lease::Quiet;
use crate::rules::marker::{self, Marker};
use crate::rules::snapshot::Snapshot;
use crate::rules::step::{Effect, Wording};
use crate::rules::{notes, watch};

/// What we have posted, by its marker or by the journal. A reply that was deleted still counts.
pub(super) struct Sent(HashMap<Digest, CommentId>);

impl Sent {
    pub(super) fn of(snapshot: &Snapshot) -> Self {
        let recorded =
            snapshot.ledger().posts().filter_map(|it| Some((it.effect.clone(), it.comment?)));
        let notes = snapshot.threads.iter().flat_map(|it| &it.notes).chain(&snapshot.comments);
        let shown = notes.filter_map(|note| Some((snapshot.marker_of(note)?.effect, note.id)));
        Self(recorded.chain(shown).collect())
    }

    pub(super) fn reply_to(&self, key: &EventKey) -> Option<CommentId> {
        self.0.get(&marker::reply(key)).copied()
    }
}

fn reply(key: &EventKey, thread: Option<&Thread>, text: &str) -> Effect {
    let effect = marker::reply(key);
    let body = marker::attach(text, &Marker { effect: effect.clone(), seen: None });
    match thread {
        Some(thread) => Effect::Reply { effect, thread: thread.clone(), body },
        None => Effect::Comment { effect, existing: None, body },
    }
}

/// The write that a person's reply to an event needs, or the id of the reply that it has.
pub fn reply_effect(snapshot: &Snapshot, key: &EventKey, text: &str) -> Result<Effect, CommentId> {
    let thread =
        notes::all(snapshot).into_iter().find(|note| note.key == *key).and_then(|it| it.thread);
    Sent::of(snapshot).reply_to(key).map_or_else(|| Ok(reply(key, thread, text)), Err)
}

/// Closes each note whose outcome has landed.
pub fn records(snapshot: &Snapshot, inbox: &Inbox, words: &dyn Wording) -> Vec<Record> {
    if inbox.rows.is_empty() {
        return Vec::new();
    }
    let (mut records, sent) = (Vec::new(), Sent::of(snapshot));
    for row in &inbox.rows {
        let (Next::Respond(response), key) = (&row.next, &row.heard.key) else { continue };
        let reply = sent.reply_to(key);
        if reply.is_none() && response.has_words() {
            continue;
        }
        let (decision, handling) = response.decision();
        let resolved = Resolved {
            key: key.clone(),
            decision,
            reason: text::gist(&words.closing(response)),
            reply,
            by: snapshot.repository.me.clone(),
            run: snapshot.run.id.clone(),
            handling: Some(handling),
        };
        records.push(Record::new(&[key.as_ref()], snapshot.now, Entry::Resolved(resolved)));
        let inbox = watch::live_inbox(snapshot).filter(|_| matches!(response, Response::Escalated));
        records.extend(
            inbox.map(|it| {
                watch::pause(snapshot, it.watch.id, row.heard.author.clone(), key.clone())
            }),
        );
    }
    records
}

pub fn effects(
    snapshot: &Snapshot,
    inbox: &Inbox,
    words: &dyn Wording,
    quiet: &Quiet,
) -> Vec<Effect> {
    let ledger = snapshot.ledger();
    let posted: HashSet<&Digest> = ledger.posts().map(|it| &it.it.effect).collect();
    let react = |key: &EventKey, kind, id| {
        let (effect, in_thread) =
            (Digest::of(["react", key.as_ref()]), kind == EventKind::ReviewComment);
        // A review's own text takes no reaction.
        (kind != EventKind::Review && !posted.contains(&effect)).then_some(Effect::React {
            effect,
            id,
            in_thread,
        })
    };
    let recorded: HashMap<_, _> = ledger.events().rev().map(|it| (&it.it.key, it.line)).collect();
    let mut effects = Vec::new();
    for row in inbox.rows.iter().filter(|row| !matches!(row.next, Next::Unready(_))) {
        let heard = &row.heard;
        if heard.class.is_prefixed() || heard.class == Class::ReviewBot {
            effects.extend(react(&heard.key, heard.kind, heard.id));
        }
        if let Next::Respond(response) = &row.next
            && response.has_words()
            && quiet.allows(recorded.get(&heard.key).copied().unwrap_or(0))
        {
            effects.push(reply(
                &heard.key,
                heard.thread.as_ref(),
                &words.reply(snapshot, heard, response),
            ));
        }
    }

    let handled: HashMap<_, _> = ledger
        .resolutions()
        .filter(|it| it.handling.is_some())
        .map(|it| (&it.it.key, it))
        .collect();
    let notes = if handled.is_empty() { Vec::new() } else { notes::all(snapshot) };
    let mut answered: Vec<(&Login, usize)> = Vec::new();
    for (note, resolved) in notes.iter().filter_map(|note| Some((note, handled.get(&note.key)?))) {
        effects.extend(react(&note.key, note.kind, note.id));
        let is_reviewer = *note.author != snapshot.pull.author
            && *note.author != snapshot.repository.me
            && class_of(snapshot, note) != Some(Class::ReviewBot);
        if is_reviewer && matches!(resolved.handling, Some(Handling::Fix | Handling::Answer)) {
            match answered.iter_mut().find(|(who, _)| *who == note.author) {
                Some((_, line)) => *line = resolved.line.max(*line),
                None => answered.push((note.author, resolved.line)),
            }
        }
    }
    // Once for all of a reviewer's notes, when the last of them is closed.
    for (reviewer, line) in answered.into_iter().filter(|(who, _)| !inbox.waiting.contains(who)) {
        let effect = Digest::of(["again", ledger.0[line].id.as_ref()]);
        // On GitLab, asking again takes an approval away.
        let verdict =
            snapshot.reviews.iter().rfind(|it| it.author == *reviewer && it.stance.is_some());
        let has_approved =
            verdict.is_some_and(|it| it.stance == Some(Stance::Approve) && !it.dismissed);
        // A paused inbox does not tell which of their notes are still open.
        let is_due =
            !posted.contains(&effect) && !has_approved && !watch::is_inbox_paused(snapshot);
        effects.extend(is_due.then(|| Effect::AskAgain { effect, reviewer: reviewer.clone() }));
    }
    effects
}
