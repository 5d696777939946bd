//! When one finding can stand for another that the judge called its duplicate.
//!
//! What closes a finding is evidence about its own place. It closes a duplicate only if that is at
//! the same place, or if the person who gave a waiver knew of the duplicate.

use super::finding::{Finding, FindingState};
use super::sameness;
use super::sameness::Placed;
use crate::domain::brief::QuoteIs;
use crate::domain::finding::Decision;
use crate::rules::input::{FindingHistory, Rally};

/// Reviewers miscount lines, so two reports of one line may cite numbers this far apart.
const MISCOUNT: u32 = 3;

/// Gives a duplicate's severity and reviewers to the finding that it repeats. Where that finding
/// cannot stand for it, the duplicate is open again, and goes back to the judge once.
pub(super) fn merge(
    rally: &Rally<'_>,
    findings: &mut [Finding],
    at: usize,
    history: &FindingHistory<'_>,
) {
    let FindingState::Duplicate(_) = findings[at].state else { return };
    let (duplicate, original) = (findings[at].clone(), original_of(findings, at));
    if !stands_for(rally, &findings[original], &duplicate, history) {
        // The judge could not know that the original would close. It did know of a waiver.
        let is_news =
            matches!(findings[original].state, FindingState::Fixed | FindingState::Rejected);
        let rulings = history.rulings.iter().filter(|it| it.identity == rally.identity).count();
        let finding = &mut findings[at];
        finding.state = FindingState::Open;
        finding.awaits_judge = rulings == 0 || (rulings == 1 && is_news);
        finding.upheld = true;
        if let Some(ruling) = &mut finding.ruling {
            ruling.counts = false;
        }
        return;
    }
    let original = &mut findings[original];
    take_the_best(original, &duplicate);
    original.claim.severity = original.claim.severity.max(duplicate.claim.severity);
    original.block_on = original.block_on.min(duplicate.block_on);
    original.late &= duplicate.late;
    if original.place == duplicate.place {
        original.claim.suggestion = original.claim.suggestion.take().or(duplicate.claim.suggestion);
    }
    original.reviewers.extend(duplicate.reviewers);
    original.providers.extend(duplicate.providers);
}

/// Of two reports of the same lines, the better one's words are shown. No related place is lost.
fn take_the_best(original: &mut Finding, duplicate: &Finding) {
    let (is_same_place, claim) = (original.place == duplicate.place, &duplicate.claim);
    if is_same_place && original.is_open() && claim.merit() > original.claim.merit() {
        (original.claim.title, original.claim.body) = (claim.title.clone(), claim.body.clone());
    }
    original.claim.add_related(&claim.related);
}

fn placed(finding: &Finding) -> Placed<'_> {
    Placed { claim: &finding.claim, place: &finding.place }
}

fn stands_for(
    rally: &Rally<'_>,
    original: &Finding,
    duplicate: &Finding,
    history: &FindingHistory<'_>,
) -> bool {
    match original.state {
        FindingState::Open | FindingState::Deferred => true,
        // The judge's rulings go round in a circle.
        FindingState::Duplicate(_) => false,
        FindingState::Fixed => {
            // Of two equal lines, one may be mended and the other not.
            let may_be_a_twin = duplicate.place.quote == QuoteIs::AtHead
                && duplicate.claim.at.line.abs_diff(original.claim.at.line) > MISCOUNT;
            placed(duplicate).shares_code_with(placed(original))
                && !may_be_a_twin
                && !history.is_seen_at(rally.identity)
        }
        FindingState::Rejected => {
            duplicate.place.path == original.place.path
                || duplicate.claim.severity < duplicate.block_on
        }
        FindingState::Waived => {
            duplicate.claim.severity <= original.claim.severity
                && is_waived_with(rally, original, duplicate, history)
        }
    }
}

/// Whether the original's waiver covers the duplicate: it was shown as a duplicate by then and its
/// lines are as they were, or it is about the very lines that were waived.
fn is_waived_with(
    rally: &Rally<'_>,
    original: &Finding,
    duplicate: &Finding,
    history: &FindingHistory<'_>,
) -> bool {
    let Some(waived) = rally.journal.finding(original.id) else { return false };
    let Some(waiver) = waived.waiver_into(&rally.input.pull.target) else { return false };
    let was_shown = history.rulings.iter().any(|it| {
        matches!(it.ruled.ruling.decision, Decision::Duplicate(_)) && waiver.follows(it.line, it.at)
    });
    let is_same_code = |first: &Option<_>| {
        history.sightings.iter().all(|seen| first.is_none() || seen.sighting.code == *first)
    };
    (was_shown && is_same_code(&history.first().sighting.code))
        || (placed(duplicate).lies_within(placed(original))
            && sameness::is_unchanged(rally, waived.leading(rally.identity), &original.place))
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
