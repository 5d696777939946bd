//! Every sentence that is posted or printed, and the escaping of foreign text.

mod actions;
mod answers;
mod audience;
mod comments;
pub mod commits;
pub mod cost;
pub mod doctor;
pub mod escape;
pub mod inbox;
pub mod init;
pub mod job;
pub mod notices;
pub mod people;
mod phrases;
pub mod proof;
mod reasons;
pub mod records;
mod replies;
pub mod stats;
mod status;
mod summary;
pub mod terminal;
mod work;

pub use actions::{Action, job_label};
pub use answers::refused_command;
pub use audience::Audience;
pub use status::unreadable_status;

use crate::domain::facts::{Abilities, Repository, State};
use crate::domain::ids::Subject;
use crate::domain::record::{Drafted, Intent, Review, StopKind};
use crate::rules::input::{Input, Snapshot};
use crate::rules::people::RoleStatus;
use crate::rules::publish::{GateView, Wording};
use crate::rules::review::{Finding, FindingState};
use crate::rules::verdict::Shut;
use crate::rules::work::triage::{Response, TriagedNote};

/// The words that rallygate posts.
pub struct English;

impl Wording for English {
    fn status(&self, snapshot: &Snapshot, gate: &GateView) -> String {
        status::of_gate(&Audience::of(snapshot), gate)
    }

    fn withdrawn(&self, snapshot: &Snapshot) -> String {
        status::withdrawn(snapshot)
    }

    fn queue_status(&self, shut: Option<Shut>) -> String {
        status::of_queue(shut)
    }

    fn summary(&self, snapshot: &Snapshot, gate: &GateView, room: usize) -> String {
        summary::summary(snapshot, gate, room)
    }

    fn receipt(&self, reviews: &[&Review], superseded: bool) -> String {
        comments::receipt(reviews, superseded)
    }

    fn answer(&self, input: &Input<'_>, gate: &GateView, intents: &[&Intent]) -> String {
        answers::answer(input, gate, intents)
    }

    fn thread(&self, snapshot: &Snapshot, finding: &Finding, suggest: Option<u32>) -> String {
        comments::thread(snapshot.abilities.suggestions, finding, suggest)
    }

    fn reminder(&self, snapshot: &Snapshot, owed: &[&RoleStatus]) -> String {
        people::reminder(snapshot, owed)
    }

    fn proposal(&self, snapshot: &Snapshot, draft: &Drafted) -> (String, String) {
        commits::proposal(snapshot, draft)
    }

    fn reply(&self, snapshot: &Snapshot, heard: &TriagedNote, response: &Response) -> String {
        replies::reply(snapshot, heard, response)
    }

    fn closing(&self, response: &Response) -> String {
        replies::closing(response)
    }
}

/// `acme/app#12`, a local branch's name, or a slug.
pub fn full_name(abilities: &Abilities, repository: &Repository, subject: &Subject) -> String {
    let is_numbered = abilities.hosted && matches!(subject, Subject::Pull(_) | Subject::Issue(_));
    format!(
        "{}{}",
        if is_numbered { &repository.name } else { "" },
        subject_name(abilities, subject)
    )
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

pub fn stop_kind_name(stop_kind: StopKind) -> &'static str {
    match stop_kind {
        StopKind::Pass => "pass",
        StopKind::Budget => "budget",
        StopKind::Failure => "failure",
    }
}

pub fn finding_state_name(standing: FindingState) -> &'static str {
    match standing {
        FindingState::Open => "open",
        FindingState::Fixed => "fixed",
        FindingState::Rejected => "rejected",
        FindingState::Deferred => "deferred",
        FindingState::Waived => "waived",
        FindingState::Duplicate(_) => "duplicate",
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
    joined(&items, "and")
}

fn joined(items: &[String], joint: &str) -> String {
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} {joint} {last}", rest.join(", ")),
        _ => items.concat(),
    }
}
