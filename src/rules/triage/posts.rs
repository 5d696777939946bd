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

/// Our reply to an event, if there is one.
pub(super) fn sent(
    snapshot: &Snapshot,
    key: &EventKey,
    thread: Option<&Thread>,
) -> Option<CommentId> {
    let effect = marker::reply(key);
    let mut listed = thread.map_or(&snapshot.comments, |thread| &thread.notes).iter();
    let is_it = |note: &&_| snapshot.marker_of(note).is_some_and(|it| it.effect == effect);
    let recorded = || snapshot.ledger().postings().find(|it| it.effect == effect)?.comment;
    listed.find(is_it).map(|note| note.id).or_else(recorded)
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
    sent(snapshot, key, thread).map_or_else(|| Ok(reply(key, thread, text)), Err)
}

/// Closes each note whose outcome has landed.
pub fn records(snapshot: &Snapshot, inbox: &Inbox, words: &dyn Wording) -> Vec<Record> {
    let mut records = Vec::new();
    for row in &inbox.rows {
        let (Next::Respond(response), key) = (&row.next, &row.heard.key) else { continue };
        let reply = sent(snapshot, key, row.heard.thread.as_ref());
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
    let posted: HashSet<&Digest> = ledger.postings().map(|it| &it.it.effect).collect();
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
    let mut effects = Vec::new();
    for row in inbox.rows.iter().filter(|row| !matches!(row.next, Next::Unready(_))) {
        let heard = &row.heard;
        if heard.class.is_prefixed() || heard.class == Class::ReviewBot {
            effects.extend(react(&heard.key, heard.kind, heard.id));
        }
        let cause = || ledger.events().find(|it| it.key == heard.key).map_or(0, |it| it.line);
        if let Next::Respond(response) = &row.next
            && response.has_words()
            && quiet.allows(cause())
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
        let has_approved = snapshot.reviews.iter().any(|it| {
            it.author == *reviewer && it.stance == Some(Stance::Approve) && !it.dismissed
        });
        let is_due = !posted.contains(&effect) && inbox.escalation.is_none() && !has_approved;
        effects.extend(is_due.then(|| Effect::AskAgain { effect, reviewer: reviewer.clone() }));
    }
    effects
}
