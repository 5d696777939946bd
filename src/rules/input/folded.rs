//! What every rule is given: a snapshot whose journal and notes have been sorted out once.

use super::journal_view::JournalView;
use super::note_class::NoteClass;
use super::notes::ForgeNote;
use super::snapshot::Snapshot;
use super::{note_class, notes};
use crate::domain::record::{Cause, Damage, Intent};
use crate::domain::watch::EventKind;

/// It reads like the [`Snapshot`] that it is made from, with `journal` replaced by its view.
pub struct Input<'a> {
    snapshot: &'a Snapshot,
    pub journal: JournalView<'a>,
    /// Everything that others wrote on the subject, oldest first.
    pub notes: Vec<ForgeNote<'a>>,
    pub damage: Option<Damage>,
}

impl<'a> Input<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        Self {
            snapshot,
            journal: JournalView::of(&snapshot.journal),
            notes: notes::all(snapshot),
            damage: snapshot.damage(),
        }
    }

    /// Whether rallygate made the head, or the whole pull request.
    pub fn is_our_work(&self) -> bool {
        self.origin.is_some() || self.journal.is_our_commit(&self.pull.head)
    }

    /// Whether prefixes such as `blocking:` mean anything here.
    pub fn reads_notes(&self) -> bool {
        let has_inbox = self.journal.last_inbox().is_some();
        self.is_change() && self.valid_policy().is_some_and(|it| it.triage.is_some() || has_inbox)
    }

    /// The comment that gave a command, unless it is gone.
    pub fn note_of(&self, intent: &Intent) -> Option<&ForgeNote<'a>> {
        let Cause::Comment(id, _) = intent.cause else { return None };
        let is_it = |it: &&ForgeNote<'_>| it.id == id && it.kind != EventKind::Review;
        self.notes.iter().filter(is_it).find(|note| *note.author == intent.actor)
    }

    /// `None` for a note that is never triaged.
    pub fn class_of(&self, note: &ForgeNote<'_>) -> Option<NoteClass> {
        let triage = self.valid_policy().and_then(|policy| policy.triage.as_ref());
        note_class::of(triage, note.author, note.body)
    }
}

impl std::ops::Deref for Input<'_> {
    type Target = Snapshot;

    fn deref(&self) -> &Snapshot {
        self.snapshot
    }
}
