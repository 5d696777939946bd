//! Which notes triage considers, and whom it asks when it cannot decide.

use std::collections::HashSet;

use crate::domain::ids::Login;
use crate::domain::watch::EventKind;
use crate::rules::input::{ForgeNote, Input, NoteClass, Snapshot, WatchStatus, note_class};
use crate::rules::review::blocking_notes;
use crate::rules::work::watch::wanted;

/// Who is told when a person must decide: the policy's operators, or else its maintainers, or else
/// the author.
pub fn operators(snapshot: &Snapshot) -> &[Login] {
    let policy = snapshot.valid_policy();
    let named = policy.and_then(|it| it.triage.as_ref()).map(|it| &it.operators[..]);
    let lists = [named, policy.and_then(|it| it.maintainers.as_deref())];
    let first = lists.into_iter().flatten().find(|list| !list.is_empty());
    first.unwrap_or(std::slice::from_ref(&snapshot.pull.author))
}

/// The notes that the active inbox listens for and that have a class, whoever wrote them.
pub(super) fn classified<'a>(input: &'a Input<'a>) -> Vec<(&'a ForgeNote<'a>, NoteClass)> {
    if input.valid_policy().is_none_or(|policy| policy.triage.is_none()) {
        return Vec::new();
    }
    let kinds = match input.journal.live_inbox() {
        Some(inbox) if inbox.status == WatchStatus::Active => &inbox.watch.events[..],
        None if wanted::is_inbox_due(input) => &EventKind::OF_FORGE,
        _ => return Vec::new(),
    };
    // A note outside a thread is triaged only if it has a prefix.
    let is_considered = |note: &&ForgeNote<'_>| {
        kinds.contains(&note.kind)
            && (note.thread.is_some() || note_class::prefix(note.body).is_some())
    };
    input
        .notes
        .iter()
        .filter(is_considered)
        .filter_map(|note| Some((note, input.class_of(note)?)))
        .collect()
}

/// The authors of the open notes that triage could take up. Their access decides whether it does.
pub fn authors(input: &Input<'_>) -> Vec<Login> {
    let closed: HashSet<_> = input.journal.resolutions().map(|it| &it.it.key).collect();
    let begun: HashSet<_> = input.journal.triaged().map(|it| &it.it.key).collect();
    let is_open = |(note, class): &(&ForgeNote<'_>, NoteClass)| {
        let is_under_way = note.thread.is_some_and(|it| it.resolvable && !it.resolved)
            || begun.contains(&note.key);
        let counts = class.is_prefixed() || (*class == NoteClass::Unprefixed && is_under_way);
        counts && !closed.contains(&note.key)
    };
    let open = classified(input).into_iter().filter(is_open).map(|(note, _)| note);
    open.chain(blocking_notes::unrecorded_notes(input)).map(|note| note.author.clone()).collect()
}
