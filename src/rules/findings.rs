//! The state of each finding on the change as it is now.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::history::{History, Seen};
use super::rally::Rally;
use super::threads;
use crate::domain::anchor::Place;
use crate::domain::brief::QuoteIs;
use crate::domain::facts::Comment;
use crate::domain::finding::{Claim, Decision, Ruling, Severity};
use crate::domain::ids::{AgentName, Digest, FindingId, Login, Provider};
use crate::domain::record::{Intent, Ruled};
use crate::policy::AgentSpec;

#[derive(Clone, Debug)]
pub struct Finding {
    pub id: FindingId,
    /// With the highest severity of all its reports and duplicates.
    pub claim: Claim,
    pub place: Place,
    pub reviewers: BTreeSet<AgentName>,
    pub standing: FindingState,
    /// Why only a person can close it, short of a fix.
    pub human: Option<WhyHuman>,
    /// The judge owes it a ruling.
    pub unjudged: bool,
    /// It is open by a ruling, or needs none.
    pub upheld: bool,
    /// It was raised on lines that an earlier rally had passed, so it blocks only as a blocker.
    pub late: bool,
    pub blocks: bool,
    /// The judge's last ruling, and whether it counted.
    pub ruling: Option<(Ruling, bool)>,
    pub waiver: Option<Intent>,
    /// The person whose `blocking:` note it is.
    pub person: Option<Login>,
    /// The effect id of its thread.
    pub(super) effect: Digest,
    /// The journal line of its first report.
    pub(super) line: usize,
    pub(super) providers: BTreeSet<Provider>,
}

