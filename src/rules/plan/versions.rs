//! Which earlier commit the journal knows a change by.

use crate::domain::digest::Identity;
use crate::domain::ids::Oid;
use crate::domain::record::Journal;
use crate::rules::input::JournalView;

pub struct FirstVersion {
    pub head: Oid,
    /// `None` if no rally was pinned on it, as when only people review.
    pub base: Option<Oid>,
}

/// The first head that the journal records with this identity.
pub fn first_with(journal: &Journal, identity: &Identity) -> Option<FirstVersion> {
    let journal = JournalView::of(journal);
    let gate = journal.gates().find(|gate| gate.identity.as_ref() == Some(identity))?;
    let pin = journal.pins().find(|pin| pin.identity == *identity && pin.head == gate.head);
    Some(FirstVersion { head: gate.head.clone(), base: pin.map(|pin| pin.base.clone()) })
}
