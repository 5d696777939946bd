//! Finds what people have asked for that no record holds yet.

use std::collections::HashSet;

use jiff::Timestamp;

use crate::domain::facts::Stance;
use crate::domain::ids::{Login, Subject};
use crate::domain::record::{Cause, Verb};
use crate::rules::command;
use crate::rules::snapshot::{Mode, Snapshot};

pub struct Request<'a> {
    pub actor: &'a Login,
    pub cause: Cause,
    pub verb: Verb,
    /// `None` for the command line.
    pub written: Option<Timestamp>,
    pub edited: bool,
}

impl Request<'_> {
    /// Whether it follows another command in one comment.
    pub fn continues(&self) -> bool {
        matches!(self.cause, Cause::Comment(_, 1..))
    }
}

/// Oldest first.
pub fn unrecorded(snapshot: &Snapshot) -> Vec<Request<'_>> {
    let ledger = snapshot.ledger();
    let is_new = |cause: &Cause| ledger.intents().all(|it| it.cause != *cause);
    let mut requests = in_comments(snapshot);
    requests.extend(in_reviews(snapshot).filter(|it| is_new(&it.cause)));
    requests.extend(in_label(snapshot).filter(|it| is_new(&it.cause)));
    requests.sort_by_key(|request| request.written);
    let (actor, cause) = (&snapshot.repository.me, Cause::CommandLine(snapshot.run.id.clone()));
    let typed = match snapshot.subject {
        Subject::Issue(_) if ledger.openings().next().is_some() => None,
        Subject::Issue(_) => snapshot.run.command.clone(),
        _ => snapshot
            .run
            .command
            .clone()
            .filter(|_| !snapshot.abilities.hosted || snapshot.run.mode == Mode::Look),
    };
    let typed = typed.filter(|_| is_new(&cause));
    requests.extend(typed.map(|verb| Request { actor, cause, verb, written: None, edited: false }));
    requests
}

fn in_comments(snapshot: &Snapshot) -> Vec<Request<'_>> {
    let ledger = snapshot.ledger();
    let reset = ledger.reset();
    // A comment's commands are recorded together, and no later edit adds to them.
    let recorded = ledger.intents().filter_map(|it| match it.cause {
        Cause::Comment(id, _) => Some(id),
        _ => None,
    });
    let recorded: HashSet<_> = recorded.collect();
    let listed: HashSet<_> = snapshot.comments.iter().map(|comment| comment.id).collect();
    let top_level =
        snapshot.comments.iter().filter(|comment| reset.is_none_or(|(id, _)| comment.id > id));
    // Notes in threads may be numbered apart from comments, so only their time orders them.
    let notes = snapshot.threads.iter().flat_map(|thread| &thread.notes).filter(|note| {
        reset.is_none_or(|(_, at)| note.created_at > at) && !listed.contains(&note.id)
    });
    let mut requests = Vec::new();
    for (comment, in_thread) in top_level.map(|it| (it, false)).chain(notes.map(|it| (it, true))) {
        if recorded.contains(&comment.id) || snapshot.marker_of(comment).is_some() {
            continue;
        }
        for (index, verb) in (0..).zip(command::in_comment(&comment.body)) {
            requests.push(Request {
                actor: &comment.author,
                cause: Cause::Comment(comment.id, index),
                // A damaged journal does not tell whether there are threads to read.
                verb: match verb {
                    Verb::Reset { .. } if in_thread => Verb::Unknown { word: "reset".into() },
                    verb => verb,
                },
                written: Some(comment.created_at),
                edited: comment.edited,
            });
        }
    }
    requests
}

/// A review stands on the forge until it is dismissed, so it also outlives a reset.
fn in_reviews(snapshot: &Snapshot) -> impl Iterator<Item = Request<'_>> {
    snapshot.reviews.iter().filter(|review| !review.dismissed).filter_map(|review| {
        let verb = match review.stance? {
            Stance::Approve => {
                Verb::Approve { role: None, head: review.commit.as_ref().map(ToString::to_string) }
            }
            Stance::Changes => Verb::Changes { role: None, note: String::new() },
        };
        let (actor, cause) = (&review.author, Cause::Review(review.id));
        Some(Request { actor, cause, verb, written: Some(review.at), edited: false })
    })
}

fn in_label(snapshot: &Snapshot) -> Option<Request<'_>> {
    snapshot.found.labelling.as_ref().map(|labelling| Request {
        actor: &labelling.by,
        cause: Cause::Label(labelling.at),
        verb: Verb::Fix { findings: Vec::new() },
        written: Some(labelling.at),
        edited: false,
    })
}
