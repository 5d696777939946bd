//! How a finding closes without a judge: its reviewers look again, and no longer report it.

use crate::domain::anchor::Place;
use crate::domain::ids::AgentName;
use crate::policy::AgentSpec;
use crate::rules::input::{FindingHistory, Rally, SightingRow};

pub(super) fn is_linter(rally: &Rally<'_>, seen: &SightingRow<'_>) -> bool {
    rally.policy.agent(&seen.review.by.agent).is_some_and(AgentSpec::is_linter)
}

/// Whether all who reported the finding have looked again without reporting it. A bonus seat that
/// failed or is barred need not have, but then another must.
pub(super) fn is_withdrawn(rally: &Rally<'_>, history: &FindingHistory<'_>, place: &Place) -> bool {
    let looked_again = |seen: &SightingRow<'_>| has_looked_again(rally, history, seen, place);
    let is_excused_bonus_seat = |seen: &SightingRow<'_>| {
        let agent = &seen.review.by.agent;
        rally.journal.pins().next_back().is_some_and(|pin| pin.bonus.contains(agent))
            && (rally.has_failed(agent)
                || rally.policy.agent(agent).is_some_and(|it| rally.bars(it)))
    };
    !history.is_seen_at(rally.identity)
        && history.sightings.iter().any(looked_again)
        && history.sightings.iter().all(|seen| looked_again(seen) || is_excused_bonus_seat(seen))
}

/// A model's silence counts only once the file has changed and the model has read it as it is now.
/// A linter reads everything each time, so its silence on this version is enough.
fn has_looked_again(
    rally: &Rally<'_>,
    history: &FindingHistory<'_>,
    seen: &SightingRow<'_>,
    place: &Place,
) -> bool {
    let (agent, last) = (&seen.review.by.agent, history.last().review);
    let file = rally.file_digest(&place.path);
    let has_changed = history.sightings.iter().all(|seen| seen.sighting.file.as_ref() != file);
    // A reviewer that has left the panel cannot be asked, so any other speaks for it.
    let has_left = !is_seated(rally, agent);
    let speaks_for_it = |other: &AgentName| {
        has_left
            || other == agent
            || rally.policy.fallback.get(agent).is_some_and(|all| all.contains(other))
    };
    rally.journal.receipts().filter(|it| speaks_for_it(&it.agent)).any(|receipt| {
        let files = rally.journal.files_of(&receipt.scope);
        let saw_file_as_it_is = files.is_some_and(|files| files.get(&place.path) == file);
        let is_current = receipt.identity == *rally.identity;
        let is_later = receipt.line > last.line && receipt.identity != last.of.identity;
        (is_current && is_linter(rally, seen))
            || (has_changed && saw_file_as_it_is && (is_current || is_later))
    })
}

fn is_seated(rally: &Rally<'_>, agent: &AgentName) -> bool {
    let last_pin = rally.journal.pins().next_back();
    last_pin.is_some_and(|pin| pin.required.contains(agent) || pin.bonus.contains(agent))
        || rally.journal.receipts().any(|it| it.agent == *agent && it.identity == *rally.identity)
}
