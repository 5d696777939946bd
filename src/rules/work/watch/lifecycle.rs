//! The records that start, feed and stop watches.

use jiff::SignedDuration;

use super::{deliveries, events, gate_events, wanted};
use crate::domain::digest::Digest;
use crate::domain::facts::PullState;
use crate::domain::ids::{Login, TargetName, WatchId};
use crate::domain::record::{Entry, Record, Watch, WatchStop};
use crate::domain::watch::{Destination, EventKind, WatchEnd};
use crate::rules::input::{Input, WatchState};

const RECENT_MERGE: SignedDuration = SignedDuration::from_hours(7 * 24);

/// What a new watch is to do.
#[derive(Clone, Debug)]
pub struct NewWatch {
    pub target: TargetName,
    pub events: Vec<EventKind>,
    pub note: Option<String>,
    pub labels: Vec<String>,
    pub notify: Vec<Login>,
}

impl NewWatch {
    pub fn plain(target: TargetName, events: Vec<EventKind>) -> Self {
        Self { target, events, note: None, labels: Vec::new(), notify: Vec::new() }
    }
}

pub(super) fn start(input: &Input<'_>, new: NewWatch, destination: Destination) -> Record {
    input.decide(Entry::WatchStart(watch(input, new, destination)))
}

fn watch(input: &Input<'_>, new: NewWatch, destination: Destination) -> Watch {
    let number = input.journal.watches.len().to_string();
    let (subject, at) = (input.subject.to_string(), input.now.to_string());
    let id = Digest::of([&input.repository.name, &subject, &number, &at]);
    let NewWatch { target, events, note, labels, notify } = new;
    let (id, by) = (WatchId::new(format!("w_{id:.12}")), input.repository.me.clone());
    Watch { id, target, destination, events, note, labels, notify, is_by_policy: false, by }
}

pub(super) fn stop(input: &Input<'_>, it: &WatchState, why: WatchEnd) -> Record {
    let pending = if it.is_inbox() {
        let open = events::inbox(&input.journal).into_iter().filter(|it| it.resolved.is_none());
        open.filter(|it| !events::is_end(it.event) && !events::has_taken_effect(input, it.event))
            .map(|it| it.event.key.clone())
            .collect()
    } else {
        deliveries::unsent(&input.journal, it)
    };
    let (watch, by) = (it.watch.id.clone(), input.repository.me.clone());
    let entry = Entry::WatchStop(WatchStop { watch, why, by, pending });
    Record::new(&[it.watch.id.as_ref()], input.now, entry)
}

/// The next records to append. They come in stages: the starts of the watches that the policy asks for,
/// then new events, and last the stops that follow a close or a merge.
pub fn unrecorded(input: &Input<'_>) -> Vec<Record> {
    if wanted::is_inbox_due(input) {
        let inbox = NewWatch::plain(TargetName::new(TargetName::INBOX), EventKind::OF_FORGE.into());
        return vec![start(input, inbox, Destination::Inbox)];
    }
    if let Some(record) = by_policy(input) {
        return vec![record];
    }
    let mut events = events::unrecorded(input);
    events.extend(invitations(input));
    let why = match input.pull.state {
        PullState::Merged if events.is_empty() => WatchEnd::Merged,
        PullState::Closed if events.is_empty() => WatchEnd::Closed,
        _ => return events,
    };
    let live = input.journal.watches.iter().filter(|it| it.is_live());
    live.map(|it| stop(input, it, why)).collect()
}

/// The next start or stop that brings the watches in line with the policy's targets. One that a
/// person has stopped stays so.
pub fn by_policy(input: &Input<'_>) -> Option<Record> {
    let policy = input.valid_policy().filter(|_| input.is_change())?;
    let is_open = input.pull.state == PullState::Open;
    let started = input.journal.watches.iter().filter(|it| it.watch.is_by_policy);
    let is_outdated = |it: &&WatchState| {
        policy.watches.get(&it.watch.target) != Some(&it.watch.events)
            || policy.targets.get(&it.watch.target) != Some(&it.watch.destination)
    };
    if let Some(outdated) = started.clone().find(|it| it.is_live() && is_outdated(it)) {
        return Some(stop(input, outdated, WatchEnd::Policy));
    }
    // A merge before any run is still a bypass. One from long ago is for the audit.
    let is_recent = |at| input.now.duration_since(at) < RECENT_MERGE;
    let is_news = input.pull.merged_at.is_some_and(is_recent)
        && input.journal.gates().all(|gate| gate.pull != PullState::Merged)
        && gate_events::bypass(input).is_some();
    let is_due = |target: &TargetName, events: &[EventKind]| {
        let last = started.clone().rfind(|it| it.watch.target == *target).map(|it| it.status.end());
        (is_open || (is_news && events.contains(&EventKind::Bypass)))
            && matches!(last, None | Some(Some(WatchEnd::Closed | WatchEnd::Policy)))
    };
    let (target, events) = policy.watches.iter().find(|(target, events)| is_due(target, events))?;
    let new = NewWatch::plain(target.clone(), events.clone());
    let watch = watch(input, new, policy.targets.get(target)?.clone());
    Some(input.decide(Entry::WatchStart(Watch { is_by_policy: true, ..watch })))
}

/// Records who is asked for a review. Forges drop the request once the review is given, and triage
/// must still hear that person's notes.
fn invitations(input: &Input<'_>) -> Vec<Record> {
    let has_triage = input.valid_policy().is_some_and(|policy| policy.triage.is_some());
    if !has_triage || input.pinned.is_none() || input.journal.live_inbox().is_none() {
        return Vec::new();
    }
    let is_new = |user: &&Login| input.journal.invitations().all(|it| it.it != *user);
    let record =
        |user: &Login| Record::new(&[user.as_ref()], input.now, Entry::Invited(user.clone()));
    input.pull.reviewers.iter().filter(is_new).map(record).collect()
}
