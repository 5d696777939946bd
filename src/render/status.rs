//! The one-line descriptions of commit statuses.

use super::Audience;
use super::phrases::failure;
use super::{count, escape, list, subject_name};
use crate::domain::facts::{PullState, State};
use crate::domain::fault::Fault;
use crate::domain::finding::FailureKind;
use crate::rules::people::Need;
use crate::rules::{Gate, Reason, RetryState, Snapshot};

/// The gravest reason, short enough for a commit status.
pub fn of_gate(audience: &Audience, gate: &Gate) -> String {
    let retry = |who: String, setback: &RetryState| {
        let next = match (setback.failure.kind, setback.retry_at) {
            (FailureKind::Unready, _) => setback.failure.message.clone(),
            (_, Some(at)) => {
                format!("retries after {}, or comment /rally retry", at.strftime("%H:%M UTC"))
            }
            (_, None) => "comment /rally retry".into(),
        };
        format!("{who} {}; {next}", failure(setback.failure.kind))
    };
    let is_notable = |reason: &&Reason| {
        reason.state() > State::Approved
            || matches!(reason, Reason::Overridden(_) | Reason::Skipped(_))
    };
    let text = match gate.reasons.iter().find(is_notable) {
        None => {
            let seats = gate.seats.iter().filter(|seat| gate.approves(seat));
            let people = gate.tally.approvers().into_iter().map(|user| user.to_string());
            format!("Approved by {}", list(seats.map(|seat| seat.agent.to_string()).chain(people)))
        }
        Some(Reason::Blocking(ids)) => {
            format!("{} to fix: {}", count(ids.len(), "blocking finding"), list(ids))
        }
        Some(Reason::Damaged(_)) => {
            "The journal is damaged; a maintainer can comment /rally reset REASON".into()
        }
        Some(Reason::PolicyBroken(fault)) => format!("The policy is broken: {fault}"),
        Some(Reason::BreaksPolicy(fault)) => format!("This change breaks the policy: {fault}"),
        Some(Reason::Draft) => "Waiting: mark the draft ready, or comment /rally review".into(),
        Some(Reason::Outsider) => {
            "Waiting for someone with write access to comment /rally review".into()
        }
        Some(Reason::SeatFailed { seat, setback, .. }) => retry(seat.to_string(), setback),
        Some(Reason::JudgeFailed { setback, .. }) => retry("The judge".into(), setback),
        Some(Reason::Reviewing(_) | Reason::Unjudged) => {
            format!("Rally {} is under way", gate.rally)
        }
        Some(Reason::Owed(owed)) => match owed.role.need {
            Some(Need::Unread(files)) => {
                format!("A person must check {} that no reviewer could read", count(files, "file"))
            }
            Some(Need::Anyone) => "Waiting for an approval from someone with write access".into(),
            _ if owed.is_stuck() => {
                format!("{} cannot be met; see the summary comment", owed.role.name)
            }
            _ => {
                let named = gate.owed().filter(|it| !it.candidates.is_empty());
                format!(
                    "Waiting for {}",
                    list(named.map(|it| format!(
                        "{} ({})",
                        it.role.name,
                        list(&it.candidates).replace(" and ", " or ")
                    )))
                )
            }
        },
        Some(Reason::Objected(objection)) => format!("{} asks for changes", objection.by),
        Some(Reason::Raised(id, by)) => format!("{id}, a blocking note from {by}, is open"),
        Some(Reason::Skipped(rule)) => format!("Review skipped by the policy's rule for {rule}"),
        Some(other) => audience.explain(other),
    };
    escape::status(&text)
}

pub fn withdrawn(snapshot: &Snapshot) -> String {
    let name = subject_name(&snapshot.abilities, &snapshot.pull.subject);
    let why = if snapshot.pull.state == PullState::Open {
        "now has another target"
    } else {
        "was closed unmerged"
    };
    escape::status(&format!("Withdrawn: {name} {why}"))
}

pub fn unreadable_status(fault: &Fault) -> String {
    escape::status(&fault.with_hint())
}

pub fn queue_status(state: State) -> String {
    match state {
        State::Approved => "Every queued pull request is approved".into(),
        other => format!("A queued pull request is {}", super::state_name(other)),
    }
}
