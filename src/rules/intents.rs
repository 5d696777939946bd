//! Turns commands into intents, and is the one place that authorises them.

use jiff::Timestamp;

use super::snapshot::Snapshot;
use super::step::Guarded;
use super::{command, history, marker};
use crate::domain::facts::{Access, Comment};
use crate::domain::ids::{Identity, Login};
use crate::domain::record::{Cause, Entry, Intent, Record, Refusal, Verb};

/// A command that no record holds yet.
pub struct Request<'a> {
    pub actor: &'a Login,
    cause: Cause,
    verb: Verb,
    /// `None` for the command line.
    comment: Option<&'a Comment>,
}

pub fn unrecorded(snapshot: &Snapshot) -> Vec<Request<'_>> {
    let ledger = snapshot.ledger();
    let reset = ledger.reset();
    let top_level =
        snapshot.comments.iter().filter(|comment| reset.is_none_or(|(id, _)| comment.id > id));
    // Notes in threads may be numbered apart from comments, so only their time orders them.
    let notes = snapshot.threads.iter().flat_map(|thread| &thread.notes).filter(|note| {
        reset.is_none_or(|(_, at)| note.created_at > at)
            && snapshot.comments.iter().all(|it| it.id != note.id)
    });
    let mut requests = Vec::new();
    for (comment, in_thread) in top_level.map(|it| (it, false)).chain(notes.map(|it| (it, true))) {
        // A comment's commands are recorded together, and no later edit adds to them.
        let is_recorded = || {
            ledger.intents().any(|it| matches!(it.cause, Cause::Comment(id, _) if id == comment.id))
        };
        let mentions_us =
            comment.body.as_bytes().windows(6).any(|word| word.eq_ignore_ascii_case(b"/rally"));
        if !mentions_us || snapshot.marker_of(comment).is_some() || is_recorded() {
            continue;
        }
        for (index, verb) in (0..).zip(command::in_comment(&comment.body)) {
            let cause = Cause::Comment(comment.id, index);
            // A damaged journal does not tell whether there are threads to read.
            let verb = match verb {
                Verb::Reset { .. } if in_thread => Verb::Unknown { word: "reset".into() },
                verb => verb,
            };
            requests.push(Request { actor: &comment.author, cause, verb, comment: Some(comment) });
        }
    }
    let cause = Cause::CommandLine(snapshot.run.id.clone());
    if let Some(verb) =
        snapshot.run.command.clone().filter(|_| ledger.intents().all(|it| it.cause != cause))
    {
        requests.push(Request { actor: &snapshot.repository.me, cause, verb, comment: None });
    }
    requests
}

pub fn records(snapshot: &Snapshot, identity: &Identity) -> Vec<Record> {
    let requests = unrecorded(snapshot);
    let judged = requests.iter().map(|request| (request, refusal(snapshot, identity, request)));
    // A granted reset is recorded only in the journal that it starts.
    let judged = judged.filter(|(request, refusal)| {
        refusal.is_some() || !matches!(request.verb, Verb::Reset { .. })
    });
    judged.map(|(request, refusal)| record(snapshot, identity, request, refusal)).collect()
}

/// The newest granted reset that has not been carried out.
pub fn reset(snapshot: &Snapshot, identity: &Identity) -> Option<Guarded> {
    let is_answered =
        |comment: &Comment| snapshot.comment_for(&marker::answer(comment.id)).is_some();
    let request = unrecorded(snapshot).into_iter().rfind(|request| {
        matches!(request.verb, Verb::Reset { .. })
            && !request.comment.is_some_and(is_answered)
            && refusal(snapshot, identity, request).is_none()
    })?;
    let seen = snapshot.comment_for(&marker::summary()).and_then(|(_, marker)| marker.seen);
    let intent = record(snapshot, identity, &request, None);
    let restart = Record::new(&[intent.id.as_ref()], snapshot.now, Entry::Restart(seen));
    Some(Guarded::SetAside { opening: vec![restart, intent] })
}

fn record(
    snapshot: &Snapshot,
    identity: &Identity,
    request: &Request<'_>,
    refusal: Option<Refusal>,
) -> Record {
    let cause = match &request.cause {
        Cause::Comment(id, index) => format!("{id}/{index}"),
        Cause::CommandLine(run) => run.to_string(),
    };
    let intent = Intent {
        actor: request.actor.clone(),
        cause: request.cause.clone(),
        verb: request.verb.clone(),
        identity: identity.clone(),
        refusal,
    };
    Record::new(&[&cause], snapshot.now, Entry::Intent(intent))
}

fn refusal(snapshot: &Snapshot, identity: &Identity, request: &Request<'_>) -> Option<Refusal> {
    let access = snapshot.access_of(request.actor).unwrap_or(Access::Outsider);
    let named = snapshot.policy.as_ref().ok().and_then(|policy| policy.maintainers.as_ref());
    let is_maintainer = match named.filter(|_| snapshot.abilities.hosted) {
        Some(maintainers) => access >= Access::Writer && maintainers.contains(request.actor),
        None => access == Access::Admin,
    };
    let written = request.comment.map(|comment| comment.created_at);
    match &request.verb {
        Verb::Help => None,
        Verb::Unknown { .. } => Some(Refusal::UnknownCommand),
        _ if request.comment.is_some_and(|comment| comment.edited) => Some(Refusal::Edited),
        _ if access < Access::Writer => Some(Refusal::NotWriter),
        Verb::Review | Verb::Retry => None,
        Verb::Waive { .. } if !is_maintainer && *request.actor == snapshot.pull.author => {
            Some(Refusal::OwnChange)
        }
        Verb::Override { .. } | Verb::Reset { .. } if !is_maintainer => {
            Some(Refusal::NotMaintainer)
        }
        Verb::Waive { finding, .. }
            if !history::all(snapshot.ledger()).iter().any(|known| {
                Some(known.id) == *finding && is_before(known.first().review.record.at, written)
            }) =>
        {
            Some(Refusal::UnknownFinding)
        }
        Verb::Waive { reason, .. } | Verb::Override { reason, .. } | Verb::Reset { reason }
            if reason.is_empty() =>
        {
            Some(Refusal::NoReason)
        }
        Verb::Override { head: Some(head), .. } => {
            // Against another target, the same commit is another change.
            let shown = snapshot.ledger().gates().rfind(|gate| {
                gate.head == snapshot.pull.head
                    && gate.identity.is_some()
                    && is_before(gate.record.at, written)
            });
            let is_retargeted = written.is_some()
                && shown.is_some_and(|gate| gate.identity.as_ref() != Some(identity));
            (is_retargeted || !snapshot.pull.head.as_ref().starts_with(head))
                .then_some(Refusal::UnseenHead)
        }
        Verb::Override { head: None, .. } if written.is_some() => {
            let shown = snapshot.ledger().gates().rfind(|gate| is_before(gate.record.at, written));
            shown
                .is_none_or(|gate| gate.identity.as_ref() != Some(identity))
                .then_some(Refusal::UnseenHead)
        }
        Verb::Waive { .. } | Verb::Override { .. } | Verb::Reset { .. } => None,
    }
}

/// Forges date comments to the second.
fn is_before(recorded: Timestamp, written: Option<Timestamp>) -> bool {
    written.is_none_or(|written| recorded.as_second() <= written.as_second())
}
