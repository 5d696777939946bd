//! The part of the proof that says what closed each finding that could block.

use super::blocker::{Blocker, Proved};
use super::{blocker, seats};
use crate::domain::digest::Identity;
use crate::domain::finding::Citation;
use crate::domain::ids::FindingId;
use crate::rules::input::Rally;
use crate::rules::people::SignOff;
use crate::rules::review::{Finding, FindingState, ReviewStatus};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClosedFinding {
    pub id: FindingId,
    pub closure: Closure,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Closure {
    Waived(SignOff),
    /// The judge cited this code against it.
    Rejected(Citation),
    /// The judge found it mended in this version of the change.
    Fixed(Identity),
    /// This other finding stands for it, with at least its severity.
    Duplicate(FindingId),
    /// Whoever raised it has looked again, and no longer does.
    Withdrawn,
    /// Its file is no longer part of the change.
    LeftTheChange,
}

/// Every finding that could block is closed.
pub(super) fn are_closed(findings: &[Finding]) -> Proved<Vec<ClosedFinding>> {
    let ids = |picks: fn(&Finding) -> bool| -> Vec<FindingId> {
        findings.iter().filter(|it| it.blocks() && picks(it)).map(|it| it.id).collect()
    };
    let (of_reviewers, for_people) =
        (ids(|it| it.person.is_none()), ids(|it| it.needs_human.is_some()));
    let mut blockers = Vec::new();
    if !of_reviewers.is_empty() {
        blockers.push(Blocker::Findings(of_reviewers));
    }
    if !for_people.is_empty() {
        blockers.push(Blocker::NeedsHuman(for_people));
    }
    blockers.extend(findings.iter().filter_map(blocking_note));
    let grave = findings.iter().filter(|it| it.could_block);
    let closed = grave.map(|it| Some(ClosedFinding { id: it.id, closure: closure(it)? }));
    blocker::unless_blocked(blockers, closed.collect())
}

pub(super) fn blocking_note(finding: &Finding) -> Option<Blocker> {
    let person = finding.person.clone()?;
    finding.blocks().then_some(Blocker::BlockingNote(finding.id, person))
}

fn closure(finding: &Finding) -> Option<Closure> {
    let ruling = finding.ruling.as_ref();
    Some(match finding.state {
        FindingState::Open | FindingState::Deferred => return None,
        FindingState::Waived => Closure::Waived(SignOff::of(finding.waiver.as_ref()?)),
        FindingState::Rejected => Closure::Rejected(ruling?.ruling.evidence.clone()?),
        FindingState::Fixed if finding.has_left => Closure::LeftTheChange,
        FindingState::Fixed => {
            ruling.map_or(Closure::Withdrawn, |it| Closure::Fixed(it.identity.clone()))
        }
        FindingState::Duplicate(of) => Closure::Duplicate(of),
    })
}

/// The judge has ruled on every finding, as a ruling may show that a mild one repeats a grave one.
pub(super) fn are_judged(rally: &Rally<'_>, review: &ReviewStatus) -> Proved<()> {
    if !review.awaits_judge() {
        return Ok(());
    }
    let failed = review.judge.as_ref().and_then(|judge| {
        Some(Blocker::JudgeFailed { judge: judge.agent.clone(), retry: judge.failed.clone()? })
    });
    Err(match review.hold {
        None => vec![failed.unwrap_or(Blocker::AwaitsJudge)],
        // The seats' part of the proof names the hold.
        Some(_) if seats::waits_for_seats(rally, review) => Vec::new(),
        Some(hold) => vec![Blocker::Held(hold)],
    })
}
