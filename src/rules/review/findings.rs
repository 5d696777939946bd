//! Works out the state of each reviewer's finding on the current version of the change.

use super::finding::{DisputeState, Finding, FindingState, WhyHuman};
use super::{duplicates, rulings, withdrawal};
use crate::domain::brief::QuoteIs;
use crate::domain::digest::{EffectId, Identity};
use crate::domain::finding::{Claim, Severity};
use crate::policy::AgentSpec;
use crate::rules::input::{FindingHistory, Input, Rally, SightingRow};

/// One for each of the journal's findings, in the same order.
pub fn all(rally: &Rally<'_>, judges: &[&AgentSpec]) -> Vec<Finding> {
    let histories = &rally.journal.findings;
    let mut findings: Vec<Finding> =
        histories.iter().map(|history| on_its_own(rally, history, judges)).collect();
    for (at, history) in histories.iter().enumerate() {
        duplicates::merge(rally, &mut findings, at, history);
    }
    for (finding, history) in findings.iter_mut().zip(histories) {
        finding.could_block = finding.is_grave();
        if let Some(why) = why_human(finding) {
            finding.state = FindingState::Open;
            finding.needs_human = Some(why);
            finding.upheld = true;
            if why == WhyHuman::Outvoted {
                finding.dispute = DisputeState::NotForTheJudge;
            }
        }
        // On a new version the judge must say whether it is fixed, even if that was in another file.
        let holds_the_gate = finding.is_open()
            && finding.ruling.is_some()
            && (finding.could_block || finding.needs_human.is_some());
        finding.awaits_judge |= holds_the_gate && !history.is_ruled_at(rally.identity);
    }
    findings
}

/// For a change that has nothing left to read: the findings whose files are gone from it.
pub(super) fn that_left(rally: &Rally<'_>) -> Vec<Finding> {
    all(rally, &[]).into_iter().filter(|finding| finding.has_left).collect()
}

/// Some rulings are too weak to close a finding.
fn why_human(finding: &Finding) -> Option<WhyHuman> {
    let is_shared_blocker =
        finding.claim.severity == Severity::Blocker && finding.providers.len() > 1;
    match finding.state {
        FindingState::Deferred if finding.could_block => Some(WhyHuman::Deferred),
        FindingState::Rejected if is_shared_blocker => Some(WhyHuman::Outvoted),
        _ => None,
    }
}

/// A finding as its reviewers reported it: open, and not yet upheld.
pub(super) fn as_reported(
    input: &Input<'_>,
    identity: &Identity,
    history: &FindingHistory<'_>,
) -> Finding {
    let (first, claim) = (history.first(), history.leading(identity).claim);
    Finding {
        id: history.id,
        claim: Claim { severity: history.severity(), ..claim.clone() },
        place: input.places.of(&claim.at),
        reviewers: history.sightings.iter().map(|seen| seen.review.by.agent.clone()).collect(),
        providers: history.sightings.iter().map(|seen| seen.review.by.provider.clone()).collect(),
        person: None,
        state: FindingState::Open,
        needs_human: None,
        awaits_judge: false,
        upheld: false,
        late: history.sightings.iter().all(|seen| seen.sighting.late),
        block_on: Severity::Blocker,
        could_block: false,
        ruling: None,
        dispute: DisputeState::NotForTheJudge,
        waiver: history.waiver_into(&input.pull.target).map(|waiver| waiver.it.clone()),
        has_left: false,
        thread: EffectId::of(["thread", first.review.record.id.as_ref(), &history.id.to_string()]),
        line: first.review.line,
    }
}

/// A finding's state before duplicates are merged.
fn on_its_own(rally: &Rally<'_>, history: &FindingHistory<'_>, judges: &[&AgentSpec]) -> Finding {
    let mut finding = as_reported(rally.input, rally.identity, history);
    finding.block_on = rally.block_on(&finding.place.path);
    // A linter's finding needs no judge, and a judge that may not see a finding cannot be one.
    let is_from_linter = history.sightings.iter().any(|seen| withdrawal::is_linter(rally, seen));
    let goes_to_judge = !is_from_linter && judges.iter().any(|it| rally.may_tell(it, history));
    if finding.waiver.is_some() {
        finding.state = FindingState::Waived;
    } else if has_left_the_change(rally, history, &finding)
        || has_left_the_target(rally, history, &finding)
    {
        (finding.state, finding.has_left) = (FindingState::Fixed, true);
    } else if goes_to_judge {
        rulings::apply(rally, history, &mut finding);
    } else if withdrawal::is_withdrawn(rally, history, &finding.place) {
        finding.state = FindingState::Fixed;
    } else {
        finding.upheld = true;
    }
    finding
}

/// Whether the quoted code is now the target's own, as after a stacked parent has merged: its file
/// was part of the change whenever it was reported, and no longer is.
fn has_left_the_change(rally: &Rally<'_>, history: &FindingHistory<'_>, finding: &Finding) -> bool {
    // A deleted file may live on under another name, unless nothing is left to read.
    (finding.place.quote == QuoteIs::AtHead || rally.has_nothing_to_read())
        && rally.change.file(&finding.place.path).is_none()
        && history.sightings.iter().all(|seen| seen.sighting.file.is_some())
}

/// Whether a recheck found it in a file that the change does not touch, and the target has since
/// dropped those lines. If it has only rewritten them, they are rechecked again.
fn has_left_the_target(rally: &Rally<'_>, history: &FindingHistory<'_>, finding: &Finding) -> bool {
    let was_outside = |seen: &SightingRow<'_>| {
        seen.review.of.is_recheck && seen.sighting.file.is_none() && seen.sighting.code.is_some()
    };
    rally.policy.recheck
        && rally.input.lookups.merged.is_some()
        && finding.place.quote == QuoteIs::Missing
        && rally.change.paths().all(|path| *path != finding.place.path)
        && history.sightings.iter().all(was_outside)
}
