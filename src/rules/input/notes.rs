//! Everything that others wrote on a pull request, as one list: comments, threads and reviews.

use std::collections::HashMap;

use jiff::Timestamp;

use super::marker;
use super::snapshot::Snapshot;
use crate::domain::facts::{Comment, PeerReview, Stance, Thread};
use crate::domain::ids::{CommentId, EventKey, Login};
use crate::domain::watch::EventKind;

/// A quotation must be this long to be known for a security bot's words.
const QUOTE_CHARS: usize = 12;

#[derive(Clone, Debug)]
pub struct ForgeNote<'a> {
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

impl<'a> ForgeNote<'a> {
    fn of_comment(kind: EventKind, comment: &'a Comment, thread: Option<&'a Thread>) -> Self {
        Self {
            key: kind.key(comment.id),
            kind,
            id: comment.id,
            author: &comment.author,
            body: &comment.body,
            at: comment.created_at,
            thread,
            stance: None,
            edited: comment.edited,
            is_confidential: false,
        }
    }

    fn of_review(review: &'a PeerReview) -> Self {
        Self {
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
        }
    }
}

/// Oldest first, without our own. Ours are known by their marker, as the token may be a person's.
pub(super) fn all(snapshot: &Snapshot) -> Vec<ForgeNote<'_>> {
    // A thread about the whole change is listed among the comments too. On GitLab a reply turns a
    // comment into such a thread, and the comment's key must not change then.
    let mut comments: HashMap<CommentId, &Comment> =
        snapshot.comments.iter().map(|it| (it.id, it)).collect();
    let mut all = Vec::new();
    for thread in &snapshot.threads {
        let is_confidential = has_security_bot(snapshot, thread);
        for note in &thread.notes {
            let is_listed = thread.place.is_none() && comments.remove(&note.id).is_some();
            let kind = if is_listed { EventKind::IssueComment } else { EventKind::ReviewComment };
            all.push(ForgeNote {
                is_confidential,
                ..ForgeNote::of_comment(kind, note, Some(thread))
            });
        }
    }
    let top_level = comments.into_values();
    all.extend(top_level.map(|it| ForgeNote::of_comment(EventKind::IssueComment, it, None)));
    let says_something = |it: &&PeerReview| it.stance.is_some() || !it.body.trim().is_empty();
    all.extend(snapshot.reviews.iter().filter(says_something).map(ForgeNote::of_review));
    all.retain(|note| marker::read(note.body).is_none());
    let reports = SecurityReports::of(snapshot);
    for note in &mut all {
        // Without the policy, nothing tells who the security bots are.
        note.is_confidential |= snapshot.policy.is_err()
            || snapshot.is_security_bot(note.author)
            || reports.are_quoted_in(note.body);
    }
    all.sort_by_key(|note| (note.at, note.id, note.kind));
    all
}

/// Whether a security bot has written in this thread.
pub fn has_security_bot(snapshot: &Snapshot, thread: &Thread) -> bool {
    thread.notes.iter().any(|it| snapshot.is_security_bot(&it.author))
}

/// All that security bots have written. No model may read it.
pub struct SecurityReports<'a>(Vec<&'a str>);

impl<'a> SecurityReports<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let notes = snapshot.threads.iter().flat_map(|it| &it.notes).chain(&snapshot.comments);
        let said = notes
            .map(|it| (&it.author, &*it.body))
            .chain(snapshot.reviews.iter().map(|it| (&it.author, &*it.body)));
        Self(said.filter(|(by, _)| snapshot.is_security_bot(by)).map(|(_, body)| body).collect())
    }

    /// Whether `body` quotes one of them, as a forge's "quote reply" does.
    pub fn are_quoted_in(&self, body: &str) -> bool {
        let quoted = body.lines().filter_map(|line| line.trim_start().strip_prefix('>'));
        !self.0.is_empty()
            && quoted
                .map(|line| line.trim_start_matches(['>', ' ']).trim_end())
                .filter(|line| line.chars().count() >= QUOTE_CHARS)
                .any(|line| self.0.iter().any(|report| report.contains(line)))
    }
}
