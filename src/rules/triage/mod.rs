//! Triage: which notes are handled now, and the next step for each.

pub(super) mod blocking;
mod calls;
mod class;
mod next;
mod posts;
mod rows;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

pub use calls::job_for;
pub use class::Class;
use next::Next;
pub use next::Response;
use posts::Sent;
pub use posts::reply_effect;
pub(super) use posts::{effects, records};
pub use rows::Dropped;
use rows::{Candidate, Stage, Within};

use super::gate::Gate;
use super::notes::{self, Written};
use super::rally::Rally;
use super::snapshot::{Mode, Snapshot};
use super::step::Job;
use super::watch::{self, WatchStatus};
use crate::domain::facts::Thread;
use crate::domain::finding::Failure;
use crate::domain::ids::{CommentId, EventKey, Login};
use crate::domain::record::{Duty, Entry, Purpose, Record};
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
    heard: Heard,
    next: Next,
}

/// A note that is being handled.
#[derive(Clone, Debug)]
pub struct Heard {
    pub key: EventKey,
    pub class: Class,
    pub author: Login,
    /// Empty where it is confidential.
    pub text: String,
    pub thread: Option<Thread>,
    kind: EventKind,
    id: CommentId,
}

impl Heard {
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
    let begun: HashSet<_> = snapshot.ledger().triagings().map(|it| &it.it.key).collect();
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

pub(super) fn assess(rally: &Rally<'_>, gate: &Gate) -> Inbox {
    let (snapshot, ledger) = (rally.snapshot, rally.ledger);
    let paused_by = watch::live_inbox(snapshot).and_then(|it| it.escalation);
    let escalation =
        paused_by.and_then(|key| ledger.events().find(|it| it.key == key)?.author.clone());
    let mut inbox = Inbox { escalation, ..Inbox::default() };

    let closed: HashMap<_, _> = ledger.resolutions().map(|it| (&it.it.key, it.it)).collect();
    // An outsider's notes cost money too, so they wait with the review.
    let hears_guests = rally.has_started()
        || rally.policy.review_outsiders
        || snapshot.is_writer(&snapshot.pull.author);
    let has_reviewed = |user: &&Login| snapshot.reviews.iter().any(|it| it.author == **user);
    let invited = ledger.invitations().map(|it| it.it).filter(has_reviewed);
    let assigned: Vec<&Login> = invited.chain(&snapshot.pull.reviewers).collect();
    let is_heard = |note: &Written<'_>, class| {
        let is_guest = *note.author == snapshot.pull.author || assigned.contains(&note.author);
        matches!(class, Class::ReviewBot | Class::SecurityBot)
            || closed.contains_key(&note.key)
            || snapshot.is_writer(note.author)
            || (is_guest && hears_guests)
    };
    let mut notes = classified(snapshot);
    notes.retain(|(note, class)| is_heard(note, *class));
    let failures: Vec<_> = ledger
        .failures()
        .filter(|it| it.duty == Duty::Triage && it.run == snapshot.run.id)
        .collect();
    let begun: HashSet<&EventKey> = ledger.triagings().map(|it| &it.it.key).collect();
    let raised: HashSet<&EventKey> = ledger.raisings().map(|it| &it.it.key).collect();
    let drafted = ledger.drafts().filter_map(|draft| match &draft.it.purpose {
        Purpose::Note { key } => Some(key),
        _ => None,
    });
    let (drafted, sent): (HashSet<_>, _) = (drafted.collect(), Sent::of(snapshot));
    let (mut candidates, mut owned) = (Vec::new(), HashMap::new());
    for (note, class) in &mut notes {
        // A writer's is a finding by now. Anyone else's is a note like any other.
        let may_raise = snapshot.is_writer(note.author) && !closed.contains_key(&note.key);
        if *class == Class::Blocking && !may_raise && !raised.contains(&note.key) {
            *class = Class::Unprefixed;
        }
        let ids =
            if closed.contains_key(&note.key) { None } else { Some(calls::job_ids(&note.key)) };
        let is_its = |id: &_| ids.as_ref().is_some_and(|ids| ids.contains(id));
        let failure = failures
            .iter()
            .find(|it| is_its(&it.job))
            .filter(|_| next::given_up(rally, &note.key).is_none());
        inbox.failures.extend(failure.map(|it| (note.key.clone(), it.failure.clone())));
        let progress = match closed.get(&note.key) {
            Some(resolved) if resolved.run == snapshot.run.id => Stage::Served,
            Some(_) => Stage::Closed,
            None if failure.is_some() => Stage::Failed,
            None if drafted.contains(&note.key) || sent.reply_to(&note.key).is_some() => {
                Stage::Begun
            }
            // Until there is something to show for it, resolving its thread withdraws a note.
            None if !class.is_prefixed() && note.thread.is_some_and(|it| it.resolved) => {
                Stage::Fresh
            }
            None if begun.contains(&note.key) || snapshot.running.iter().any(is_its) => {
                Stage::Begun
            }
            None => Stage::Fresh,
        };
        let thread = note.thread.map(|thread| Within {
            id: thread.id.clone(),
            is_open: thread.resolvable && !thread.resolved,
            is_owned: *owned.entry(&thread.id).or_insert_with(|| notes::is_owned(snapshot, thread)),
        });
        candidates.push(Candidate { key: note.key.clone(), class: *class, thread, progress });
    }
    let choice = rows::choose(&candidates);
    let later = choice
        .suppressed
        .iter()
        .filter(|(_, why)| matches!(why, Dropped::Arbitration | Dropped::Cap));
    let failed = (0..candidates.len()).filter(|at| candidates[*at].progress == Stage::Failed);
    let open = choice.rows.iter().copied().chain(later.map(|(at, _)| *at)).chain(failed);
    inbox.waiting = open.map(|at| notes[at].0.author.clone()).collect();
    inbox.suppressed =
        choice.suppressed.iter().map(|(at, why)| (candidates[*at].key.clone(), *why)).collect();

    let mut rows = choice.rows;
    // An escalation stops all else, so it goes alone.
    if let Some(first) = rows.iter().copied().find(|at| notes[*at].1 == Class::Escalate) {
        rows = vec![first];
    }
    let mut has_implementer = false;
    for (note, class) in rows.into_iter().map(|at| &notes[at]) {
        let mut next = next::of(rally, &sent, note, *class);
        match &next {
            Next::Call(job) if gate.busy && !snapshot.running.contains(&job.id) => {
                next = Next::Wait
            }
            // Each commit is the parent of the next.
            Next::Call(job) if job.commits() && std::mem::replace(&mut has_implementer, true) => {
                next = Next::Queued
            }
            Next::Unready(failure) if snapshot.run.mode != Mode::Look => {
                inbox.failures.push((note.key.clone(), failure.clone()));
            }
            _ => {}
        }
        inbox.rows.push(Row { heard: Heard::of(note, *class), next });
    }
    inbox
}
