//! Everything that was written on a pull request, as one list.

use std::collections::HashMap;

use jiff::Timestamp;

use super::marker;
use super::snapshot::Snapshot;
use super::triage::is_security_bot;
use crate::domain::facts::{Comment, Stance, Thread};
use crate::domain::ids::{CommentId, EventKey, Login};
use crate::domain::watch::EventKind;

#[derive(Clone, Debug)]
pub struct Written<'a> {
    pub key: EventKey,
    pub kind: EventKind,
    pub id: CommentId,
    pub author: &'a Login,
    pub body: &'a str,
    pub at: Timestamp,
    pub thread: Option<&'a Thread>,
    pub stance: Option<Stance>,
    pub edited: bool,
    /// A security bot wrote it, has written in its thread, or is quoted in it.
    pub is_confidential: bool,
}

/// A shorter quotation could be anyone's.
const QUOTE_CHARS: usize = 12;

/// Oldest first, without our own. Those are known by their marker, as the token may be a person's.
pub fn all(snapshot: &Snapshot) -> Vec<Written<'_>> {
    fn written<'a>(kind: EventKind, note: &'a Comment, thread: Option<&'a Thread>) -> Written<'a> {
        Written {
            key: kind.key(note.id),
            kind,
            id: note.id,
            author: &note.author,
            body: &note.body,
            at: note.created_at,
            thread,
            stance: None,
            edited: note.edited,
            is_confidential: false,
        }
    }
    // A thread about the whole change is among the comments too. On GitLab a reply turns a comment
    // into such a thread, and its key must not change then.
    let mut comments: HashMap<CommentId, &Comment> =
        snapshot.comments.iter().map(|it| (it.id, it)).collect();
    let mut all = Vec::new();
    for thread in &snapshot.threads {
        let is_confidential = is_owned(snapshot, thread);
        for note in &thread.notes {
            let is_listed = thread.place.is_none() && comments.remove(&note.id).is_some();
            let kind = if is_listed { EventKind::IssueComment } else { EventKind::ReviewComment };
            all.push(Written { is_confidential, ..written(kind, note, Some(thread)) });
        }
    }
    all.extend(comments.into_values().map(|it| written(EventKind::IssueComment, it, None)));
    let reviews =
        snapshot.reviews.iter().filter(|it| it.stance.is_some() || !it.body.trim().is_empty());
    all.extend(reviews.map(|review| Written {
        key: EventKind::Review.key(review.id),
        kind: EventKind::Review,
        id: review.id,
        author: &review.author,
        body: &review.body,
        at: review.at,
        thread: None,
        stance: review.stance,
        edited: false,
        is_confidential: false,
    }));
    all.retain(|note| marker::read(note.body).is_none());
    let secrets = Secrets::of(snapshot);
    for note in &mut all {
        // Without the policy, nothing tells who the security bots are.
        note.is_confidential |= snapshot.policy.is_err()
            || is_security_bot(snapshot, note.author)
            || secrets.are_quoted_in(note.body);
    }
    all.sort_by_key(|note| (note.at, note.id, note.kind));
    all
}

/// Whether a security bot has written in it.
pub fn is_owned(snapshot: &Snapshot, thread: &Thread) -> bool {
    thread.notes.iter().any(|it| is_security_bot(snapshot, &it.author))
}

/// All that security bots have written.
pub struct Secrets<'a>(Vec<&'a str>);

impl<'a> Secrets<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let notes = snapshot.threads.iter().flat_map(|it| &it.notes).chain(&snapshot.comments);
        let said = notes
            .map(|it| (&it.author, &*it.body))
            .chain(snapshot.reviews.iter().map(|it| (&it.author, &*it.body)));
        Self(said.filter(|(by, _)| is_security_bot(snapshot, by)).map(|(_, body)| body).collect())
    }

    /// As a forge's "quote reply" does it.
    pub fn are_quoted_in(&self, body: &str) -> bool {
        let quoted = body.lines().filter_map(|line| line.trim_start().strip_prefix('>'));
        quoted
            .map(|line| line.trim_start_matches(['>', ' ']).trim_end())
            .filter(|line| line.chars().count() >= QUOTE_CHARS)
            .any(|line| self.0.iter().any(|secret| secret.contains(line)))
    }
}
