//! Whether two reports are about the same code, and whether that code has changed since.

use crate::domain::anchor;
use crate::domain::anchor::Place;
use crate::domain::brief::QuoteIs;
use crate::domain::finding::Claim;
use crate::rules::input::{Rally, SightingRow};

/// A claim, and where its quote is at the head.
#[derive(Clone, Copy)]
pub(super) struct Placed<'a> {
    pub claim: &'a Claim,
    pub place: &'a Place,
}

impl Placed<'_> {
    /// Whether their lines overlap or, where a quote is gone, their quotes are alike.
    pub fn shares_code_with(self, other: Placed<'_>) -> bool {
        let (a, b) = (self.place, other.place);
        a.path == b.path
            && match (a.quote, b.quote) {
                (one, other) if one == other && one != QuoteIs::Missing => {
                    a.lines.0 <= b.lines.1 && b.lines.0 <= a.lines.1
                }
                _ => anchor::likeness(&self.claim.at.quote, &other.claim.at.quote) >= anchor::ALIKE,
            }
    }

    /// Whether it is about no line that the other is not about.
    pub fn lies_within(self, other: Placed<'_>) -> bool {
        let (inner, outer) = (self.place, other.place);
        self.shares_code_with(other)
            && (inner.quote == QuoteIs::Missing
                || (outer.lines.0 <= inner.lines.0 && inner.lines.1 <= outer.lines.1))
    }
}

/// Whether the lines that a report was about still read as they did. `now` is where its quote is.
pub(super) fn is_unchanged(rally: &Rally<'_>, seen: SightingRow<'_>, now: &Place) -> bool {
    match &seen.sighting.code {
        Some(code) => now.code.as_ref() == Some(code),
        // Its quote was never found, or its record is of a release that kept no digest of the lines.
        None => now.whole_lines || rally.file_digest(&now.path) == seen.sighting.file.as_ref(),
    }
}
