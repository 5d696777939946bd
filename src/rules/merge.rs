//! Whether a pull request that has passed is merged now.

use jiff::{SignedDuration, Timestamp};

use super::gate::Gate;
use super::snapshot::Snapshot;
use super::step::{Guarded, Step};
use crate::domain::facts::{Slot, State};
use crate::domain::ids::Oid;
use crate::domain::merge::{Check, CheckState, MergeResult, Mergeable};
use crate::domain::record::{Entry, MergeAttempt, Record};

/// For one head, until someone asks again.
const ATTEMPTS: usize = 3;
/// How long after a pass the forge may still be working out that it can merge, and how often we look.
const LAG: SignedDuration = SignedDuration::from_secs(10);
const POLL: SignedDuration = SignedDuration::from_secs(1);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MergeState {
    Due,
    Queued,
    Draft,
    /// A note has put it in people's hands.
    Escalated,
    /// The checks that should be there and are not. Empty if there is none at all.
    ChecksMissing(Vec<String>),
    ChecksRunning(Vec<String>),
    ChecksFailed(Vec<String>),
    Conflict,
    /// It has passed since the forge was read, so the forge has yet to be asked.
    Unasked,
    /// The forge has not said yet.
    Unclear,
    Blocked(String),
    /// With whether a later run tries again.
    Refused(String, bool),
}

/// The last head that a person pushed, if the head is ours or there was another before it.
pub(super) fn persons_head(snapshot: &Snapshot) -> Option<&Oid> {
    let ledger = snapshot.ledger();
    let mut heads = ledger.gates().rev().map(|gate| &gate.it.head);
    heads.find(|head| !ledger.is_ours(head)).filter(|head| **head != snapshot.pull.head)
}

/// The other checks that the head should have and lacks; an empty list if it lacks all.
pub(super) fn missing_checks(snapshot: &Snapshot) -> Option<Vec<String>> {
    let (checks, before) = (snapshot.found.checks.as_ref()?, &snapshot.found.checks_before);
    let named = snapshot.valid_policy().into_iter().flat_map(|policy| &policy.merge.checks);
    let mut missing: Vec<String> =
        named.chain(before.iter().map(|check| &check.name)).cloned().collect();
    missing.retain(|name| checks.iter().all(|check| check.name != *name));
    missing.sort();
    missing.dedup();
    // Other commits show that the repository has CI, though not which jobs this change gets.
    (!missing.is_empty() || (checks.is_empty() && snapshot.found.has_ci)).then_some(missing)
}

fn is_asked(snapshot: &Snapshot) -> bool {
    snapshot.is_change()
        && snapshot.pinned.is_some()
        && snapshot.valid_policy().is_some_and(|policy| policy.merge.on_pass)
}

/// Whether the journal last has this head as passed, so that the forge is worth asking.
pub(super) fn may_be_due(snapshot: &Snapshot) -> bool {
    let last = snapshot.ledger().gates().next_back();
    is_asked(snapshot)
        && last.is_some_and(|it| it.head == snapshot.pull.head && it.state == State::Approved)
}

/// Whether all that rallygate itself decides allows a merge.
fn is_wanted(snapshot: &Snapshot, gate: &Gate) -> bool {
    is_asked(snapshot)
        && gate.state == State::Approved
        && !gate.busy
        && !gate.fix.as_ref().is_some_and(|fix| fix.is_at_work())
        && !gate.inbox.is_at_work()
}

fn attempts(snapshot: &Snapshot) -> impl DoubleEndedIterator<Item = &MergeAttempt> {
    let ledger = snapshot.ledger();
    let since = snapshot.identity().and_then(|it| ledger.last_request(it)).map_or(0, |it| it.line);
    ledger
        .merges()
        .filter(move |it| it.line > since && it.head == snapshot.pull.head)
        .map(|it| it.it)
}

