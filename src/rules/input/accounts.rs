//! Brings the logins in a snapshot's records up to date, so that a decision stays with its giver when
//! their account is renamed, and does not pass to whoever takes the old name.
//!
//! Only the snapshot changes. The stored records keep the names that they were written with.

use std::collections::HashMap;

use super::snapshot::Snapshot;
use super::{command, notes};
use crate::domain::ids::{AccountId, EventKey, Login, Subject};
use crate::domain::list::distinct;
use crate::domain::record::{Cause, Entry, Intent, Record};

/// Everyone whom the forge has named in this snapshot, and so by their present login.
fn participants(snapshot: &Snapshot) -> impl Iterator<Item = &Login> {
    let in_threads = snapshot.threads.iter().flat_map(|thread| &thread.notes);
    let commenters = snapshot.comments.iter().chain(in_threads).map(|comment| &comment.author);
    let reviewers = snapshot.reviews.iter().map(|review| &review.author);
    commenters.chain(reviewers).chain(snapshot.issue.iter().map(|issue| &issue.author))
}

/// The recorded givers of votes and `blocking:` notes whose present login only the forge can tell,
/// because all that they wrote has been deleted.
pub fn unnamed(snapshot: &Snapshot) -> Vec<Login> {
    let is_granted_vote = |it: &Intent| it.refusal.is_none() && command::is_vote(&it.verb);
    let givers = snapshot.journal.records.iter().filter_map(|record| match &record.entry {
        Entry::Intent(intent) if is_granted_vote(intent) => Some(&intent.actor),
        Entry::BlockingNote(raised) => Some(&raised.by),
        _ => None,
    });
    let mut givers = distinct(givers.filter(|giver| giver.account().is_some()).cloned());
    givers.retain(|giver| participants(snapshot).all(|it| it.account() != giver.account()));
    givers
}

/// Replaces each recorded login with its account's present one. `looked_up` holds the forge's
/// answers for [`unnamed`].
pub fn update_logins(snapshot: &mut Snapshot, looked_up: &[Login]) {
    add_missing_ids(snapshot);
    let named = looked_up.iter().chain(participants(snapshot));
    let present: HashMap<AccountId, Login> =
        named.filter_map(|login| Some((login.account()?, login.clone()))).collect();
    let recorded = snapshot.journal.records.iter_mut().filter_map(giver_mut);
    let askers = snapshot.origin.iter_mut().flat_map(|origin| &mut origin.askers);
    for login in recorded.chain(askers) {
        if let Some(present) = login.account().and_then(|account| present.get(&account)) {
            login.clone_from(present);
        }
    }
    // A document's author is whoever asked for its review.
    if matches!(snapshot.subject, Subject::Document(_))
        && let Some(Entry::DocumentRequest(asked)) =
            snapshot.journal.records.first().map(|it| &it.entry)
    {
        snapshot.pull.author = asked.by.clone();
    }
}

fn giver_mut(record: &mut Record) -> Option<&mut Login> {
    match &mut record.entry {
        Entry::Intent(intent) => Some(&mut intent.actor),
        Entry::BlockingNote(raised) => Some(&mut raised.by),
        Entry::DocumentRequest(asked) => Some(&mut asked.by),
        _ => None,
    }
}

/// A record without an account's id belongs to whoever wrote the comment, review or issue that caused
/// it. If that was deleted, it belongs to the giver of another record under the same name.
fn add_missing_ids(snapshot: &mut Snapshot) {
    let note_authors: HashMap<EventKey, Login> =
        notes::all(snapshot).into_iter().map(|note| (note.key, note.author.clone())).collect();
    let mut found: Vec<Option<Login>> = Vec::new();
    let mut by_old_name: HashMap<String, Login> = HashMap::new();
    for record in &snapshot.journal.records {
        let (recorded, author) = match &record.entry {
            Entry::Intent(intent) if intent.actor.account().is_none() => {
                (&intent.actor, author_of(snapshot, &intent.cause))
            }
            Entry::BlockingNote(raised) if raised.by.account().is_none() => {
                (&raised.by, note_authors.get(&raised.key))
            }
            Entry::DocumentRequest(asked) if asked.by.account().is_none() => {
                (&asked.by, snapshot.issue.as_ref().map(|issue| &issue.author))
            }
            _ => {
                found.push(None);
                continue;
            }
        };
        if let Some(author) = author {
            by_old_name.entry(recorded.to_string()).or_insert_with(|| author.clone());
        }
        found.push(author.cloned());
    }
    for (record, author) in snapshot.journal.records.iter_mut().zip(found) {
        if let Some(recorded) = giver_mut(record)
            && recorded.account().is_none()
            && let Some(author) = author.or_else(|| by_old_name.get(recorded.as_ref()).cloned())
        {
            *recorded = author;
        }
    }
}

/// Who wrote this comment or review, if the forge still lists it.
fn author_of<'a>(snapshot: &'a Snapshot, cause: &Cause) -> Option<&'a Login> {
    match cause {
        Cause::Comment(id, _) => {
            let in_threads = snapshot.threads.iter().flat_map(|thread| &thread.notes);
            let mut comments = snapshot.comments.iter().chain(in_threads);
            comments.find(|comment| comment.id == *id).map(|comment| &comment.author)
        }
        Cause::Review(id) => {
            snapshot.reviews.iter().find(|review| review.id == *id).map(|review| &review.author)
        }
        Cause::CommandLine(_) | Cause::Label(_) => None,
    }
}

/// Whether the giver is known to have lost write access. A bare name without access proves nothing
/// once its comment is gone, as the giver may only have been renamed.
pub fn has_lost_access(snapshot: &Snapshot, intent: &Intent) -> bool {
    snapshot.is_outsider(&intent.actor)
        && (intent.actor.account().is_some() || author_of(snapshot, &intent.cause).is_some())
}
