//! Every sentence that is posted or printed, and the escaping of foreign text.

mod actions;
mod comments;
pub mod doctor;
pub mod escape;
pub mod init;
pub mod job;
mod reasons;
pub mod records;
mod status;
mod summary;
pub mod terminal;

pub use actions::{Action, job_label};
pub use reasons::Audience;
pub use status::{queue_status, unreadable_status};

use crate::domain::facts::{Abilities, State};
use crate::domain::ids::Subject;
use crate::domain::record::{Intent, Review};
use crate::rules::{Finding, Gate, Snapshot, Standing, Wording};

/// The words that rallygate posts.
pub struct English;

impl Wording for English {
    fn status(&self, snapshot: &Snapshot, gate: &Gate) -> String {
        status::of_gate(&Audience::of(snapshot), gate)
    }

    fn withdrawn(&self, snapshot: &Snapshot) -> String {
        status::withdrawn(snapshot)
    }

    fn summary(&self, snapshot: &Snapshot, gate: &Gate, room: usize) -> String {
        summary::summary(snapshot, gate, room)
    }

    fn receipt(&self, reviews: &[&Review], superseded: bool) -> String {
        comments::receipt(reviews, superseded)
    }

    fn answer(&self, snapshot: &Snapshot, gate: &Gate, intents: &[&Intent]) -> String {
        comments::answer(snapshot, gate, intents)
    }

    fn thread(&self, snapshot: &Snapshot, finding: &Finding, suggest: Option<u32>) -> String {
        comments::thread(snapshot.abilities.suggestions, finding, suggest)
    }
}

/// `#12`, `!12` or a branch's name.
pub fn subject_name(abilities: &Abilities, subject: &Subject) -> String {
    match subject {
        Subject::Pull(number) => format!("{}{number}", abilities.sigil),
        Subject::Issue(number) => format!("#{number}"),
        Subject::Branch(_) | Subject::Document(_) => subject.to_string(),
    }
}

pub fn state_name(state: State) -> &'static str {
    match state {
        State::Approved => "APPROVED",
        State::Pending => "PENDING",
        State::Changes => "CHANGES",
        State::Unknown => "UNKNOWN",
    }
}

pub fn standing_name(standing: Standing) -> &'static str {
    match standing {
        Standing::Open => "open",
        Standing::Fixed => "fixed",
        Standing::Rejected => "rejected",
        Standing::Deferred => "deferred",
        Standing::Waived => "waived",
        Standing::Duplicate(_) => "duplicate",
    }
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a`, `a and b`, `a, b and c`; a long list ends in how many more there are.
pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    const MOST: usize = 10;
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.len() > MOST {
        let more = items.drain(MOST - 1..).count();
        items.push(format!("{more} more"));
    }
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}
