//! Gathers all that the journal says about each finding.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;

use super::row::Row;
use crate::domain::digest::Identity;
use crate::domain::finding::{Claim, Severity};
use crate::domain::ids::{Branch, FindingId};
use crate::domain::record::{Intent, Judgement, Pooled, Review, Ruled, Sighting, Verb};

pub struct FindingHistory<'a> {
    pub id: FindingId,
    /// Oldest first, and never empty.
    pub sightings: Vec<SightingRow<'a>>,
    /// Oldest first.
    pub rulings: Vec<RulingRow<'a>>,
    /// Oldest first, whether or not they still cover it.
    pub waivers: Vec<Row<'a, Intent>>,
    /// Oldest first.
    pub disputes: Vec<Row<'a, Intent>>,
}

/// One time that a reviewer reported a finding.
#[derive(Clone, Copy)]
pub struct SightingRow<'a> {
    pub review: Row<'a, Review>,
    pub claim: &'a Claim,
    pub sighting: &'a Sighting,
}

/// One time that the judge ruled on a finding.
#[derive(Clone, Copy)]
pub struct RulingRow<'a> {
    /// The version of the change that the judge saw.
    pub identity: &'a Identity,
    pub ruled: &'a Ruled,
    /// The line and the time of its record.
    pub line: usize,
    pub at: Timestamp,
}

/// Every finding, ordered by id.
pub(super) fn fold<'a>(
    reviews: &[Row<'a, Review>],
    pooled: &[Row<'a, Pooled>],
    judgements: &[Row<'a, Judgement>],
    intents: &[Row<'a, Intent>],
) -> Vec<FindingHistory<'a>> {
    let reviews: HashMap<_, _> = reviews.iter().map(|it| (&it.record.id, *it)).collect();
    let mut findings = BTreeMap::new();
    for pooled in pooled {
        let Some(review) = reviews.get(&pooled.review).copied() else { continue };
        for (claim, sighting) in review.it.report.claims.iter().zip(&pooled.it.sightings) {
            let history = findings.entry(sighting.finding).or_insert_with(|| FindingHistory {
                id: sighting.finding,
                sightings: Vec::new(),
                rulings: Vec::new(),
                waivers: Vec::new(),
                disputes: Vec::new(),
            });
            history.sightings.push(SightingRow { review, claim, sighting });
        }
    }
    for judgement in judgements {
        for ruled in &judgement.it.rulings {
            if let Some(history) = findings.get_mut(&ruled.ruling.finding) {
                let (line, at) = (judgement.line, judgement.record.at);
                history.rulings.push(RulingRow {
                    identity: &judgement.it.identity,
                    ruled,
                    line,
                    at,
                });
            }
        }
    }
    for intent in intents.iter().filter(|intent| intent.refusal.is_none()) {
        match &intent.verb {
            Verb::Waive { finding: Some(id), .. } if let Some(history) = findings.get_mut(id) => {
                history.waivers.push(*intent);
            }
            Verb::Dispute { finding: Some(id), .. } if let Some(history) = findings.get_mut(id) => {
                history.disputes.push(*intent);
            }
            _ => {}
        }
    }
    findings.into_values().collect()
}

impl<'a> FindingHistory<'a> {
    pub fn first(&self) -> SightingRow<'a> {
        self.sightings[0]
    }

    pub fn last(&self) -> SightingRow<'a> {
        self.sightings[self.sightings.len() - 1]
    }

    /// Whether a reviewer reported it on this version of the change.
    pub fn is_seen_at(&self, identity: &Identity) -> bool {
        self.sightings.iter().any(|seen| seen.review.of.identity == *identity)
    }

    /// Whether it was first reported on another version than this one.
    pub fn is_older_than(&self, identity: &Identity) -> bool {
        self.first().review.of.identity != *identity
    }

    /// Whether a recheck reported it, so that it may be about code that only the target has.
    pub fn is_from_recheck(&self) -> bool {
        self.sightings.iter().any(|seen| seen.review.of.is_recheck)
    }

    pub fn is_ruled_at(&self, identity: &Identity) -> bool {
        self.rulings.iter().any(|it| it.identity == identity)
    }

    /// The ruling that a dispute has earned, once there is one.
    pub fn ruling_after(&self, dispute: Row<'_, Intent>) -> Option<RulingRow<'a>> {
        self.rulings.iter().copied().find(|it| it.line > dispute.line && it.ruled.answers_someone())
    }

    /// The report whose wording is shown: the best on this version of the change, or else on the
    /// last version that had any.
    pub fn leading(&self, identity: &Identity) -> SightingRow<'a> {
        let identity =
            if self.is_seen_at(identity) { identity } else { &self.last().review.it.of.identity };
        let there = self.sightings.iter().filter(|seen| seen.review.of.identity == *identity);
        there.rev().max_by_key(|seen| seen.claim.merit()).copied().unwrap_or(self.last())
    }

    /// The waiver that covers it in a merge into this branch.
    pub fn waiver_into(&self, target: &Branch) -> Option<Row<'a, Intent>> {
        self.waivers.iter().copied().rfind(|it| it.target == *target && self.is_as_seen_by(*it))
    }

    /// Whether no report that the waiver's giver could not have seen is graver, or about other
    /// code. Pooling keeps those about other code away once the waiver is recorded.
    fn is_as_seen_by(&self, waiver: Row<'_, Intent>) -> bool {
        let (seen, unseen): (Vec<&SightingRow<'_>>, Vec<_>) = self
            .sightings
            .iter()
            .partition(|it| waiver.follows(it.review.line, it.review.record.at));
        unseen.iter().all(|new| {
            seen.iter().any(|old| {
                old.claim.severity >= new.claim.severity
                    && (new.review.line > waiver.line
                        || new.review.of.identity == old.review.of.identity
                        || new.sighting.code == old.sighting.code)
            })
        })
    }

    /// The highest severity that any reviewer gave it.
    pub fn severity(&self) -> Severity {
        self.sightings.iter().map(|seen| seen.claim.severity).max().unwrap_or(Severity::Blocker)
    }
}
