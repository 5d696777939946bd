//! Works out the state of each reviewer's finding on the current version of the change.

use super::finding::{Finding, FindingState, WhyHuman};
use super::{rulings, withdrawal};
use crate::domain::digest::EffectId;
use crate::domain::finding::{Claim, Severity};
use crate::policy::AgentSpec;
use crate::rules::input::{FindingHistory, Rally};

/// One for each of the journal's findings, in the same order.
pub fn all(rally: &Rally<'_>, judge: Option<&AgentSpec>) -> Vec<Finding> {
    let histories = &rally.journal.findings;
    let mut findings: Vec<Finding> =
        histories.iter().map(|history| on_its_own(rally, history, judge)).collect();
    for (at, history) in histories.iter().enumerate() {
        merge_duplicate(rally, &mut findings, at, history);
    }
    for (finding, history) in findings.iter_mut().zip(histories) {
        let severity = finding.claim.severity;
        finding.could_block =
            severity >= rally.policy.block_on && (severity == Severity::Blocker || !finding.late);
        if let Some(why) = why_human(finding) {
            finding.state = FindingState::Open;
            finding.needs_human = Some(why);
            finding.upheld = true;
            // It is open, so on a new version the judge must say whether it is fixed.
            finding.awaits_judge |= !history.is_ruled_at(rally.identity);
        }
    }
    findings
}

/// Some rulings are too weak to close a finding.
fn why_human(finding: &Finding) -> Option<WhyHuman> {
    let is_shared_blocker =
        finding.claim.severity == Severity::Blocker && finding.providers.len() > 1;
    match finding.state {
        FindingState::Deferred if finding.could_block => Some(WhyHuman::Deferred),
        FindingState::Rejected if is_shared_blocker => Some(WhyHuman::Disputed),
        _ => None,
    }
}

/// A finding's state before duplicates are merged.
fn on_its_own(
    rally: &Rally<'_>,
    history: &FindingHistory<'_>,
    judge: Option<&AgentSpec>,
) -> Finding {
    let (first, claim) = (history.first(), history.leading(rally.identity).claim);
    let mut finding = Finding {
        id: history.id,
        claim: Claim { severity: history.severity(), ..claim.clone() },
        place: rally.input.places.of(&claim.at),
        reviewers: history.sightings.iter().map(|seen| seen.review.by.agent.clone()).collect(),
        providers: history.sightings.iter().map(|seen| seen.review.by.provider.clone()).collect(),
        person: None,
        state: FindingState::Open,
        needs_human: None,
        awaits_judge: false,
        upheld: false,
        late: first.sighting.late,
        could_block: false,
        ruling: None,
        waiver: history.waiver.cloned(),
        thread: EffectId::of(["thread", first.review.record.id.as_ref(), &history.id.to_string()]),
        line: first.review.line,
    };
    // A linter's finding needs no judge, and a judge that may not see a finding cannot be one.
    let is_from_linter = history.sightings.iter().any(|seen| withdrawal::is_linter(rally, seen));
    let goes_to_judge = !is_from_linter && judge.is_some_and(|it| rally.may_tell(it, history));
    if history.waiver.is_some() {
        finding.state = FindingState::Waived;
    } else if goes_to_judge {
        rulings::apply(rally, history, &mut finding);
    } else if withdrawal::is_withdrawn(rally, history, &finding.place) {
        finding.state = FindingState::Fixed;
    } else {
        finding.upheld = true;
    }
    finding
}

/// Gives a duplicate's severity and reviewers to the finding that it repeats. Where that finding
/// cannot stand for it, the duplicate is open again.
fn merge_duplicate(
    rally: &Rally<'_>,
    findings: &mut [Finding],
    at: usize,
    history: &FindingHistory<'_>,
) {
    let FindingState::Duplicate(_) = findings[at].state else { return };
    let (duplicate, original) = (findings[at].clone(), original_of(findings, at));
    let stands_alone = match findings[original].state {
        // The judge's rulings go round in a circle.
        FindingState::Duplicate(_) => true,
        FindingState::Fixed => history.is_seen_at(rally.identity),
        FindingState::Waived => duplicate.claim.severity > findings[original].claim.severity,
        FindingState::Open | FindingState::Rejected | FindingState::Deferred => false,
    };
    if stands_alone {
        let finding = &mut findings[at];
        finding.state = FindingState::Open;
        finding.upheld = true;
        finding.awaits_judge = !history.is_ruled_at(rally.identity);
        if let Some(ruling) = &mut finding.ruling {
            ruling.counts = false;
        }
        return;
    }
    let original = &mut findings[original];
    original.claim.severity = original.claim.severity.max(duplicate.claim.severity);
    original.late &= duplicate.late;
    if original.place == duplicate.place {
        original.claim.suggestion = original.claim.suggestion.take().or(duplicate.claim.suggestion);
    }
    original.reviewers.extend(duplicate.reviewers);
    original.providers.extend(duplicate.providers);
}

/// The index of the finding at the end of a chain of duplicates.
fn original_of(findings: &[Finding], duplicate: usize) -> usize {
    let mut at = duplicate;
    for _ in 0..findings.len() {
        let FindingState::Duplicate(of) = findings[at].state else { break };
        at = findings.binary_search_by_key(&of, |other| other.id).unwrap_or(duplicate);
    }
    at
}
