//! What the commands `watch` and `events` add to a journal, or why they are refused.

use super::events::InboxEntry;
use super::lifecycle::NewWatch;
use super::{events, lifecycle};
use crate::domain::facts::PullState;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{CommentId, EventKey, TargetName, WatchId};
use crate::domain::record::{Entry, Journal, Record, Resolved, WatchMove};
use crate::domain::text;
use crate::domain::triage::Resolution;
use crate::domain::watch::{Destination, WatchEnd};
use crate::rules::input::{Input, JournalView, WatchState, WatchStatus};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WatchOrder {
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

/// The record that starts a watch. There is none if the target already has a live watch.
pub fn start(input: &Input<'_>, start: &NewWatch) -> Result<Vec<Record>> {
    let policy = input.policy.clone()?;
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
    if input.pull.state != PullState::Open {
        return Err(Fault::new(
            Code::Conflict,
            "the pull request is not open",
            "reopen it, then start the watch",
        ));
    }
    let is_live = input
        .journal
        .watches
        .iter()
        .any(|it| it.is_live() && !it.watch.is_by_policy && it.watch.target == start.target);
    Ok((!is_live)
        .then(|| lifecycle::start(input, start.clone(), destination))
        .into_iter()
        .collect())
}

impl Selector {
    /// The matching live watch or, if none is live, the newest matching one.
    pub fn pick(&self, journal: &Journal) -> Result<WatchState> {
        self.pick_among(JournalView::of(journal).watches)
    }

    fn pick_among(&self, mut matching: Vec<WatchState>) -> Result<WatchState> {
        matching.retain(|it| match self {
            Self::Id(id) => it.watch.id == *id,
            Self::Target(target) => target.as_ref().is_none_or(|target| it.watch.target == *target),
        });
        let live: Vec<&WatchState> = matching.iter().filter(|it| it.is_live()).collect();
        match live[..] {
            [only] => Ok(only.clone()),
            [] => matching.pop().ok_or_else(|| {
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

/// The record that pauses, resumes or stops a watch. There is none if it is already in that state.
pub fn switch(input: &Input<'_>, id: &WatchId, order: WatchOrder) -> Result<Vec<Record>> {
    let it = Selector::Id(id.clone()).pick_among(input.journal.watches.clone())?;
    Ok(match (order, it.status) {
        (WatchOrder::Stop, WatchStatus::Stopped(_))
        | (WatchOrder::Pause, WatchStatus::Paused)
        | (WatchOrder::Resume, WatchStatus::Active) => Vec::new(),
        (_, WatchStatus::Stopped(why)) => {
            let message = format!("watch {id} has stopped ({})", why.name());
            return Err(Fault::new(
                Code::Conflict,
                message,
                "start another with `rallygate watch start`",
            ));
        }
        (WatchOrder::Stop, _) => vec![lifecycle::stop(input, &it, WatchEnd::Manual)],
        (WatchOrder::Pause | WatchOrder::Resume, _) => {
            let (watch, by) = (id.clone(), input.repository.me.clone());
            let moved = WatchMove { watch, paused: order == WatchOrder::Pause, by, note: None };
            vec![input.decide(Entry::WatchMove(moved))]
        }
    })
}

/// Records for the events that the journal does not have yet.
pub fn pull(input: &Input<'_>) -> Result<Vec<Record>> {
    if input.journal.watches.iter().all(|it| it.status != WatchStatus::Active) {
        let hint = "start or resume one with `rallygate watch`";
        return Err(Fault::new(Code::Conflict, "the pull request has no active watch", hint));
    }
    input.policy.clone()?;
    Ok(events::unrecorded(input))
}

/// The pending event that `name` refers to: a key, or a position in the list, from 1.
pub fn event<'a>(journal: &JournalView<'a>, name: &str) -> Result<InboxEntry<'a>> {
    let inbox = events::inbox(journal);
    let by_position =
        name.parse::<usize>().ok().and_then(|position| inbox.get(position.checked_sub(1)?));
    match by_position.or_else(|| inbox.iter().find(|it| it.event.key.as_ref() == name)) {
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
        Some(entry) => Ok(*entry),
    }
}

/// The record of a person resolving an event.
pub fn resolution(
    input: &Input<'_>,
    key: &EventKey,
    decision: Resolution,
    reason: &str,
    reply: Option<CommentId>,
) -> Record {
    let (by, run) = (input.repository.me.clone(), input.run.id.clone());
    let resolved = Resolved {
        key: key.clone(),
        decision,
        reason: text::gist(reason),
        reply,
        by,
        run,
        handling: None,
    };
    Record::new(&[key.as_ref()], input.now, Entry::Resolved(resolved))
}
