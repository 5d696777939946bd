//! The hidden last line by which we know our own comments again.

use crate::domain::digest::EffectId;
use crate::domain::ids::{EventKey, Model, Oid, RecordId};
use crate::domain::record::Cause;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marker {
    /// What the comment is for.
    pub effect: EffectId,
    /// On the summary, the newest `gate` record: a journal without it was rewound.
    pub seen: Option<RecordId>,
}

/// The most characters that [`attach`] adds.
pub const LENGTH: usize = 100;

pub fn summary() -> EffectId {
    EffectId::of(["summary"])
}

/// The effect id of our answer to a request. `None` for a request that gets no answer.
pub fn answer(to: &Cause) -> Option<EffectId> {
    match to {
        Cause::Comment(id, _) => Some(EffectId::of(["answer", &id.to_string()])),
        Cause::Label(at) => Some(EffectId::of(["answer", &at.to_string()])),
        Cause::CommandLine(_) | Cause::Review(_) => None,
    }
}

/// The effect id of the one reply that an event gets.
pub fn reply(to: &EventKey) -> EffectId {
    EffectId::of(["reply", to.as_ref()])
}

/// The visible first line of a seat's comment.
pub fn receipt_line(model: &Model, rally: u32, head: &Oid) -> String {
    format!("{model} / rally {rally} / {head}")
}

pub fn attach(body: &str, marker: &Marker) -> String {
    let seen = marker.seen.as_ref().map(|seen| format!(" {seen}")).unwrap_or_default();
    format!("{}\n\n<!-- rallygate {}{seen} -->", body.trim_end(), marker.effect)
}

/// Reads a marker from the last line only. Quoted text is never last, so it cannot forge one.
pub fn read(body: &str) -> Option<Marker> {
    let line = body.trim_end().lines().next_back()?.trim();
    let words = line.strip_prefix("<!-- rallygate ")?.strip_suffix(" -->")?;
    let (effect, seen) = words.split_once(' ').map_or((words, None), |(a, b)| (a, Some(b)));
    Some(Marker { effect: EffectId::parse(effect)?, seen: seen.map(RecordId::new) })
}

/// Whether a stored comment says what we would write. Forges change line ends and trailing space.
pub fn same_text(stored: &str, wanted: &str) -> bool {
    stored.trim().lines().map(str::trim_end).eq(wanted.trim().lines().map(str::trim_end))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::domain::seeded;

    proptest! {
        #![proptest_config(seeded::config())]

        #[test]
        fn only_our_marker_is_read_whatever_stands_before_it(text in seeded::foreign_text(), has_seen: bool) {
            let seen = has_seen.then(|| RecordId::new(summary().to_string()));
            let marker = Marker { effect: EffectId::of([&text]), seen };
            let body = attach(&text, &marker);
            prop_assert!(body.chars().count() <= text.chars().count() + LENGTH);
            prop_assert_eq!(read(&format!("{}\r\n", body.replace('\n', "\r\n"))), Some(marker));
            prop_assert_eq!(read(&format!("{body}\n\nA reply that quotes it.")), None);
        }
    }
}
