//! The names by which users know subjects and states.

use crate::domain::facts::{Abilities, Repository};
use crate::domain::ids::Subject;
use crate::domain::record::StopKind;
use crate::rules::review::FindingState;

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

pub fn stop_kind_name(stop_kind: StopKind) -> &'static str {
    match stop_kind {
        StopKind::Pass => "pass",
        StopKind::Budget => "budget",
        StopKind::Failure => "failure",
    }
}

pub fn finding_state_name(state: FindingState) -> &'static str {
    match state {
        FindingState::Open => "open",
        FindingState::Fixed => "fixed",
        FindingState::Rejected => "rejected",
        FindingState::Deferred => "deferred",
        FindingState::Waived => "waived",
        FindingState::Duplicate(_) => "duplicate",
    }
}