pub(super) fn state(snapshot: &Snapshot, gate: &Gate) -> Option<MergeState> {
    if !is_wanted(snapshot, gate) {
        return None;
    }
    // The local forge has no checks, and no turn between a pass and its merge in which to ask.
    let local = (!snapshot.abilities.hosted).then_some(Mergeable::Yes);
    let checks = snapshot.found.checks.as_deref().unwrap_or_default();
    let those = |state| {
        let names =
            checks.iter().filter(|check: &&Check| check.state == state).map(|it| it.name.clone());
        Some(names.collect::<Vec<_>>()).filter(|names| !names.is_empty())
    };
    let hindrance = (snapshot.pull.draft.then_some(MergeState::Draft))
        .or(gate.inbox.escalation.as_ref().map(|_| MergeState::Escalated))
        .or(those(CheckState::Failed).map(MergeState::ChecksFailed))
        .or(missing_checks(snapshot).map(MergeState::ChecksMissing))
        .or(those(CheckState::Pending).map(MergeState::ChecksRunning));
    let results: Vec<&MergeAttempt> = attempts(snapshot).filter(|it| it.result.is_some()).collect();
    let may_retry = results.len() < ATTEMPTS || !snapshot.abilities.hosted;
    let last = results.last().filter(|last| last.run == snapshot.run.id || !may_retry);
    let is_gated = matches!(snapshot.pull.slot, Slot::Commit(_) | Slot::Pipeline { .. });
    Some(hindrance.unwrap_or_else(|| {
        match (
            snapshot.found.mergeable.as_ref().or(local.as_ref()),
            last.and_then(|it| it.result.as_ref()),
        ) {
            (Some(Mergeable::Queued), _) => MergeState::Queued,
            (_, Some(MergeResult::Refused(why))) => MergeState::Refused(why.clone(), may_retry),
            (_, Some(MergeResult::Queued)) if last.is_some_and(|it| it.run != snapshot.run.id) => {
                MergeState::Refused("it keeps leaving the merge queue".into(), false)
            }
            (_, Some(MergeResult::Queued)) => MergeState::Queued,
            (_, Some(MergeResult::Merged | MergeResult::Moved)) | (Some(Mergeable::Unknown), _) => {
                MergeState::Unclear
            }
            (None, _) => MergeState::Unasked,
            (Some(Mergeable::Conflict), _) => MergeState::Conflict,
            (Some(Mergeable::No(why)), _) => MergeState::Blocked(why.clone()),
            (Some(Mergeable::Yes), _) if !is_gated => {
                MergeState::Blocked("no pipeline carries the status".into())
            }
            (Some(Mergeable::Yes), _) => MergeState::Due,
        }
    }))
}

/// The record that must come first, or else the merge.
pub(super) fn step(snapshot: &Snapshot, gate: &Gate) -> Option<Step> {
    let policy = snapshot.valid_policy().filter(|_| gate.merge == Some(MergeState::Due))?;
    let (head, run) = (snapshot.pull.head.clone(), snapshot.run.id.clone());
    Some(match attempts(snapshot).any(|it| it.run == run) {
        true => Step::Guarded(Guarded::Merge(policy.merge.method)),
        false => {
            let attempt = Entry::Merge(MergeAttempt { head, run, result: None });
            Step::Append(Box::new(snapshot.decide(attempt)))
        }
    })
}

/// When to look again within this run, as the forge may only be slow.
pub(super) fn poll_at(snapshot: &Snapshot, gate: &Gate) -> Option<Timestamp> {
    let records = &snapshot.journal.records;
    let is_news = |record: &&Record| matches!(record.entry, Entry::Gate(_) | Entry::Merge(_));
    let (last, pause) = match gate.merge.as_ref()? {
        MergeState::Unasked => (records.last()?, SignedDuration::ZERO),
        MergeState::Unclear | MergeState::Blocked(_) => (records.iter().rfind(is_news)?, POLL),
        _ => return None,
    };
    snapshot.now.checked_add(pause).ok().filter(|_| snapshot.now.duration_since(last.at) < LAG)
}