impl Finding {
    /// A key that sorts the gravest first, and then the oldest.
    pub fn rank(&self) -> impl Ord + use<> {
        (Reverse((self.blocks, self.claim.severity)), self.id)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FindingState {
    Open,
    Fixed,
    Rejected,
    Deferred,
    Waived,
    Duplicate(FindingId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhyHuman {
    /// The judge deferred a finding that blocks.
    Deferred,
    /// The judge rejected a blocker that two providers raised.
    Disputed,
    /// The judge once rejected it, and now does not.
    NewGrounds,
}

pub fn all(
    rally: &Rally<'_>,
    histories: &[History<'_>],
    judge: Option<&AgentSpec>,
) -> Vec<Finding> {
    let mut findings: Vec<Finding> =
        histories.iter().map(|history| alone(rally, history, judge)).collect();
    for (at, history) in histories.iter().enumerate() {
        merge_duplicate(rally, &mut findings, at, history);
    }
    for (finding, history) in findings.iter_mut().zip(histories) {
        let severity = finding.claim.severity;
        let is_grave =
            severity >= rally.policy.block_on && (severity == Severity::Blocker || !finding.late);
        let human = match finding.standing {
            FindingState::Deferred if is_grave => Some(WhyHuman::Deferred),
            FindingState::Rejected
                if severity == Severity::Blocker && finding.providers.len() > 1 =>
            {
                Some(WhyHuman::Disputed)
            }
            _ => None,
        };
        if human.is_some() {
            (finding.standing, finding.human, finding.upheld) = (FindingState::Open, human, true);
            // It is open, so on a new identity the judge must say whether it is fixed.
            finding.unjudged |= !history.is_ruled_at(rally.identity);
        }
        finding.blocks = finding.standing == FindingState::Open && finding.upheld && is_grave;
    }
    findings
}

/// Whether the judge rules on it. A linter needs no judge, and a barred judge cannot be one.
pub fn goes_to(rally: &Rally<'_>, history: &History<'_>, judge: &AgentSpec) -> bool {
    !history.sightings.iter().any(|seen| is_from_linter(rally, seen))
        && may_read(rally, history, judge)
}

/// Whether an agent may be told of it.
pub fn may_read(rally: &Rally<'_>, history: &History<'_>, agent: &AgentSpec) -> bool {
    let is_open_to_it = |seen: &Seen<'_>| {
        !seen.review.of.restricted
            || (seen.review.of.identity == *rally.identity && !rally.bars(agent))
    };
    rally.trusts(agent) || history.sightings.iter().all(is_open_to_it)
}

fn is_from_linter(rally: &Rally<'_>, seen: &Seen<'_>) -> bool {
    rally.policy.agent(&seen.review.by.agent).is_some_and(AgentSpec::is_linter)
}

/// A finding's state before duplicates are merged.
fn alone(rally: &Rally<'_>, history: &History<'_>, judge: Option<&AgentSpec>) -> Finding {
    let (first, claim) = (history.first(), history.leading(rally.identity).claim);
    let mut finding = Finding {
        id: history.id,
        claim: Claim { severity: history.severity(), ..claim.clone() },
        place: rally.snapshot.places.of(&claim.at),
        reviewers: history.sightings.iter().map(|seen| seen.review.by.agent.clone()).collect(),
        providers: history.sightings.iter().map(|seen| seen.review.by.provider.clone()).collect(),
        standing: FindingState::Open,
        human: None,
        unjudged: false,
        upheld: false,
        late: first.sighting.late,
        blocks: false,
        ruling: None,
        waiver: history.waiver.cloned(),
        person: None,
        effect: Digest::of(["thread", first.review.record.id.as_ref(), &history.id.to_string()]),
        line: first.review.line,
    };
    if history.waiver.is_some() {
        finding.standing = FindingState::Waived;
    } else if judge.is_some_and(|judge| goes_to(rally, history, judge)) {
        apply_rulings(rally, history, &mut finding);
    } else if is_withdrawn(rally, history, &finding.place) {
        finding.standing = FindingState::Fixed;
    } else {
        finding.upheld = true;
    }
    finding
}

/// With no judge, a finding closes when its file has changed and its seat, asked again, no longer
/// reports it. A linter reads everything each time, so its silence is enough.
fn is_withdrawn(rally: &Rally<'_>, history: &History<'_>, place: &Place) -> bool {
    let (last, file) = (history.last(), rally.file_digest(&place.path));
    let has_changed = history.sightings.iter().all(|seen| seen.sighting.file.as_ref() != file);
    let is_seated = |agent: &AgentName| {
        rally.ledger.receipts().any(|it| it.agent == *agent && it.identity == *rally.identity)
            || rally
                .ledger
                .pins()
                .next_back()
                .is_some_and(|pin| pin.required.contains(agent) || pin.bonus.contains(agent))
    };
    let was_asked_again = |seen: &Seen<'_>| {
        let agent = &seen.review.by.agent;
        // A reviewer that has left the policy cannot be asked, so any other speaks for it.
        let fills_its_seat = |other: &AgentName| {
            other == agent
                || rally.policy.fallback.get(agent).is_some_and(|all| all.contains(other))
        };
        let mut passes =
            rally.ledger.receipts().filter(|it| fills_its_seat(&it.agent) || !is_seated(agent));
        passes.any(|pass| {
            let saw_this_file =
                rally.ledger.scope(&pass.scope).is_some_and(|files| files.get(&place.path) == file);
            let is_now = pass.identity == *rally.identity;
            let is_after = pass.line > last.review.line && pass.identity != last.review.of.identity;
            (is_now && is_from_linter(rally, seen))
                || (has_changed && saw_this_file && (is_now || is_after))
        })
    };
    // A bonus seat's failure blocks nothing, but it is no proof either: another must have looked.
    let is_excused = |seen: &Seen<'_>| {
        let (agent, ledger) = (&seen.review.by.agent, rally.ledger);
        ledger.pins().next_back().is_some_and(|pin| pin.bonus.contains(agent))
            && ledger.failures().any(|it| it.by.agent == *agent && it.identity == *rally.identity)
    };
    !history.is_seen_at(rally.identity)
        && history.sightings.iter().any(was_asked_again)
        && history.sightings.iter().all(|seen| was_asked_again(seen) || is_excused(seen))
}

fn apply_rulings(rally: &Rally<'_>, history: &History<'_>, finding: &mut Finding) {
    let here = history.rulings.iter().rposition(|(on, _)| *on == rally.identity);
    let Some(at) = here.or(history.rulings.len().checked_sub(1)) else {
        finding.unjudged = true;
        return;
    };
    let ((identity, ruled), earlier) = (history.rulings[at], &history.rulings[..at]);
    let decision = effective(history, at);
    finding.ruling = Some((ruled.ruling.clone(), decision == ruled.ruling.decision));

    let mut unheard = history.sightings.iter().skip(ruled.sightings);
    let is_reported_again = match here {
        Some(_) => unheard.any(|seen| seen.review.of.identity == *rally.identity),
        None => history.is_seen_at(rally.identity) || unheard.next().is_some(),
    };
    let stands = matches!(decision, Decision::Accepted | Decision::Deferred);
    let may_be_back = decision == Decision::Fixed && finding.place.quote == QuoteIs::AtHead && {
        // Unless the fix was in this file, and the file is as it was then.
        let file = rally.file_digest(&finding.place.path);
        let then = rally.ledger.pins().rfind(|pin| pin.identity == *identity);
        let then = then.and_then(|pin| rally.ledger.scope(&pin.scope)?.get(&finding.place.path));
        file != then || file == history.last().sighting.file.as_ref()
    };
    finding.unjudged = is_reported_again
        || (here.is_none() && (stands || may_be_back))
        || (stands && unheard_reply(rally, history, &finding.effect).is_some());

    finding.standing = match decision {
        Decision::Accepted => FindingState::Open,
        Decision::Deferred => FindingState::Deferred,
        _ if finding.unjudged => FindingState::Open,
        Decision::Rejected => FindingState::Rejected,
        Decision::Fixed => FindingState::Fixed,
        Decision::Duplicate(of) => FindingState::Duplicate(of),
    };
    finding.upheld = decision == Decision::Accepted;
    if finding.upheld && (0..earlier.len()).any(|at| effective(history, at) == Decision::Rejected) {
        finding.human = Some(WhyHuman::NewGrounds);
    }
}

/// What a ruling amounts to. One that is not allowed leaves the finding standing.
fn effective(history: &History<'_>, at: usize) -> Decision {
    let (identity, ruled): (_, &Ruled) = history.rulings[at];
    let stood_here = |(on, earlier): &(_, &Ruled)| {
        *on == identity
            && matches!(earlier.ruling.decision, Decision::Accepted | Decision::Deferred)
    };
    let is_same_code = history.first().review.of.identity == *identity
        || history.rulings[..at].iter().any(stood_here);
    match ruled.ruling.decision {
        Decision::Rejected if !ruled.evidence_found => Decision::Accepted,
        Decision::Fixed if is_same_code => Decision::Accepted,
        decision => decision,
    }
}

/// The newest reply that earns a ruling. One is granted for each identity, or asking again and
/// again would wear any judge down.
pub fn unheard_reply<'a>(
    rally: &Rally<'a>,
    history: &History<'_>,
    effect: &Digest,
) -> Option<&'a Comment> {
    // After the change has gone back, the ruling in force may be older than one that heard a reply.
    let here = history.rulings.iter().rposition(|(on, _)| on == &rally.identity);
    let so_far = history.rulings.iter().take(here.map_or(usize::MAX, |at| at + 1));
    let heard = so_far.filter_map(|(_, ruled)| ruled.reply).max();
    let is_spent =
        history.rulings.iter().any(|(on, ruled)| *on == rally.identity && ruled.reply.is_some());
    threads::replies(rally.snapshot, effect)
        .pop()
        .filter(|reply| !is_spent && Some(reply.id) > heard)
}

