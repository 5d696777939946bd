//! Finds what people have asked for that no record holds yet: in comments, reviews, labels and on
//! the command line.

use std::collections::HashSet;

use jiff::Timestamp;

use crate::domain::facts::Stance;
use crate::domain::ids::{CommentId, Login, Subject};
use crate::domain::record::{Cause, Verb};
use crate::rules::input::command::Command;
use crate::rules::input::{Input, Mode, Snapshot, command};

/// One command, before it is granted or refused.
pub struct Request<'a> {
    pub actor: &'a Login,
    pub cause: Cause,
    pub verb: Verb,
    /// The start of the commit id that a `review`, a `retry` or a `fix` names.
    pub commit: Option<String>,
    /// By the forge's clock. `None` for the command line.
    pub written: Option<Timestamp>,
    /// Whether its comment was edited.
    pub edited: bool,
}

impl Request<'_> {
    /// Whether it follows another command in the same comment.
    pub fn continues_a_comment(&self) -> bool {
        matches!(self.cause, Cause::Comment(_, 1..))
    }
}

/// Oldest first, and the command line's last.
pub fn unrecorded<'a>(input: &'a Input<'a>) -> Vec<Request<'a>> {
    let is_new =
        |request: &Request<'_>| input.journal.intents().all(|it| it.cause != request.cause);
    let mut requests = in_comments(input);
    requests.extend(in_reviews(input).chain(in_label(input)).filter(is_new));
    requests.sort_by_key(|request| request.written);
    requests.extend(on_command_line(input).filter(is_new));
    requests
}

fn in_comments<'a>(input: &'a Input<'a>) -> Vec<Request<'a>> {
    // A comment's commands are recorded together, and no later edit adds to them.
    let recorded = input.journal.intents().filter_map(|it| match it.cause {
        Cause::Comment(id, _) => Some(id),
        _ => None,
    });
    let recorded: HashSet<CommentId> = recorded.collect();
    let listed: HashSet<CommentId> = input.comments.iter().map(|comment| comment.id).collect();
    // The commands before a reset belong to the journal that it set aside. Notes in threads may be
    // numbered apart from comments, so only their time tells which came first.
    let reset = input.journal.reset();
    let top_level = input.comments.iter().filter(|it| reset.is_none_or(|(id, _)| it.id > id));
    let in_threads = input.threads.iter().flat_map(|thread| &thread.notes).filter(|note| {
        reset.is_none_or(|(_, at)| note.created_at > at) && !listed.contains(&note.id)
    });
    let mut requests = Vec::new();
    for comment in top_level.chain(in_threads) {
        if recorded.contains(&comment.id) || input.marker_of(comment).is_some() {
            continue;
        }
        // An edit may have come after anything else that is new.
        let written = if comment.edited { input.now } else { comment.created_at };
        for (index, Command { verb, commit }) in (0..).zip(command::lines_in_comment(&comment.body))
        {
            let verb = match verb {
                // With a damaged journal threads are not read, so a reset there could not be relied on.
                Verb::Reset { .. } if !listed.contains(&comment.id) => {
                    Verb::Unknown { word: "reset".into() }
                }
                verb => verb,
            };
            requests.push(Request {
                actor: &comment.author,
                cause: Cause::Comment(comment.id, index),
                verb,
                commit,
                written: Some(written),
                edited: comment.edited,
            });
        }
    }
    requests
}

/// A review stands on the forge until it is dismissed, so it also outlives a reset. Of the
/// commands in its text, only an objection counts.
fn in_reviews(snapshot: &Snapshot) -> impl Iterator<Item = Request<'_>> {
    snapshot.reviews.iter().filter(|review| !review.dismissed).filter_map(|review| {
        let mut commands = command::in_comment(&review.body).into_iter();
        let objection = commands.find(|verb| matches!(verb, Verb::Changes { .. }));
        let verb = match (objection, review.stance) {
            (Some(objection), _) => objection,
            (None, None) => return None,
            (None, Some(Stance::Approve)) => {
                Verb::Approve { role: None, head: review.commit.as_ref().map(ToString::to_string) }
            }
            (None, Some(Stance::Changes)) => Verb::Changes { role: None, note: String::new() },
        };
        let (actor, cause) = (&review.author, Cause::Review(review.id));
        Some(Request { actor, cause, verb, commit: None, written: Some(review.at), edited: false })
    })
}

fn in_label(snapshot: &Snapshot) -> Option<Request<'_>> {
    snapshot.lookups.labelling.as_ref().map(|labelling| Request {
        actor: &labelling.by,
        cause: Cause::Label(labelling.at),
        verb: Verb::Fix { findings: Vec::new() },
        commit: None,
        written: Some(labelling.at),
        edited: false,
    })
}

fn on_command_line<'a>(input: &'a Input<'a>) -> Option<Request<'a>> {
    let counts = match input.subject {
        Subject::Issue(_) => input.journal.opened_pull().is_none(),
        _ => !input.abilities.hosted || input.run.mode == Mode::Look,
    };
    let verb = input.run.command.clone()?;
    counts.then(|| Request {
        actor: &input.repository.me,
        cause: Cause::CommandLine(input.run.id.clone()),
        verb,
        commit: None,
        written: None,
        edited: false,
    })
}
