//! The one-line descriptions of commit statuses.

use super::advice;
use super::audience::Audience;
use super::escape;
use super::grammar::{count, list};
use super::names::subject_name;
use super::phrases::{changed_grounds, failure, nothing_read};
use crate::domain::facts::State;
use crate::domain::facts::{Abilities, PullState};
use crate::domain::fault::{Code, Fault};
use crate::domain::finding::FailureKind;
use crate::domain::ids::Subject;
use crate::rules::input::{ReviewHold, Snapshot};
use crate::rules::people::Need;
use crate::rules::people::RoleStatus;
use crate::rules::publish::{GateView, Notice};
use crate::rules::review::RetryState;
use crate::rules::verdict::{Blocker, Shut};

/// The most serious blocker or, if there is none, who approved.
pub fn of_gate(audience: &Audience, gate: &GateView) -> String {
    if audience.is_advisory {
        let why = gate
            .blockers
            .first()
            .map_or_else(|| approved(audience, gate), |it| audience.explain(it));
        return escape::status(&format!("Advisory: {}. {why}", advice::outcome(gate.state)));
    }
    let failed = |who: String, retry: &RetryState| {
        let next = match (retry.failure.kind, retry.retry_at) {
            (FailureKind::Unready, _) => retry.failure.message.clone(),
            (_, Some(at)) => {
                format!("retries after {}, or comment /rally retry", at.strftime("%H:%M UTC"))
            }
            (_, None) => "comment /rally retry".into(),
        };
        format!("{who} {}; {next}. A maintainer can /rally override", failure(retry.failure.kind))
    };
    let text = match gate.blockers.first() {
        None => approved(audience, gate),
        Some(Blocker::Findings(ids)) => {
            format!("{} to fix: {}", count(ids.len(), "blocking finding"), list(ids))
        }
        Some(Blocker::Damaged(_)) => {
            "The journal is damaged; a maintainer can comment /rally reset REASON".into()
        }
        Some(Blocker::PolicyBroken(fault)) if fault.code != Code::InvalidPolicy => {
            fault.with_hint()
        }
        Some(Blocker::PolicyBroken(fault)) => format!("The policy is broken: {fault}"),
        Some(Blocker::BreaksPolicy(fault)) => format!("This change breaks the policy: {fault}"),
        Some(Blocker::Held(ReviewHold::Draft)) => {
            "Waiting: mark the draft ready, or comment /rally review".into()
        }
        Some(Blocker::Held(ReviewHold::Outsider)) => {
            "Waiting for someone with write access to comment /rally review".into()
        }
        Some(Blocker::SeatFailed { seat, retry, .. }) => failed(seat.to_string(), retry),
        Some(Blocker::JudgeFailed { retry, .. }) => failed("The judge".into(), retry),
        Some(Blocker::Reviewing(_) | Blocker::AwaitsJudge) => {
            format!("Rally {} is under way", gate.rally)
        }
        Some(Blocker::Rechecking { differences, .. }) => {
            format!("Rechecking, as the code has changed: {}", changed_grounds(differences))
        }
        Some(Blocker::Owed(owed)) => match owed.role.need {
            Some(Need::Unread(files)) => {
                format!("A person must check {} that no reviewer could read", count(files, "file"))
            }
            Some(Need::Guard) => {
                "It changes the gate's own rules; waiting for a maintainer other than its author"
                    .into()
            }
            Some(Need::Anyone) => "Waiting for an approval from someone with write access".into(),
            _ if owed.is_stuck() => {
                format!(
                    "Nobody can approve for {}; see the summary comment",
                    audience.role(&owed.role.name)
                )
            }
            _ => {
                let named = gate.owed().filter(|it| !it.candidates.is_empty());
                let whom = |it: &RoleStatus| {
                    let owned = it.role.name.as_ref().strip_prefix("owners:");
                    let role =
                        owned.map_or(it.role.name.to_string(), |it| format!("an owner of {it}"));
                    format!("{role} ({})", list(&it.candidates).replace(" and ", " or "))
                };
                format!("Waiting for {}", list(named.map(whom)))
            }
        },
        Some(Blocker::Objected(objection)) => format!("{} asks for changes", objection.by),
        Some(Blocker::BlockingNote(id, by)) => format!("{id}, a blocking note from {by}, is open"),
        Some(other) => audience.explain(other),
    };
    escape::status(&text)
}

fn approved(audience: &Audience, gate: &GateView) -> String {
    let exception = gate.notices.iter().find_map(|notice| match notice {
        Notice::Overridden(_) => Some(audience.notice(notice)),
        Notice::NothingRead(reasons) => Some(nothing_read(reasons)),
        Notice::Skipped(rule) => Some(format!("Review skipped by the policy's rule for {rule}")),
        _ => None,
    });
    exception.unwrap_or_else(|| {
        let seats = gate.seats.iter().filter(|seat| gate.approves(seat));
        let people = gate.tally.approvers().into_iter().map(|user| user.to_string());
        format!("Approved by {}", list(seats.map(|seat| seat.agent.to_string()).chain(people)))
    })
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

pub fn of_queue(shut: Option<Shut>) -> String {
    match shut {
        None => "Every queued pull request is approved".into(),
        Some(shut) => format!("A queued pull request is {}", State::from(shut).name()),
    }
}

pub fn expired_in_queue(abilities: &Abilities, subject: &Subject) -> String {
    let name = subject_name(abilities, subject);
    escape::status(&format!(
        "Those ahead of {name} change code that its review relied on. Queue it again once they have merged"
    ))
}