/// Hands a duplicate's weight to the finding that it repeats, or lets it stand if that would lose it.
fn merge_duplicate(rally: &Rally<'_>, findings: &mut [Finding], at: usize, history: &History<'_>) {
    let mut root = at;
    for _ in 0..findings.len() {
        let FindingState::Duplicate(of) = findings[root].standing else { break };
        root = findings.iter().position(|other| other.id == of).unwrap_or(at);
    }
    let FindingState::Duplicate(_) = findings[at].standing else { return };
    let duplicate = findings[at].clone();
    let is_lost = match findings[root].standing {
        FindingState::Duplicate(_) => true,
        FindingState::Fixed => history.is_seen_at(rally.identity),
        FindingState::Waived => duplicate.claim.severity > findings[root].claim.severity,
        FindingState::Open | FindingState::Rejected | FindingState::Deferred => false,
    };
    if is_lost {
        let finding = &mut findings[at];
        (finding.standing, finding.upheld, finding.unjudged) =
            (FindingState::Open, true, !history.is_ruled_at(rally.identity));
        finding.ruling = finding.ruling.take().map(|(ruling, _)| (ruling, false));
        return;
    }
    let root = &mut findings[root];
    root.claim.severity = root.claim.severity.max(duplicate.claim.severity);
    root.late &= duplicate.late;
    if root.place == duplicate.place {
        root.claim.suggestion = root.claim.suggestion.take().or(duplicate.claim.suggestion);
    }
    root.reviewers.extend(duplicate.reviewers);
    root.providers.extend(duplicate.providers);
}
