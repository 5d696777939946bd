//! Gives each claim of a review an id: that of the finding which it repeats, or a new one.

use std::collections::HashSet;

use crate::domain::anchor;
use crate::domain::anchor::Place;
use crate::domain::brief::QuoteIs;
use crate::domain::change::FileChange;
use crate::domain::finding::Claim;
use crate::domain::ids::FindingId;
use crate::domain::record::{Entry, Pooled, Receipt, Record, Review, Sighting};
use crate::rules::input::{FindingHistory, Rally, Row};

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
    let known: Vec<(&FindingHistory<'_>, Place)> = (journal.findings.iter())
        .map(|history| (history, places.of(&history.leading(rally.identity).claim.at)))
        .collect();
    let mut newest = journal.last_finding().0;
    let mut sightings: Vec<Sighting> = Vec::new();
    for claim in &review.report.claims {
        let place = places.of(&claim.at);
        let in_file = known.iter().filter(|(_, old)| old.path == place.path);
        let scored = in_file.filter_map(|(history, old)| {
            let history = journal.original_of(history).unwrap_or(history);
            if sightings.iter().any(|sighting| sighting.finding == history.id) {
                return None;
            }
            Some((history.id, score(rally, history, old, claim, &place)?))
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
    Some(Record::new(&[review.record.id.as_ref()], rally.input.now, Entry::Pooled(pooled)))
}

/// How well a claim matches a known finding in the same file; `None` if it is another finding.
fn score(
    rally: &Rally<'_>,
    known: &FindingHistory<'_>,
    old: &Place,
    claim: &Claim,
    new: &Place,
) -> Option<f32> {
    let before = known.leading(rally.identity).claim;
    let overlaps = old.lines.0 <= new.lines.1 && new.lines.0 <= old.lines.1;
    let same_code = match (old.quote, new.quote) {
        (QuoteIs::AtHead, QuoteIs::AtHead) | (QuoteIs::Removed, QuoteIs::Removed) => overlaps,
        _ => anchor::likeness(&before.at.quote, &claim.at.quote) >= anchor::ALIKE,
    };
    // A waiver must not swallow something graver on the same line.
    if !same_code || (known.waiver.is_some() && claim.severity > known.severity()) {
        return None;
    }
    // Within one rally, other words on the same line may be another defect: the judge decides that.
    let first = &known.first().review.it.of;
    let is_from_this_rally = first.identity == *rally.identity && first.round == rally.round;
    let wording = anchor::likeness(&before.title, &claim.title);
    (!is_from_this_rally || before.title == claim.title).then_some(wording)
}

/// The last time before this review that its agent finished the same axis.
pub fn previous_receipt<'a>(
    rally: &Rally<'a>,
    review: Row<'a, Review>,
) -> Option<Row<'a, Receipt>> {
    rally.journal.receipts().rfind(|it| {
        it.line < review.line
            && it.agent == review.by.agent
            && it.setups.contains(&review.of.setup)
            && (&it.identity, it.round) != (&review.of.identity, review.of.round)
    })
}

/// Whether the agent had these very lines before it in an earlier rally. In doubt, it had not.
fn is_late<'a>(rally: &Rally<'a>, review: Row<'a, Review>, place: &Place) -> bool {
    let Some(passed) = previous_receipt(rally, review) else { return false };
    let Some(file) = rally.change.file(&place.path) else { return place.quote == QuoteIs::AtHead };
    let digest_then = rally.journal.files_of(&passed.scope).and_then(|files| files.get(&file.path));
    if digest_then == Some(&file.digest) {
        return true;
    }
    if place.quote != QuoteIs::AtHead {
        return false;
    }
    let earlier = rally.input.earlier.get(&passed.identity);
    let Some(before) = earlier.and_then(|change| change.file(&file.path)) else { return false };
    let count =
        |file: &FileChange, line: &str| file.added_lines().filter(|(_, it)| *it == line).count();
    let mut quoted =
        file.added_lines().filter(|(number, _)| (place.lines.0..=place.lines.1).contains(number));
    quoted.all(|(_, line)| count(before, line) >= count(file, line))
}
