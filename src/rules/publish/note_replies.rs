//! What triage writes for a note, in this order: the reply, the record that closes the note, and the
//! reaction.

use std::collections::{HashMap, HashSet};

use super::effect::Effect;
use super::hold::{Post, PostHold};
use super::wording::Wording;
use crate::domain::digest::EffectId;
use crate::domain::facts::{Stance, Thread};
use crate::domain::ids::{CommentId, EventKey, Login};
use crate::domain::list::distinct;
use crate::domain::record::{Entry, Record, Resolved, WatchMove};
use crate::domain::text;
use crate::domain::triage::Handling;
use crate::domain::watch::EventKind;
use crate::rules::input::{ForgeNote, Input, Marker, NoteClass, Row, marker};
use crate::rules::work::triage::{Inbox, InboxItem, NoteStep, Response, SentReplies};

fn reply(key: &EventKey, thread: Option<&Thread>, text: &str) -> Effect {
    reply_with(marker::reply(key), thread, text)
}

/// A new post in this thread or, without one, at the top level.
pub(super) fn reply_with(effect: EffectId, thread: Option<&Thread>, text: &str) -> Effect {
    let body = marker::attach(text, &Marker { effect: effect.clone(), seen: None });
    match thread {
        Some(thread) => Effect::Reply { effect, thread: thread.clone(), body },
        None => Effect::Comment { effect, existing: None, body },
    }
}

/// The write that posts a person's reply to an event. The error is the reply that it has already.
pub fn by_person(input: &Input<'_>, key: &EventKey, text: &str) -> Result<Effect, CommentId> {
    let thread = input.notes.iter().find(|note| note.key == *key).and_then(|note| note.thread);
    SentReplies::of(input).reply_to(key).map_or_else(|| Ok(reply(key, thread, text)), Err)
}

/// Closes each note that has its reply, or needs none.
pub fn closing_records(input: &Input<'_>, inbox: &Inbox, words: &dyn Wording) -> Vec<Record> {
    if inbox.items.is_empty() {
        return Vec::new();
    }
    let (mut records, sent) = (Vec::new(), SentReplies::of(input));
    for InboxItem { note, next } in &inbox.items {
        let NoteStep::Respond(response) = next else { continue };
        let reply = sent.reply_to(&note.key);
        if reply.is_none() && response.has_words() {
            continue;
        }
        let (decision, handling) = response.decision();
        let resolved = Resolved {
            key: note.key.clone(),
            decision,
            reason: text::gist(&words.closing(response)),
            reply,
            by: input.repository.me.clone(),
            run: input.run.id.clone(),
            handling: Some(handling),
        };
        records.push(Record::new(&[note.key.as_ref()], input.now, Entry::Resolved(resolved)));
        if let (Response::Escalated, Some(inbox)) = (response, input.journal.live_inbox()) {
            records.push(input.decide(Entry::WatchMove(WatchMove {
                watch: inbox.watch.id.clone(),
                paused: true,
                by: note.author.clone(),
                note: Some(note.key.clone()),
            })));
        }
    }
    records
}

pub(super) fn posts(
    input: &Input<'_>,
    inbox: &Inbox,
    words: &dyn Wording,
    hold: &PostHold,
) -> Vec<Post> {
    let posted: HashSet<&EffectId> = input.journal.posts().map(|it| &it.it.effect).collect();
    let react = |key: &EventKey, kind: EventKind, id: CommentId| {
        let (effect, in_thread) =
            (EffectId::of(["react", key.as_ref()]), kind == EventKind::ReviewComment);
        // A review's own text takes no reaction.
        (kind != EventKind::Review && !posted.contains(&effect))
            .then_some(Post::now(Effect::React { effect, id, in_thread }))
    };
    let first_recorded: HashMap<_, _> =
        input.journal.events().rev().map(|it| (&it.it.key, it.line)).collect();
    let mut posts = Vec::new();
    for InboxItem { note, next } in
        inbox.items.iter().filter(|it| !matches!(it.next, NoteStep::Unready(_)))
    {
        if note.class.is_prefixed() || note.class == NoteClass::ReviewBot {
            posts.extend(react(&note.key, note.kind, note.id));
        }
        if let NoteStep::Respond(response) = next
            && response.has_words()
        {
            let reply = reply(&note.key, note.thread.as_ref(), &words.reply(input, note, response));
            posts.push(hold.post(first_recorded.get(&note.key).copied().unwrap_or(0), reply));
        }
    }
    let handled = handled_notes(input);
    posts.extend(handled.iter().filter_map(|(note, _)| react(&note.key, note.kind, note.id)));
    posts.extend(ask_again(input, inbox, &handled).into_iter().map(Post::now));
    posts
}

type Handled<'a> = (&'a ForgeNote<'a>, Row<'a, Resolved>);

/// The notes that triage has closed, each with the record of that.
fn handled_notes<'a>(input: &'a Input<'a>) -> Vec<Handled<'a>> {
    let by_triage = input.journal.resolutions().filter(|it| it.handling.is_some());
    let handled: HashMap<_, _> = by_triage.map(|it| (&it.it.key, it)).collect();
    input.notes.iter().filter_map(|note| Some((note, *handled.get(&note.key)?))).collect()
}

/// Asks each reviewer to look again, once, when the last of their notes has a fix or an answer.
fn ask_again(input: &Input<'_>, inbox: &Inbox, handled: &[Handled<'_>]) -> Vec<Effect> {
    // A paused inbox does not tell which of their notes are still open.
    if input.journal.is_inbox_paused() {
        return Vec::new();
    }
    let is_answered = |(note, resolved): &&Handled<'_>| {
        matches!(resolved.handling, Some(Handling::Fix | Handling::Answer))
            && *note.author != input.pull.author
            && *note.author != input.repository.me
            && input.class_of(note).is_some_and(|class| class != NoteClass::ReviewBot)
    };
    let answered: Vec<&Handled<'_>> = handled.iter().filter(is_answered).collect();
    let ask = |reviewer: &Login| {
        let own = answered.iter().filter(|(note, _)| note.author == reviewer);
        let (_, last) = own.max_by_key(|(_, resolved)| resolved.line)?;
        let effect = EffectId::of(["again", last.record.id.as_ref()]);
        // On GitLab, asking again takes an approval away.
        let vote = input.reviews.iter().rfind(|it| it.author == *reviewer && it.stance.is_some());
        let has_approved =
            vote.is_some_and(|it| it.stance == Some(Stance::Approve) && !it.dismissed);
        let is_due = !inbox.waiting.contains(reviewer)
            && !has_approved
            && !input.journal.has_posted(&effect);
        is_due.then(|| Effect::AskAgain { effect, reviewer: reviewer.clone() })
    };
    distinct(answered.iter().map(|(note, _)| note.author)).into_iter().filter_map(ask).collect()
}
