//! Gathers all that the journal says about each finding.

use std::collections::{BTreeMap, HashMap};

use super::ledger::{Ledger, Row};
use crate::domain::finding::{Claim, Decision, Severity};
use crate::domain::ids::{FindingId, Identity};
use crate::domain::record::{Intent, Review, Ruled, Sighting, Verb};

/// One report of a finding.
#[derive(Clone, Copy)]
pub struct Seen<'a> {
    pub review: Row<'a, Review>,
    pub claim: &'a Claim,
    pub sighting: &'a Sighting,
}

pub struct History<'a> {
    pub id: FindingId,
    /// Oldest first, and never empty.
    pub sightings: Vec<Seen<'a>>,
    /// Oldest first, each with the identity that it was made on.
    pub rulings: Vec<(&'a Identity, &'a Ruled)>,
    pub waiver: Option<&'a Intent>,
}

/// Every finding, by id.
pub fn all(ledger: Ledger<'_>) -> Vec<History<'_>> {
    let reviews: HashMap<_, _> =
        ledger.reviews().map(|review| (&review.record.id, review)).collect();
    let mut found = BTreeMap::new();
    for pooled in ledger.pooled() {
        let Some(review) = reviews.get(&pooled.review).copied() else { continue };
        for (claim, sighting) in review.it.report.claims.iter().zip(&pooled.it.sightings) {
            let id = sighting.finding;
            let new = || History { id, sightings: Vec::new(), rulings: Vec::new(), waiver: None };
            found.entry(id).or_insert_with(new).sightings.push(Seen { review, claim, sighting });
        }
    }
    for judgement in ledger.judgements() {
        for ruled in &judgement.it.rulings {
            if let Some(history) = found.get_mut(&ruled.ruling.finding) {
                history.rulings.push((&judgement.it.identity, ruled));
            }
        }
    }
    for intent in ledger.granted() {
        if let Verb::Waive { finding: Some(id), .. } = &intent.verb
            && let Some(history) = found.get_mut(id)
        {
            history.waiver = Some(intent.it);
        }
    }
    found.into_values().collect()
}

impl<'a> History<'a> {
    pub fn first(&self) -> Seen<'a> {
        self.sightings[0]
    }

    pub fn last(&self) -> Seen<'a> {
        self.sightings[self.sightings.len() - 1]
    }

    pub fn is_seen_at(&self, identity: &Identity) -> bool {
        self.sightings.iter().any(|seen| seen.review.of.identity == *identity)
    }

    pub fn is_ruled_at(&self, identity: &Identity) -> bool {
        self.rulings.iter().any(|(on, _)| *on == identity)
    }

    /// The finding that the judge last merged this one into.
    pub fn repeats<'h>(&self, known: &'h [Self]) -> Option<&'h Self> {
        match self.rulings.last()?.1.ruling.decision {
            Decision::Duplicate(of) => known.iter().find(|other| other.id == of),
            _ => None,
        }
    }

    /// The wording to show: the gravest on this identity or else on the last one that had any.
    pub fn leading(&self, identity: &Identity) -> Seen<'a> {
        let identity =
            if self.is_seen_at(identity) { identity } else { &self.last().review.it.of.identity };
        let there = self.sightings.iter().filter(|seen| seen.review.of.identity == *identity);
        there.rev().max_by_key(|seen| seen.claim.severity).copied().unwrap_or(self.last())
    }

    /// The highest that any reviewer gave it.
    pub fn severity(&self) -> Severity {
        self.sightings.iter().map(|seen| seen.claim.severity).max().unwrap_or(Severity::Blocker)
    }
}
