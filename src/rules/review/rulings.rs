//! What the judge's rulings mean for a finding, and when it is owed another.

use super::finding::{DisputeState, Finding, FindingState, LastRuling, WhyHuman};
use crate::domain::anchor::Place;
use crate::domain::brief::QuoteIs;
use crate::domain::digest::FileDigest;
use crate::domain::digest::{EffectId, Identity};
use crate::domain::finding::{Citation, Decision};
use crate::domain::ids::CommentId;
use crate::rules::input::{FindingHistory, Rally, RulingRow, threads};

/// Sets a finding's state from the ruling in force.
pub(super) fn apply(rally: &Rally<'_>, history: &FindingHistory<'_>, finding: &mut Finding) {
    finding.dispute = match history.disputes.last() {
        _ if has_answered_someone(rally, history) => DisputeState::Heard,
        Some(last) if history.ruling_after(*last).is_none() => DisputeState::Waiting,
        _ => DisputeState::Possible,
    };
    let is_disputed = finding.dispute == DisputeState::Waiting;
    let Some(at) = in_force(rally.identity, history) else {
        finding.awaits_judge = true;
        return;
    };
    let (row, decision) = (history.rulings[at], effective(history, at));
    finding.ruling = Some(shown(row, decision));
    let is_current = row.identity == rally.identity;
    finding.awaits_judge = is_reported_again(rally, history, row)
        || match decision {
            Decision::Accepted | Decision::Deferred => {
                (!is_current && !is_file_as_ruled(rally, row, &finding.place))
                    || is_disputed
                    || unheard_reply(rally, history, &finding.thread).is_some()
            }
            Decision::Fixed => !is_current && may_be_back(rally, history, row, &finding.place),
            Decision::Rejected => !is_current && !evidence_stands(rally, row),
            Decision::Duplicate(_) => is_disputed,
        };
    finding.state = match decision {
        Decision::Accepted => FindingState::Open,
        Decision::Deferred => FindingState::Deferred,
        _ if finding.awaits_judge => FindingState::Open,
        Decision::Rejected => FindingState::Rejected,
        Decision::Fixed => FindingState::Fixed,
        Decision::Duplicate(of) => FindingState::Duplicate(of),
    };
    finding.upheld = decision == Decision::Accepted;
    if finding.upheld && (0..at).any(|earlier| effective(history, earlier) == Decision::Rejected) {
        finding.needs_human = Some(WhyHuman::Reversed);
    }
}

fn shown(row: RulingRow<'_>, amounts_to: Decision) -> LastRuling {
    LastRuling {
        ruling: row.ruled.ruling.clone(),
        identity: row.identity.clone(),
        counts: amounts_to == row.ruled.ruling.decision,
    }
}

/// The ruling in force on this version of the change, and what it amounts to.
pub(super) fn last_on(
    identity: &Identity,
    history: &FindingHistory<'_>,
) -> Option<(Decision, LastRuling)> {
    let at = in_force(identity, history)?;
    let decision = effective(history, at);
    Some((decision, shown(history.rulings[at], decision)))
}

/// Whether the code that a rejection cited is still there.
fn evidence_stands(rally: &Rally<'_>, rejection: RulingRow<'_>) -> bool {
    let cited = rejection.ruled.ruling.evidence.as_ref();
    cited.is_some_and(|cited| {
        matches!(rally.input.places.of(cited).quote, QuoteIs::AtHead | QuoteIs::OnTarget)
    })
}

/// The index of the last ruling on this version of the change, or else of the last of all.
fn in_force(identity: &Identity, history: &FindingHistory<'_>) -> Option<usize> {
    let on_this_version = history.rulings.iter().rposition(|it| it.identity == identity);
    on_this_version.or(history.rulings.len().checked_sub(1))
}

/// What a ruling amounts to. One that is not allowed leaves the finding standing: a rejection must
/// cite code that exists, and nothing is fixed in the very version on which it was found or upheld.
fn effective(history: &FindingHistory<'_>, at: usize) -> Decision {
    let RulingRow { identity, ruled, .. } = history.rulings[at];
    let was_upheld_here = history.rulings[..at].iter().any(|earlier| {
        earlier.identity == identity
            && matches!(earlier.ruled.ruling.decision, Decision::Accepted | Decision::Deferred)
    });
    match ruled.ruling.decision {
        Decision::Rejected if !ruled.evidence_found => Decision::Accepted,
        Decision::Fixed if !history.is_older_than(identity) || was_upheld_here => {
            Decision::Accepted
        }
        decision => decision,
    }
}

/// Whether a reviewer has reported the finding in a way that the ruling did not take into account.
fn is_reported_again(rally: &Rally<'_>, history: &FindingHistory<'_>, row: RulingRow<'_>) -> bool {
    let mut unheard = history.sightings.iter().skip(row.ruled.sightings);
    if row.identity == rally.identity {
        unheard.any(|seen| seen.review.of.identity == *rally.identity)
    } else {
        history.is_seen_at(rally.identity) || unheard.next().is_some()
    }
}

/// The digest of a file's diff in the version that the judge saw.
fn file_when_ruled<'a>(
    rally: &Rally<'a>,
    row: RulingRow<'_>,
    place: &Place,
) -> Option<&'a FileDigest> {
    rally.journal.files_at(row.identity)?.get(&place.path)
}

/// Whether the file's diff is as the judge saw it. If so, a ruling that leaves a finding standing
/// carries over, unless the finding could block. So a push does not pay again for every nit that it
/// leaves alone.
fn is_file_as_ruled(rally: &Rally<'_>, row: RulingRow<'_>, place: &Place) -> bool {
    let file = rally.file_digest(&place.path);
    file.is_some() && file == file_when_ruled(rally, row, place)
}

/// Whether a fix may have been undone: the quoted code is there, or is removed again, and the fix
/// was not a change to this file that still stands.
fn may_be_back(
    rally: &Rally<'_>,
    history: &FindingHistory<'_>,
    row: RulingRow<'_>,
    place: &Place,
) -> bool {
    let file = rally.file_digest(&place.path);
    let when_fixed = file_when_ruled(rally, row, place);
    place.quote != QuoteIs::Missing
        && (file != when_fixed || file == history.last().sighting.file.as_ref())
}

/// Replies and disputes together earn one ruling on each version of the change, as asking again and
/// again would wear any judge down.
fn has_answered_someone(rally: &Rally<'_>, history: &FindingHistory<'_>) -> bool {
    history.rulings.iter().any(|it| it.identity == rally.identity && it.ruled.answers_someone())
}

/// The newest reply in a finding's thread, if it earns a ruling.
pub fn unheard_reply(
    rally: &Rally<'_>,
    history: &FindingHistory<'_>,
    thread: &EffectId,
) -> Option<CommentId> {
    let rulings = &history.rulings;
    if has_answered_someone(rally, history) {
        return None;
    }
    // If the change has gone back to an earlier version, the rulings after that one's do not count.
    let so_far = in_force(rally.identity, history).map_or(&[][..], |at| &rulings[..=at]);
    let heard = so_far.iter().filter_map(|it| it.ruled.reply).max();
    threads::replies(rally.input, thread).pop().map(|reply| reply.id).filter(|id| Some(*id) > heard)
}

/// Whether a ruling's citation is evidence: `place` is where it was found, and it must be code that
/// exists, with more in it than punctuation.
pub fn is_evidence(cited: &Citation, place: &Place) -> bool {
    cited.quote.contains(char::is_alphanumeric) && place.quote != QuoteIs::Missing
}
