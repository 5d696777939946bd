//! Watches and events, as the commands `watch` and `events` print them.

use super::grammar::list;
use crate::domain::ids::EventKey;
use crate::domain::triage::Advice;
use crate::rules::input::WatchState;
use crate::rules::work::watch::InboxEntry;

/// One line about a watch. `subject` is the name of the pull request that it follows.
pub fn watch(subject: &str, it: &WatchState) -> String {
    let why = it.status.end().map(|why| format!(" ({})", why.name())).unwrap_or_default();
    let events: Vec<&str> = it.watch.events.iter().map(|kind| kind.name()).collect();
    let pending =
        if it.left.is_empty() { String::new() } else { format!("  pending: {}", list(&it.left)) };
    let (id, target, status) = (&it.watch.id, &it.watch.target, it.status.name());
    format!("{id}  {subject} -> {target}  {status}{why}  {}{pending}\n", events.join(","))
}

pub fn event(index: usize, InboxEntry { event, resolved }: &InboxEntry<'_>) -> String {
    let who = event.author.as_ref().map(|author| format!("{author}: ")).unwrap_or_default();
    let state = resolved.map_or("pending", |it| it.decision.name());
    format!("{index:>3}  {state:<8}  {}  {who}{}\n", event.key, event.summary)
}

pub fn advice(key: &EventKey, advice: &Advice) -> String {
    let (outcome, decision) = (advice.outcome.name(), advice.decision.name());
    let options: String =
        (1..).zip(&advice.options).map(|(at, it)| format!("  {at}. {it}\n")).collect();
    format!("{key}: {decision} ({outcome})\n  {}\n{options}", advice.reply.replace('\n', "\n  "))
}
