//! What the commands `watch` and `events` add to a journal, or why they are refused.

use super::events::{self, InboxEntry};
use super::{WatchState, WatchStatus, all, begin, end};
use crate::domain::facts::PullState;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{CommentId, EventKey, Login, TargetName, WatchId};
use crate::domain::record::{Entry, Journal, Record, Resolved, WatchMove};
use crate::domain::text;
use crate::domain::triage::Resolution;
use crate::domain::watch::{Destination, EventKind, WatchEnd};
use crate::rules::snapshot::Snapshot;

#[derive(Clone, Debug)]
pub struct Start {
    pub target: TargetName,
    pub events: Vec<EventKind>,
    pub note: Option<String>,
    pub labels: Vec<String>,
    pub notify: Vec<Login>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Pause,
    Resume,
    Stop,
}

/// Picks one of a pull request's watches.
#[derive(Clone, Debug)]
pub enum Selector {
    Id(WatchId),
    Target(Option<TargetName>),
}

/// Nothing, if the target has a live watch already.
pub fn start(snapshot: &Snapshot, start: &Start) -> Result<Vec<Record>> {
    let policy = snapshot.policy.clone()?;
    let destination = match policy.targets.get(&start.target) {
        Some(destination) => destination.clone(),
        None if start.target.as_ref() == TargetName::INBOX => Destination::Inbox,
        None => {
            let known = policy.targets.keys().map(AsRef::as_ref).chain([TargetName::INBOX]);
            let hint = format!("known: {}", known.collect::<Vec<_>>().join(", "));
            return Err(Fault::new(
                Code::InvalidInput,
                format!("no target is named `{}`", start.target),
                hint,
            ));
        }
    };
    if snapshot.pull.state != PullState::Open {
        return Err(Fault::new(
            Code::Conflict,
            "the pull request is not open",
            "reopen it, then start the watch",
        ));
    }
    let is_live =
        all(&snapshot.journal).iter().any(|it| it.is_live() && it.watch.target == start.target);
    Ok((!is_live).then(|| begin(snapshot, start.clone(), destination)).into_iter().collect())
}

impl Selector {
    /// Among live watches, if there is any that fits.
    pub fn pick(&self, journal: &Journal) -> Result<WatchState> {
        let mut fitting = all(journal);
        fitting.retain(|it| match self {
            Self::Id(id) => it.watch.id == *id,
            Self::Target(target) => target.as_ref().is_none_or(|target| it.watch.target == *target),
        });
        let live: Vec<&WatchState> = fitting.iter().filter(|it| it.is_live()).collect();
        match live[..] {
            [only] => Ok(only.clone()),
            [] => fitting.pop().ok_or_else(|| {
                Fault::new(
                    Code::NotFound,
                    "there is no such watch",
                    "`rallygate watch list` shows those that exist",
                )
            }),
            _ => {
                let names: Vec<String> = live
                    .iter()
                    .map(|it| format!("{} ({})", it.watch.id, it.watch.target))
                    .collect();
                let hint = format!("add --to NAME, or give one of these ids: {}", names.join(", "));
                Err(Fault::new(Code::Conflict, "the pull request has more than one watch", hint))
            }
        }
    }
}

/// Nothing, if the watch is in that state already.
pub fn switch(snapshot: &Snapshot, id: &WatchId, order: Order) -> Result<Vec<Record>> {
    let it = Selector::Id(id.clone()).pick(&snapshot.journal)?;
    Ok(match (order, it.status) {
        (Order::Stop, WatchStatus::Stopped(_))
        | (Order::Pause, WatchStatus::Paused)
        | (Order::Resume, WatchStatus::Active) => Vec::new(),
        (_, WatchStatus::Stopped(why)) => {
            let message = format!("watch {id} has stopped ({})", why.name());
            return Err(Fault::new(
                Code::Conflict,
                message,
                "start another with `rallygate watch start`",
            ));
        }
        (Order::Stop, _) => vec![end(snapshot, &it, WatchEnd::Manual)],
        (Order::Pause | Order::Resume, _) => {
            let (watch, by) = (id.clone(), snapshot.repository.me.clone());
            let moved = WatchMove { watch, paused: order == Order::Pause, by, note: None };
            vec![snapshot.decide(Entry::WatchMove(moved))]
        }
    })
}

/// The events that the journal lacks.
pub fn pull(snapshot: &Snapshot) -> Result<Vec<Record>> {
    if all(&snapshot.journal).iter().all(|it| it.status != WatchStatus::Active) {
        let hint = "start or resume one with `rallygate watch`";
        return Err(Fault::new(Code::Conflict, "the pull request has no active watch", hint));
    }
    snapshot.policy.clone()?;
    Ok(events::unrecorded(snapshot))
}

/// The pending event with this key, or at this place in the list, from 1.
pub fn event<'a>(journal: &'a Journal, name: &str) -> Result<InboxEntry<'a>> {
    let inbox = events::inbox(journal);
    let by_place = name.parse::<usize>().ok().and_then(|place| inbox.get(place.checked_sub(1)?));
    match by_place.or_else(|| inbox.iter().find(|it| it.event.key.as_ref() == name)) {
        None => {
            let message = format!("no event `{}` was recorded", text::clip(name, 80));
            Err(Fault::new(Code::NotFound, message, "`rallygate events list` shows the keys"))
        }
        Some(InboxEntry { event, resolved: Some(resolved) }) => {
            let message = format!("{} is {} already", event.key, resolved.decision.name());
            Err(Fault::new(
                Code::Conflict,
                message,
                "`rallygate log --kind pr_event_resolved` says why",
            ))
        }
        Some(entered) => Ok(*entered),
    }
}

/// A person's word on an event.
pub fn resolution(
    snapshot: &Snapshot,
    key: &EventKey,
    decision: Resolution,
    reason: &str,
    reply: Option<CommentId>,
) -> Record {
    let (by, run) = (snapshot.repository.me.clone(), snapshot.run.id.clone());
    let resolved = Resolved {
        key: key.clone(),
        decision,
        reason: text::gist(reason),
        reply,
        by,
        run,
        handling: None,
    };
    Record::new(&[key.as_ref()], snapshot.now, Entry::Resolved(resolved))
}
