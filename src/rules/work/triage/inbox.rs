//! The notes that triage has to deal with in one run.

use super::next::NoteStep;
use super::rows::Dropped;
use crate::domain::facts::Thread;
use crate::domain::finding::Failure;
use crate::domain::ids::{CommentId, EventKey, Login};
use crate::domain::watch::EventKind;
use crate::rules::input::{ForgeNote, NoteClass};
use crate::rules::work::job::Job;

#[derive(Clone, Debug, Default)]
pub struct Inbox {
    /// The notes that this run handles.
    pub items: Vec<InboxItem>,
    /// The notes that this run skips, each with the reason.
    pub suppressed: Vec<(EventKey, Dropped)>,
    /// The notes on which this run has failed. The next run tries them again.
    pub failures: Vec<(EventKey, Failure)>,
    /// The authors of the notes that are still to be handled, now or later.
    pub waiting: Vec<Login>,
    /// Whose `escalate:` note paused triage.
    pub escalation: Option<Login>,
}

#[derive(Clone, Debug)]
pub struct InboxItem {
    pub note: TriagedNote,
    pub next: NoteStep,
}

/// A note that is being handled.
#[derive(Clone, Debug)]
pub struct TriagedNote {
    pub key: EventKey,
    pub kind: EventKind,
    pub id: CommentId,
    pub class: NoteClass,
    pub author: Login,
    /// Empty if the note is confidential.
    pub text: String,
    pub thread: Option<Thread>,
}

impl TriagedNote {
    pub(super) fn of(note: &ForgeNote<'_>, class: NoteClass) -> Self {
        Self {
            key: note.key.clone(),
            kind: note.kind,
            id: note.id,
            class,
            author: note.author.clone(),
            text: if note.is_confidential { String::new() } else { note.body.into() },
            thread: note.thread.cloned(),
        }
    }
}

impl Inbox {
    /// Whether any note is still to be handled, by this run or a later one.
    pub fn is_at_work(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Whether a note may still add a commit before the push.
    pub fn may_commit(&self) -> bool {
        self.items.iter().any(|item| matches!(item.next, NoteStep::Call(_) | NoteStep::Queued))
    }

    /// Whether this run can make progress on any note.
    pub fn has_work(&self) -> bool {
        self.items.iter().any(|item| !matches!(item.next, NoteStep::Wait | NoteStep::Unready(_)))
    }

    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.items.iter().filter_map(|item| match &item.next {
            NoteStep::Call(job) => Some(&**job),
            _ => None,
        })
    }
}
