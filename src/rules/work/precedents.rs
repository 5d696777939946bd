//! Precedents are recent waivers on other changes. They tell the judge what this team accepts.

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};

use super::job::{Job, JudgeOrder};
use crate::domain::brief::Precedent;
use crate::domain::ids::Subject;
use crate::domain::record::{Journal, Verb};
use crate::rules::input::{FindingHistory, JournalView};

/// Bounds the search, so that a judgement takes no longer in a large repository.
const MOST_JOURNALS: usize = 100;
const MOST_SHOWN: usize = 10;
const RECENT: SignedDuration = SignedDuration::from_hours(90 * 24);

/// The subjects whose journals are searched: the newest changes. `all` must be sorted.
pub fn sources(all: &[Subject]) -> impl Iterator<Item = &Subject> {
    let is_change = |it: &&Subject| matches!(it, Subject::Pull(_) | Subject::Branch(_));
    all.iter().rev().filter(is_change).take(MOST_JOURNALS)
}

/// The recent waivers in one journal. Findings by a seat that saw restricted paths are left out,
/// because they may quote those paths.
pub fn of(journal: &Journal, now: Timestamp) -> Vec<Precedent> {
    let precedent = |history: &FindingHistory<'_>| {
        let waiver = history.waivers.last().filter(|it| now.duration_since(it.given) < RECENT)?;
        let Verb::Waive { reason, .. } = &waiver.verb else { return None };
        let is_public = history.sightings.iter().all(|seen| !seen.review.of.restricted);
        let claim = history.last().claim;
        is_public.then(|| Precedent {
            path: claim.at.path.clone(),
            title: claim.title.clone(),
            reason: reason.clone(),
            given: waiver.given,
        })
    };
    JournalView::of(journal).findings.iter().filter_map(precedent).collect()
}

/// The precedents to show in one call: first those in the same files as its cases, then the newest.
pub(super) fn choose(job: &Job, order: &JudgeOrder, all: &[Precedent]) -> Vec<Precedent> {
    let is_hidden = |it: &Precedent| job.hidden.iter().any(|globs| globs.matches(&it.path));
    let is_own = |it: &Precedent| {
        order.standing.iter().any(|(_, claim)| claim.at.path == it.path && claim.title == it.title)
    };
    let is_near = |it: &Precedent| order.cases.iter().any(|pending| pending.place.path == it.path);
    let mut shown: Vec<_> = all.iter().filter(|it| !is_hidden(it) && !is_own(it)).collect();
    shown.sort_by_key(|it| Reverse((is_near(it), it.given)));
    shown.into_iter().take(MOST_SHOWN).cloned().collect()
}
