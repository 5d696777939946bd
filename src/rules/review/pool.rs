//! Gives each claim of a review an id: that of the finding which it repeats, or a new one.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::sameness::Placed;
use super::{late, sameness};
use crate::domain::anchor;
use crate::domain::anchor::Place;
use crate::domain::finding::Claim;
use crate::domain::ids::FindingId;
use crate::domain::record::{Entry, Pooled, Record, Review, Sighting};
use crate::rules::input::{FindingHistory, Rally, Row, SightingRow};

/// The answers on this version whose claims have no ids yet. An answer that came too late for its
/// own version waits in the journal, in case the change goes back to it.
pub fn unpooled<'a>(rally: &Rally<'a>) -> Vec<Row<'a, Review>> {
    let pooled: HashSet<_> = rally.journal.pooled().map(|pooled| &pooled.it.review).collect();
    let waits = |review: &Row<'_, Review>| {
        review.of.identity == *rally.identity
            && !review.report.claims.is_empty()
            && !pooled.contains(&review.record.id)
    };
    rally.journal.reviews().filter(waits).collect()
}

/// Pools one review only, so that the next can repeat its findings.
pub fn unrecorded(rally: &Rally<'_>) -> Option<Record> {
    let review = *unpooled(rally).first()?;
    let (journal, places) = (rally.journal, &rally.input.places);
    let place_of =
        |history: &FindingHistory<'_>| places.of(&history.leading(rally.identity).claim.at);
    let known: Vec<_> = journal.findings.iter().map(|it| (it, place_of(it))).collect();
    let mut newest = journal.last_finding().0;
    let mut sightings: Vec<Sighting> = Vec::new();
    for claim in &review.report.claims {
        let place = places.of(&claim.at);
        let new = Placed { claim, place: &place };
        let in_file = known.iter().filter(|(_, old)| old.path == place.path);
        let claims = &review.report.claims;
        let is_alone = LazyCell::new(|| is_alone_on_its_lines(rally, new, in_file.clone(), claims));
        let may_reword = |old: Placed<'_>| {
            new.lies_within(old) && !claims.iter().any(|it| are_alike(old.claim, it)) && *is_alone
        };
        let scored = in_file.clone().filter_map(|(history, old)| {
            let likeness = score(rally, history, old, new, may_reword)?;
            // A duplicate's report goes to its original only if that is about the same lines.
            let original = journal.original_of(history).filter(|original| {
                score(rally, original, &place_of(original), new, may_reword).is_some()
            });
            let id = original.unwrap_or(history).id;
            sightings.iter().all(|sighting| sighting.finding != id).then_some((id, likeness))
        });
        let repeated = scored.rev().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(id, _)| id);
        let finding = repeated.unwrap_or_else(|| {
            newest = newest.saturating_add(1);
            FindingId(newest)
        });
        let file = rally.file_digest(&place.path).cloned();
        let late = late::is_late(rally, review, &place);
        sightings.push(Sighting { finding, file, code: place.code, late });
    }
    let pooled = Pooled { review: review.record.id.clone(), sightings };
    Some(Record::new(&[review.record.id.as_ref()], rally.input.now, Entry::Pooled(pooled)))
}

/// Whether its lines have no other claim in its answer, and at most one known defect. Otherwise the
/// place does not tell which defect other words stand for.
fn is_alone_on_its_lines<'a>(
    rally: &Rally<'a>,
    new: Placed<'_>,
    known: impl Iterator<Item = &'a (&'a FindingHistory<'a>, Place)>,
    in_same_answer: &[Claim],
) -> bool {
    let defects: HashSet<FindingId> = known
        .filter(|(it, place)| {
            new.shares_code_with(Placed { claim: it.leading(rally.identity).claim, place })
        })
        .map(|(it, _)| rally.journal.original_of(it).unwrap_or(it).id)
        .collect();
    let is_there = |claim: &&Claim| {
        claim.at.path == new.claim.at.path
            && new.shares_code_with(Placed { claim, place: &rally.input.places.of(&claim.at) })
    };
    defects.len() <= 1 && in_same_answer.iter().filter(is_there).count() <= 1
}

fn are_alike(one: &Claim, other: &Claim) -> bool {
    anchor::likeness(&one.title, &other.title) >= anchor::ALIKE
}

/// How well a new claim matches a known finding, whose quote is at `place`. `None` unless it is the
/// same defect: one with a like title, or one in other words about the same, unchanged lines.
fn score(
    rally: &Rally<'_>,
    known: &FindingHistory<'_>,
    place: &Place,
    new: Placed<'_>,
    may_reword: impl Fn(Placed<'_>) -> bool,
) -> Option<f32> {
    let seen = known.leading(rally.identity);
    let old = Placed { claim: seen.claim, place };
    if !new.shares_code_with(old) {
        return None;
    }
    let is_unchanged = sameness::is_unchanged(rally, seen, place);
    let is_of_this_rally = |seen: &SightingRow<'_>| {
        seen.review.of.identity == *rally.identity && seen.review.of.round == rally.round
    };
    // Within one rally, other words on the same line may be another defect: the judge decides that.
    let is_same = match known.sightings.iter().rfind(|seen| !is_of_this_rally(seen)) {
        None => old.claim.title == new.claim.title,
        Some(earlier) => {
            are_alike(old.claim, new.claim)
                || (sameness::is_unchanged(rally, *earlier, place) && may_reword(old))
        }
    };
    // A waiver covers the code that its giver saw, and nothing graver.
    let is_covered = is_unchanged && new.claim.severity <= known.severity();
    (is_same && (known.waivers.is_empty() || is_covered))
        .then(|| anchor::likeness(&old.claim.title, &new.claim.title))
}
