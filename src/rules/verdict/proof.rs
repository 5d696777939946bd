//! The proof of a pass. Only this file can make one, and no success or merge is written without it.

use std::sync::Arc;

use super::blocker::{Blocker, Proved};
use super::files::CoveredFile;
use super::findings::ClosedFinding;
use super::roles::ApprovedRole;
use super::seats::Reader;
use super::{blocker, files, findings, roles, seats};
use crate::domain::facts::QueueEntry;
use crate::domain::ids::{Branch, Oid};
use crate::domain::record::{Intent, Sealed};
use crate::rules::input::{Input, Rally, Row, Snapshot};
use crate::rules::people::{SignOff, Tally};
use crate::rules::review::{Finding, ReviewStatus};

/// Why one commit may be merged into one branch.
#[derive(Debug)]
pub struct Proof {
    head: Oid,
    target: Branch,
    basis: Basis,
}

#[derive(Debug)]
pub enum Basis {
    Reviewed {
        readers: Vec<Reader>,
        files: Vec<CoveredFile>,
        findings: Vec<ClosedFinding>,
        roles: Vec<ApprovedRole>,
    },
    Overridden(SignOff),
    /// A document has no code, so its roles' approvals are all that it needs.
    Document(Vec<ApprovedRole>),
    /// A document was approved earlier, for good.
    Sealed(Sealed),
    /// A merge queue's commit holds only pull requests that have passed. Those that are not merged
    /// yet each have their proof here.
    Queued(Vec<Arc<Proof>>),
}

/// A change passes if all of this holds. Each step gives its evidence, or what stands in the way.
pub(super) fn of_change(rally: &Rally<'_>, review: &ReviewStatus, tally: &Tally) -> Proved<Proof> {
    let steps = (
        policy_stays_valid(rally),
        findings::are_closed(&review.findings),
        seats::have_read(rally, review),
        findings::are_judged(rally, review),
        roles::have_approved(tally),
        owners_are_known(rally),
    );
    match steps {
        (Ok(()), Ok(findings), Ok(readers), Ok(()), Ok(roles), Ok(())) => {
            let files = files::are_covered(rally, &readers, &roles).ok_or_else(Vec::new)?;
            Ok(Proof::new(rally.input, Basis::Reviewed { readers, files, findings, roles }))
        }
        (policy, findings, seats, judge, roles, owners) => {
            let errors =
                [policy.err(), findings.err(), seats.err(), judge.err(), roles.err(), owners.err()];
            Err(errors.into_iter().flatten().flatten().collect())
        }
    }
}

fn policy_stays_valid(rally: &Rally<'_>) -> Proved<()> {
    match &rally.pinned.policy_error {
        None => Ok(()),
        Some(fault) => Err(vec![Blocker::BreaksPolicy(fault.clone())]),
    }
}

fn owners_are_known(rally: &Rally<'_>) -> Proved<()> {
    match &rally.pinned.owners {
        None if rally.policy.codeowners => Err(vec![Blocker::NoCodeOwners]),
        _ => Ok(()),
    }
}

/// An override clears every blocker except the objections and notes that were written after it.
pub(super) fn of_override(
    input: &Input<'_>,
    given: Row<'_, Intent>,
    review: &ReviewStatus,
    tally: &Tally,
) -> Proved<Proof> {
    let is_later = |finding: &&Finding| {
        input
            .journal
            .blocking_notes()
            .any(|it| it.finding == finding.id && it.written > given.given)
    };
    let notes = review.findings.iter().filter(is_later).filter_map(findings::blocking_note);
    let objections = tally.objections.iter().filter(|it| it.line > given.line);
    let blockers = notes.chain(objections.cloned().map(Blocker::Objected)).collect();
    let proof = Proof::new(input, Basis::Overridden(SignOff::of(&given)));
    blocker::unless_blocked(blockers, Some(proof))
}

/// A document passes if its roles have approved, of which there is at least one.
pub(super) fn of_document(input: &Input<'_>, tally: &Tally) -> Proved<Proof> {
    match roles::have_approved(tally)? {
        none if none.is_empty() => Err(Vec::new()),
        roles => Ok(Proof::new(input, Basis::Document(roles))),
    }
}

pub(super) fn of_seal(input: &Input<'_>, sealed: &Sealed) -> Proof {
    Proof::new(input, Basis::Sealed(sealed.clone()))
}

pub(super) fn of_queue(entry: &QueueEntry, members: Vec<Arc<Proof>>) -> Proof {
    Proof {
        head: entry.commit.clone(),
        target: entry.target.clone(),
        basis: Basis::Queued(members),
    }
}

impl Proof {
    fn new(snapshot: &Snapshot, basis: Basis) -> Self {
        Self { head: snapshot.pull.head.clone(), target: snapshot.pull.target.clone(), basis }
    }

    pub fn head(&self) -> &Oid {
        &self.head
    }

    pub fn target(&self) -> &Branch {
        &self.target
    }

    pub fn basis(&self) -> &Basis {
        &self.basis
    }
}
