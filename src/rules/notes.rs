//! Everything that was written on a pull request, as one list.

use std::collections::HashSet;

use jiff::Timestamp;

use super::marker;
use super::snapshot::Snapshot;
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
}

/// Oldest first, without our own. Those are known by their marker, as the token may be a person's.
pub fn all(snapshot: &Snapshot) -> Vec<Written<'_>> {
    fn written<'a>(kind: EventKind, note: &'a Comment, thread: Option<&'a Thread>) -> Written<'a> {
        let Comment { id, author, body, created_at, .. } = note;
        Written {
            key: kind.key(id),
            kind,
            id: *id,
            author,
            body,
            at: *created_at,
            thread,
            stance: None,
        }
    }
    let threads = snapshot.threads.iter();
    let mut all: Vec<Written<'_>> = threads
        .flat_map(|thread| {
            thread.notes.iter().map(move |it| written(EventKind::ReviewComment, it, Some(thread)))
        })
        .collect();
    // A thread about the whole change is among the comments too.
    let placeless = all.iter().filter(|it| it.thread.is_some_and(|thread| thread.place.is_none()));
    let listed: HashSet<(CommentId, &str)> = placeless.map(|it| (it.id, it.body)).collect();
    let comments = snapshot.comments.iter().filter(|it| !listed.contains(&(it.id, &*it.body)));
    all.extend(comments.map(|it| written(EventKind::IssueComment, it, None)).collect::<Vec<_>>());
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
    }));
    all.retain(|note| marker::read(note.body).is_none());
    all.sort_by_key(|note| (note.at, note.id));
    all
}

impl Written<'_> {
    /// Whether a security bot wrote it, or it stands in a thread where one did.
    pub fn is_confidential(&self, snapshot: &Snapshot) -> bool {
        let others = self.thread.into_iter().flat_map(|thread| &thread.notes).map(|it| &it.author);
        others.chain([self.author]).any(|author| super::triage::is_security_bot(snapshot, author))
    }
}
