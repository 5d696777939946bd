//! Decides whether an approved pull request can be merged now and, if not, what it waits for.

use std::collections::BTreeSet;

use crate::domain::facts::StatusSlot;
use crate::domain::ids::{Number, Oid};
use crate::domain::merge::{Check, CheckState, MergeResult, Mergeable};
use crate::domain::record::MergeAttempt;
use crate::rules::input::{Input, Rally, Snapshot};

/// How many times a merge of one head is tried. `/rally retry` resets the count.
const MAX_ATTEMPTS: usize = 3;

/// How many of the last merged pull requests tell which checks are usual.
pub const USUAL_AMONG: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MergeState {
    /// It should be merged now.
    Due,
    Queued,
    Draft,
    /// Its target is the branch of this open pull request, which is to be merged first.
    Stacked(Number),
    /// Its author has no write access, and nobody who has that has asked for it.
    ProposedByReader,
    /// An `escalate:` note has paused merging.
    Escalated,
    /// These expected checks have not started. The list is empty if the head has no checks at all,
    /// and we do not know their names.
    ChecksMissing(Vec<String>),
    ChecksRunning(Vec<String>),
    ChecksFailed(Vec<String>),
    Conflict,
    /// It was approved after the forge was last read, so we have not yet asked whether it can
    /// merge.
    Unasked,
    /// The forge has not yet worked out whether it can merge.
    Unclear,
    /// The forge would not merge it, for this reason.
    Blocked(String),
    Refused {
        why: String,
        will_retry: bool,
    },
}

/// The last head that a person pushed, unless that is the head now.
pub fn last_persons_head<'a>(input: &Input<'a>) -> Option<&'a Oid> {
    let mut heads = input.journal.gates().rev().map(|gate| &gate.it.head);
    heads.find(|head| !input.journal.is_our_commit(head)).filter(|head| **head != input.pull.head)
}

/// The names of the checks that at least half of these merged pull requests had, of those that had
/// any.
pub fn usual_checks(merged: &[Vec<Check>]) -> Vec<String> {
    let checked = merged.iter().filter(|checks| !checks.is_empty()).count();
    let names: BTreeSet<&String> = merged.iter().flatten().map(|check| &check.name).collect();
    let is_usual = |name: &&String| {
        let had_it = merged.iter().filter(|checks| checks.iter().any(|it| it.name == **name));
        2 * had_it.count() >= checked
    };
    names.into_iter().filter(is_usual).cloned().collect()
}

/// The other checks that the head should have and lacks. An empty list means that it has none,
/// although other commits show that the repository has CI.
pub fn missing_checks(snapshot: &Snapshot) -> Option<Vec<String>> {
    let checks = snapshot.lookups.checks.as_ref()?;
    let named = snapshot.valid_policy().map_or(&[][..], |policy| &policy.merge.checks);
    let wanted = if named.is_empty() { &checks.usual } else { named };
    let expected: BTreeSet<&String> =
        wanted.iter().chain(checks.on_earlier_head.iter().map(|check| &check.name)).collect();
    let is_missing = |name: &&String| checks.on_head.iter().all(|check| check.name != **name);
    let missing: Vec<String> = expected.into_iter().filter(is_missing).cloned().collect();
    (!missing.is_empty() || (checks.on_head.is_empty() && checks.has_ci)).then_some(missing)
}

/// Whether the policy has rallygate merge this subject once it passes.
pub fn is_enabled(snapshot: &Snapshot) -> bool {
    snapshot.is_change()
        && snapshot.pinned.is_some()
        && snapshot.valid_policy().is_some_and(|it| it.merge.on_pass && !it.is_advisory)
}

/// The attempts to merge this head since the last request for a review, a retry or a fix.
pub fn attempts<'a>(input: &Input<'a>) -> Vec<&'a MergeAttempt> {
    let request = input.identity().and_then(|identity| input.journal.last_request(identity));
    let since = request.map_or(0, |request| request.line);
    let attempts =
        input.journal.merges().filter(|it| it.line > since && it.head == input.pull.head);
    attempts.map(|attempt| attempt.it).collect()
}

/// The merge state of an approved pull request on which no agent is working.
pub(super) fn state(rally: &Rally<'_>, is_escalated: bool) -> MergeState {
    let input = rally.input;
    let checks_in = |state: CheckState| -> Vec<String> {
        let checks = input.lookups.known_checks().iter().filter(|check| check.state == state);
        checks.map(|check| check.name.clone()).collect()
    };
    let (failed, running) = (checks_in(CheckState::Failed), checks_in(CheckState::Pending));
    if input.pull.draft {
        MergeState::Draft
    } else if let Some(parent) = input.lookups.parent {
        MergeState::Stacked(parent)
    } else if rally.is_a_readers_proposal() {
        MergeState::ProposedByReader
    } else if is_escalated {
        MergeState::Escalated
    } else if !failed.is_empty() {
        MergeState::ChecksFailed(failed)
    } else if let Some(missing) = missing_checks(input) {
        MergeState::ChecksMissing(missing)
    } else if !running.is_empty() {
        MergeState::ChecksRunning(running)
    } else if input.lookups.mergeable == Some(Mergeable::Queued) {
        MergeState::Queued
    } else {
        after_last_attempt(input).unwrap_or_else(|| from_mergeable(input))
    }
}

/// The state that the last attempt left. `None` if another attempt may be made now: each run makes
/// at most one, up to [`MAX_ATTEMPTS`].
fn after_last_attempt(input: &Input<'_>) -> Option<MergeState> {
    let mut ended = attempts(input);
    ended.retain(|attempt| attempt.result.is_some());
    let will_retry = ended.len() < MAX_ATTEMPTS || !input.abilities.hosted;
    let last = ended.last()?;
    let is_this_runs = last.run == input.run.id;
    if will_retry && !is_this_runs {
        return None;
    }
    Some(match last.result.as_ref()? {
        MergeResult::Refused(why) => MergeState::Refused { why: why.clone(), will_retry },
        MergeResult::Queued if is_this_runs => MergeState::Queued,
        MergeResult::Queued => MergeState::Refused {
            why: "it keeps leaving the merge queue".into(),
            will_retry: false,
        },
        MergeResult::Merged | MergeResult::Moved => MergeState::Unclear,
    })
}

fn from_mergeable(input: &Input<'_>) -> MergeState {
    let has_status = matches!(input.pull.slot, StatusSlot::Commit(_) | StatusSlot::Pipeline { .. });
    let mergeable = match (&input.lookups.mergeable, &input.lookups.checks) {
        (Some(mergeable), Some(_)) => mergeable,
        // The local forge has no checks, and reports a conflict only when it is asked to merge.
        _ if !input.abilities.hosted => &Mergeable::Yes,
        _ => return MergeState::Unasked,
    };
    match mergeable {
        Mergeable::Yes if has_status => MergeState::Due,
        Mergeable::Yes => MergeState::Blocked("no pipeline carries the status".into()),
        Mergeable::Queued => MergeState::Queued,
        Mergeable::Unknown => MergeState::Unclear,
        Mergeable::Conflict => MergeState::Conflict,
        Mergeable::No(why) => MergeState::Blocked(why.clone()),
    }
}
