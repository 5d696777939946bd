//! The `pin` record, which says what a rally reviews and with which seats.

use std::collections::BTreeMap;

use super::seats::Seat;
use crate::domain::record::{Entry, Pin, Record};
use crate::rules::input::{Rally, Row};

/// The pin for this rally, unless the journal's last one says the same or the rally cannot start.
pub fn unrecorded(rally: &Rally<'_>, seats: &[Seat]) -> Option<Record> {
    let names = |required: bool| {
        seats
            .iter()
            .filter(|seat| seat.required == required)
            .map(|seat| seat.name.clone())
            .collect()
    };
    let mut pin = Pin {
        head: rally.change.head.clone(),
        base: rally.change.base.clone(),
        identity: rally.identity.clone(),
        rally: rally.number,
        round: rally.round,
        required: names(true),
        bonus: names(false),
        added: seats.iter().filter(|seat| seat.is_added).map(|seat| seat.name.clone()).collect(),
        scope: rally.readable.digest.clone(),
        files: BTreeMap::new(),
        delta: None,
    };
    let is_same =
        |last: Row<'_, Pin>| Pin { files: BTreeMap::new(), delta: None, ..last.it.clone() } == pin;
    if seats.is_empty()
        || (pin.required == pin.added && rally.needs_seats())
        || rally.hold().is_some()
        || rally.journal.pins().next_back().is_some_and(is_same)
    {
        return None;
    }
    let (files, like) = (rally.readable.listed(rally.change), rally.journal.pins().next_back());
    (pin.files, pin.delta) =
        rally.journal.file_lists.shortest(&pin.scope, files, like.map(|last| &last.it.scope));
    Some(rally.input.decide(Entry::Pin(pin)))
}
