//! Whether a claim is about lines that its seat has read before and let pass. Such a claim blocks
//! only as a blocker, so that a review ends.

use crate::domain::anchor::Place;
use crate::domain::brief::QuoteIs;
use crate::domain::change::FileChange;
use crate::domain::record::{Receipt, Review};
use crate::rules::input::{Rally, Row};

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
pub(super) fn is_late<'a>(rally: &Rally<'a>, review: Row<'a, Review>, place: &Place) -> bool {
    // A recheck shows the same lines beside new code.
    let passed = previous_receipt(rally, review).filter(|_| !review.of.is_recheck);
    let Some(passed) = passed else { return false };
    let Some(file) = rally.change.file(&place.path) else { return false };
    let digest_then = rally.journal.files_of(&passed.scope).and_then(|files| files.get(&file.path));
    if digest_then == Some(&file.digest) {
        return true;
    }
    let earlier = rally.input.earlier.get(&passed.identity);
    let before = earlier.and_then(|change| change.file(&file.path));
    place.quote == QuoteIs::AtHead && before.is_some_and(|before| showed(before, file, place))
}

/// The lines of the head that a file's diff shows, with their numbers.
fn shown_lines(file: &FileChange) -> impl Iterator<Item = (u32, &str)> {
    file.lines().filter_map(|(line, text)| Some((line.new_number()?, text)))
}

/// Whether the earlier diff showed the quoted lines after the same line as now. A guard that was
/// deleted in between makes them new.
fn showed(before: &FileChange, now: &FileChange, place: &Place) -> bool {
    let (first, last) = place.lines;
    let wanted = first.saturating_sub(1).max(1)..=last;
    let quoted: Vec<&str> =
        shown_lines(now).filter(|(number, _)| wanted.contains(number)).map(|it| it.1).collect();
    let count = |file: &FileChange| {
        let lines: Vec<&str> = shown_lines(file).map(|it| it.1).collect();
        lines.windows(quoted.len()).filter(|window| *window == quoted).count()
    };
    !quoted.is_empty() && quoted.len() == wanted.count() && count(before) >= count(now)
}
