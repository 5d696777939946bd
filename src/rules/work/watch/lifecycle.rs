//! The records that start, feed and stop watches.

use super::{deliveries, events, wanted};
use crate::domain::digest::Digest;
use crate::domain::facts::PullState;
use crate::domain::ids::{Login, TargetName, WatchId};
use crate::domain::record::{Entry, Record, Watch, WatchStop};
use crate::domain::watch::{Destination, EventKind, WatchEnd};
use crate::rules::input::{Input, WatchState};

/// What a new watch is to do.
#[derive(Clone, Debug)]
pub struct NewWatch {
    pub target: TargetName,
    pub events: Vec<EventKind>,
    pub note: Option<String>,
    pub labels: Vec<String>,
    pub notify: Vec<Login>,
}

pub(super) fn start(input: &Input<'_>, new: NewWatch, destination: Destination) -> Record {
    let number = input.journal.watches.len().to_string();
    let (subject, at) = (input.subject.to_string(), input.now.to_string());
    let id = Digest::of([&input.repository.name, &subject, &number, &at]);
    let NewWatch { target, events, note, labels, notify } = new;
    let (id, by) = (WatchId::new(format!("w_{id:.12}")), input.repository.me.clone());
    input.decide(Entry::WatchStart(Watch {
        id,
        target,
        destination,
        events,
        note,
        labels,
        notify,
        by,
    }))
}

pub(super) fn stop(input: &Input<'_>, it: &WatchState, why: WatchEnd) -> Record {
    let pending = if it.is_inbox() {
        let open = events::inbox(&input.journal).into_iter().filter(|it| it.resolved.is_none());
        open.filter(|it| !events::is_end(it.event)).map(|it| it.event.key.clone()).collect()
    } else {
        deliveries::unsent(&input.journal, it)
    };
    let (watch, by) = (it.watch.id.clone(), input.repository.me.clone());
    let entry = Entry::WatchStop(WatchStop { watch, why, by, pending });
    Record::new(&[it.watch.id.as_ref()], input.now, entry)
}

/// The next records to append. They come in stages: the start of the inbox watch that triage needs,
/// then new events, and last the stops that follow a close or a merge.
pub fn unrecorded(input: &Input<'_>) -> Vec<Record> {
    if wanted::is_inbox_due(input) {
        let inbox = NewWatch {
            target: TargetName::new(TargetName::INBOX),
            events: EventKind::ALL.into(),
            note: None,
            labels: Vec::new(),
            notify: Vec::new(),
        };
        return vec![start(input, inbox, Destination::Inbox)];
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
