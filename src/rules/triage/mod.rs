//! Triage: which notes it listens to, and what it has before it.

mod assess;
pub(super) mod blocking;
mod calls;
mod class;
mod next;
mod posts;
mod rows;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

pub(super) use assess::assess;
pub use calls::job_for;
pub use class::Class;
use next::Next;
pub use next::Response;
pub use posts::reply_effect;
pub(super) use posts::{effects, records};
pub use rows::Dropped;

use super::job::Job;
use super::notes::{self, Written};
use super::snapshot::Snapshot;
use super::watch::{self, WatchStatus};
use crate::domain::facts::Thread;
use crate::domain::finding::Failure;
use crate::domain::ids::{CommentId, EventKey, Login};
use crate::domain::record::{Entry, Record};
use crate::domain::watch::EventKind;

/// What triage has before it.
#[derive(Clone, Debug, Default)]
pub struct Inbox {
    pub(super) rows: Vec<Row>,
    pub suppressed: Vec<(EventKey, Dropped)>,
    /// The notes that this run has failed at. The next run tries again.
    pub failures: Vec<(EventKey, Failure)>,
    /// The authors of the notes that are still to be handled, now or later.
    pub(super) waiting: Vec<Login>,
    /// Whose note paused the watch.
    pub escalation: Option<Login>,
}

#[derive(Clone, Debug)]
pub(super) struct Row {
    heard: TriagedNote,
    next: Next,
}

/// A note that is being handled.
#[derive(Clone, Debug)]
pub struct TriagedNote {
    pub key: EventKey,
    pub class: Class,
    pub author: Login,
    /// Empty where it is confidential.
    pub text: String,
    pub thread: Option<Thread>,
    kind: EventKind,
    id: CommentId,
}

impl TriagedNote {
    fn of(note: &Written<'_>, class: Class) -> Self {
        Self {
            key: note.key.clone(),
            class,
            author: note.author.clone(),
            text: if note.is_confidential { String::new() } else { note.body.into() },
            thread: note.thread.cloned(),
            kind: note.kind,
            id: note.id,
        }
    }
}

impl Inbox {
    pub fn is_at_work(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Whether a note may still add a commit before the push.
    pub(super) fn may_commit(&self) -> bool {
        self.rows.iter().any(|row| matches!(row.next, Next::Call(_) | Next::Queued))
    }

    pub(super) fn has_rows(&self) -> bool {
        self.rows.iter().any(|row| !matches!(row.next, Next::Wait | Next::Unready(_)))
    }

    pub(super) fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.rows.iter().filter_map(|row| match &row.next {
            Next::Call(job) => Some(&**job),
            _ => None,
        })
    }
}

pub(super) fn is_security_bot(snapshot: &Snapshot, user: &Login) -> bool {
    let triage = snapshot.valid_policy().and_then(|policy| policy.triage.as_ref());
    triage.is_some_and(|it| it.security_bots.contains(user))
}

/// Who is told when a person must decide. Never nobody.
pub fn operators(snapshot: &Snapshot) -> &[Login] {
    let policy = snapshot.valid_policy();
    let named = policy.and_then(|it| it.triage.as_ref()).map(|it| &it.operators[..]);
    let lists = [named, policy.and_then(|it| it.maintainers.as_deref())];
    let first = lists.into_iter().flatten().find(|list| !list.is_empty());
    first.unwrap_or(std::slice::from_ref(&snapshot.pull.author))
}

/// Whether people's notes mean anything here.
pub(super) fn is_listening(snapshot: &Snapshot) -> bool {
    snapshot.is_change()
        && snapshot.valid_policy().is_some_and(|policy| {
            policy.triage.is_some() || watch::all(&snapshot.journal).iter().any(|it| it.is_inbox())
        })
}

fn class_of(snapshot: &Snapshot, note: &Written<'_>) -> Option<Class> {
    class::of(snapshot.valid_policy().and_then(|it| it.triage.as_ref()), note.author, note.body)
}

/// The notes that the active inbox has recorded and that have a class, whoever wrote them.
fn classified(snapshot: &Snapshot) -> Vec<(Written<'_>, Class)> {
    if snapshot.valid_policy().is_none_or(|policy| policy.triage.is_none()) {
        return Vec::new();
    }
    let kinds = match watch::live_inbox(snapshot) {
        Some(it) if it.status == WatchStatus::Active => it.watch.events,
        Some(_) => return Vec::new(),
        None => watch::wanted_by_new_inbox(snapshot),
    };
    let notes = notes::all(snapshot).into_iter().filter(|note| kinds.contains(&note.kind));
    // At the top level only a prefix makes a note triage's.
    let notes = notes.filter(|note| note.thread.is_some() || class::prefix(note.body).is_some());
    notes.filter_map(|note| class_of(snapshot, &note).map(|class| (note, class))).collect()
}

/// Keeps who is asked for a review, so that their notes count when the forge has dropped the request.
pub(super) fn invitations(snapshot: &Snapshot) -> Vec<Record> {
    let has_agent = snapshot.valid_policy().is_some_and(|policy| policy.triage.is_some());
    let is_wanted = has_agent && snapshot.pinned.is_some() && watch::live_inbox(snapshot).is_some();
    let is_new =
        |user: &&Login| is_wanted && snapshot.ledger().invitations().all(|it| it.it != *user);
    let record =
        |user: &Login| Record::new(&[user.as_ref()], snapshot.now, Entry::Invited(user.clone()));
    snapshot.pull.reviewers.iter().filter(is_new).map(record).collect()
}

/// The authors of the open notes that could become rows.
pub(super) fn authors(snapshot: &Snapshot) -> Vec<Login> {
    let closed: HashSet<_> = snapshot.ledger().resolutions().map(|it| &it.it.key).collect();
    let begun: HashSet<_> = snapshot.ledger().triaged().map(|it| &it.it.key).collect();
    let is_open = |(note, class): &(Written<'_>, Class)| {
        let counts = class.is_prefixed()
            || (*class == Class::Unprefixed
                && note.thread.is_some_and(|it| it.resolvable && !it.resolved))
            || (*class == Class::Unprefixed && begun.contains(&note.key));
        counts && !closed.contains(&note.key)
    };
    let open = classified(snapshot).into_iter().filter(is_open).map(|(note, _)| note);
    open.chain(blocking::unrecorded(snapshot)).map(|note| note.author.clone()).collect()
}
