//! Gives each claim of a review an id: that of the finding it repeats, or a new one.

use std::collections::HashSet;

use super::history::{self, History};
use super::ledger::Row;
use super::rally::Rally;
use crate::domain::anchor::{ALIKE, Place, likeness};
use crate::domain::brief::QuoteIs;
use crate::domain::change::FileChange;
use crate::domain::finding::Claim;
use crate::domain::ids::FindingId;
use crate::domain::record::{Entry, Pooled, Receipt, Record, Review, Sighting};

/// The answers on this identity whose claims have no ids yet. An answer that came too late for its
/// own identity waits in the journal, in case the change goes back to it.
pub fn unpooled<'a>(rally: &Rally<'a>) -> Vec<Row<'a, Review>> {
    let pooled: HashSet<_> = rally.ledger.pooled().map(|pooled| &pooled.it.review).collect();
    let waits = |review: &Row<'_, Review>| {
        review.of.identity == *rally.identity
            && !review.report.claims.is_empty()
            && !pooled.contains(&review.record.id)
    };
    rally.ledger.reviews().filter(waits).collect()
}

/// Pools one review, so that the next can repeat its findings.
pub fn next(rally: &Rally<'_>) -> Option<Record> {
    let review = *unpooled(rally).first()?;
    let known = history::all(rally.ledger);
    let places: Vec<Place> = known
        .iter()
        .map(|it| rally.snapshot.places.of(&it.leading(rally.identity).claim.at))
        .collect();
    let mut newest = rally.ledger.last_finding().0;
    let mut sightings: Vec<Sighting> = Vec::new();
    for claim in &review.report.claims {
        let place = rally.snapshot.places.of(&claim.at);
        let scored = known
            .iter()
            .zip(&places)
            .filter(|(_, old)| old.path == place.path)
            .filter_map(|(history, old)| {
                let history = history.repeats(&known).unwrap_or(history);
                let is_taken = sightings.iter().any(|sighting| sighting.finding == history.id);
                Some((history.id, score(rally, history, old, claim, &place).filter(|_| !is_taken)?))
            });
        let repeated = scored.rev().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(id, _)| id);
        let finding = repeated.unwrap_or_else(|| {
            newest = newest.saturating_add(1);
            FindingId(newest)
        });
        let file = rally.file_digest(&place.path).cloned();
        sightings.push(Sighting { finding, file, late: is_late(rally, review, &place) });
    }
    let pooled = Pooled { review: review.record.id.clone(), sightings };
    Some(Record::new(&[review.record.id.as_ref()], rally.snapshot.now, Entry::Pooled(pooled)))
}

/// How well a claim matches a known finding in the same file; `None` if it is another finding.
fn score(
    rally: &Rally<'_>,
    known: &History<'_>,
    old: &Place,
    claim: &Claim,
    new: &Place,
) -> Option<f32> {
    let before = known.leading(rally.identity).claim;
    let overlaps = old.lines.0 <= new.lines.1 && new.lines.0 <= old.lines.1;
    let same_code = match (old.quote, new.quote) {
        (QuoteIs::AtHead, QuoteIs::AtHead) | (QuoteIs::Removed, QuoteIs::Removed) => overlaps,
        _ => likeness(&before.at.quote, &claim.at.quote) >= ALIKE,
    };
    // A waiver must not swallow something graver on the same line.
    if !same_code || (known.waiver.is_some() && claim.severity > known.severity()) {
        return None;
    }
    // Within one rally, other words on the same line may be another defect: the judge decides that.
    let first = &known.first().review.it.of;
    let is_contemporary = first.identity == *rally.identity && first.round == rally.round;
    let wording = likeness(&before.title, &claim.title);
    (!is_contemporary || before.title == claim.title).then_some(wording)
}

/// The last time before this review that its seat finished the same axis.
pub fn previous_pass<'a>(rally: &Rally<'a>, review: Row<'a, Review>) -> Option<Row<'a, Receipt>> {
    rally.ledger.receipts().rfind(|it| {
        it.line < review.line
            && it.agent == review.by.agent
            && it.setups.contains(&review.of.setup)
            && (&it.identity, it.round) != (&review.of.identity, review.of.round)
    })
}

/// Whether the seat had these very lines before it in an earlier rally. In doubt, it had not.
fn is_late<'a>(rally: &Rally<'a>, review: Row<'a, Review>, place: &Place) -> bool {
    let Some(passed) = previous_pass(rally, review) else { return false };
    let Some(file) = rally.change.file(&place.path) else { return place.quote == QuoteIs::AtHead };
    if rally.ledger.scope(&passed.scope).and_then(|files| files.get(&file.path))
        == Some(&file.digest)
    {
        return true;
    }
    let before =
        rally.snapshot.earlier.get(&passed.identity).and_then(|change| change.file(&file.path));
    let Some(before) = before.filter(|_| place.quote == QuoteIs::AtHead) else { return false };
    let count =
        |file: &FileChange, line: &str| file.added_lines().filter(|(_, it)| *it == line).count();
    let mut quoted =
        file.added_lines().filter(|(number, _)| (place.lines.0..=place.lines.1).contains(number));
    quoted.all(|(_, line)| count(before, line) >= count(file, line))
}
