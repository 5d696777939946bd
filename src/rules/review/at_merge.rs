//! The review of a merged pull request as the journal has it. Its code is no longer read, so each
//! finding is where its reviewer cited it.

use std::sync::Arc;

use super::finding::{Finding, FindingState};
use super::seats::{Seat, SeatProgress};
use super::status::ReviewStatus;
use super::{blocking_notes, findings, rulings};
use crate::domain::digest::Identity;
use crate::domain::finding::Decision;
use crate::domain::ids::AgentName;
use crate::domain::list::distinct;
use crate::rules::input::{FindingHistory, Input, Scope};

/// `identity` is that of the merged head.
pub fn review(input: &Input<'_>, identity: &Identity) -> ReviewStatus {
    let of_reviewers = input.journal.findings.iter().map(|it| finding(input, identity, it));
    ReviewStatus {
        seats: seats(input, identity),
        findings: of_reviewers.chain(blocking_notes::findings(input)).collect(),
        ..ReviewStatus::none(input)
    }
}

/// One for each agent that had finished.
fn seats(input: &Input<'_>, identity: &Identity) -> Vec<Seat> {
    let journal = &input.journal;
    let Some(pin) = journal.pins().rfind(|pin| pin.identity == *identity) else {
        return Vec::new();
    };
    let seat = |agent: &AgentName| {
        let receipt =
            journal.receipts().rfind(|it| it.agent == *agent && it.identity == *identity)?;
        let call = journal.reviews().rfind(|review| review.by.agent == *agent);
        Some(Seat {
            name: agent.clone(),
            required: !pin.bonus.contains(agent),
            is_added: pin.added.contains(agent),
            scope: Arc::new(Scope { files: Vec::new(), digest: receipt.scope.clone() }),
            agent: agent.clone(),
            model: call?.by.model.clone(),
            progress: SeatProgress::Done(receipt.record.id.clone()),
            differences: None,
            due: Vec::new(),
            unrecorded: None,
        })
    };
    let finished = journal.receipts().map(|receipt| &receipt.it.agent);
    let agents = distinct(pin.it.required.iter().chain(finished));
    agents.into_iter().filter_map(seat).collect()
}

fn finding(input: &Input<'_>, identity: &Identity, history: &FindingHistory<'_>) -> Finding {
    let mut finding = findings::as_reported(input, identity, history);
    let ruled = rulings::last_on(identity, history);
    finding.state = match ruled.as_ref().map(|(decision, _)| *decision) {
        _ if finding.waiver.is_some() => FindingState::Waived,
        Some(Decision::Accepted) => FindingState::Open,
        Some(Decision::Deferred) => FindingState::Deferred,
        Some(Decision::Rejected) => FindingState::Rejected,
        Some(Decision::Fixed) => FindingState::Fixed,
        Some(Decision::Duplicate(of)) => FindingState::Duplicate(of),
        None if is_file_as_reported(input, identity, history) => FindingState::Open,
        None => FindingState::Fixed,
    };
    if let Some(policy) = input.valid_policy() {
        // The change's size is no longer known, so only the rules by path alone count.
        let rules = policy.rules.iter().filter(|rule| rule.min_lines == 0);
        finding.block_on = policy.block_on_in(&finding.place.path, rules);
    }
    finding.could_block = finding.is_grave();
    finding.upheld = finding.is_open();
    finding.ruling = ruled.map(|(_, ruling)| ruling);
    finding
}

fn is_file_as_reported(
    input: &Input<'_>,
    identity: &Identity,
    history: &FindingHistory<'_>,
) -> bool {
    let Some(files) = input.journal.files_at(identity) else { return true };
    let last = history.last();
    history.is_seen_at(identity) || files.get(&last.claim.at.path) == last.sighting.file.as_ref()
}
