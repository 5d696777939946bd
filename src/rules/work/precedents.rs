//! The waivers on other changes that tell the judge what this team accepts.

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};

use super::job::{Job, JudgeOrder};
use crate::domain::brief::Precedent;
use crate::domain::ids::Subject;
use crate::domain::record::{Journal, Verb};
use crate::rules::input::{FindingHistory, JournalView};

/// So that a judgement costs the same in any repository.
const MOST_JOURNALS: usize = 100;
const MOST_SHOWN: usize = 10;
const RECENT: SignedDuration = SignedDuration::from_hours(90 * 24);

/// The journals to look in: those of the newest changes. `all` is sorted.
pub fn sources(all: &[Subject]) -> impl Iterator<Item = &Subject> {
    let is_change = |it: &&Subject| matches!(it, Subject::Pull(_) | Subject::Branch(_));
    all.iter().rev().filter(is_change).take(MOST_JOURNALS)
}

/// One journal's recent waivers. A seat that saw restricted paths may have quoted them, so its
/// findings never leave their own pull request.
pub fn of(journal: &Journal, now: Timestamp) -> Vec<Precedent> {
    let precedent = |history: &FindingHistory<'_>| {
        let waiver = history.waiver.filter(|it| now.duration_since(it.given) < RECENT)?;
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

/// Those for one call: the ones in its cases' files first, and then the newest.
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
