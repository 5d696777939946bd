//! Turns commands, reviews and labels into intents.

mod authority;
mod requests;

pub use requests::{Request, unrecorded};

use super::marker;
use super::snapshot::Snapshot;
use super::step::Guarded;
use crate::domain::ids::{Identity, Subject};
use crate::domain::record::{Cause, Entry, Intent, Record, Verb};

/// The next records. A request is judged only once those before it that could matter are recorded.
pub fn records(snapshot: &Snapshot, identity: &Identity) -> Vec<Record> {
    let mut records = Vec::new();
    let mut requests = unrecorded(snapshot).into_iter().peekable();
    while let Some(request) = requests.next() {
        let intent = authority::judge(snapshot, identity, &request);
        // A granted reset is recorded only in the journal that it starts.
        if intent.refusal.is_some() || !matches!(intent.verb, Verb::Reset { .. }) {
            records.push(record(snapshot, intent));
        }
        // An approval may seal a document, which then takes no more.
        let is_comment_done = requests.peek().is_none_or(|next| !next.continues());
        if matches!(snapshot.subject, Subject::Document(_))
            && is_comment_done
            && !records.is_empty()
        {
            break;
        }
    }
    records
}

/// The newest granted reset that has not been carried out.
pub fn reset(snapshot: &Snapshot, identity: &Identity) -> Option<Guarded> {
    let is_answered = |request: &Request<'_>| {
        marker::answer(&request.cause).is_some_and(|effect| snapshot.comment_for(&effect).is_some())
    };
    let requests = unrecorded(snapshot);
    let resets =
        requests.iter().filter(|it| matches!(it.verb, Verb::Reset { .. }) && !is_answered(it));
    let intent = resets
        .map(|it| authority::judge(snapshot, identity, it))
        .rfind(|it| it.refusal.is_none())?;
    let seen = snapshot.comment_for(&marker::summary()).and_then(|(_, marker)| marker.seen);
    let intent = record(snapshot, intent);
    let restart = Record::new(&[intent.id.as_ref()], snapshot.now, Entry::Restart(seen));
    Some(Guarded::SetAside { opening: vec![restart, intent] })
}

fn record(snapshot: &Snapshot, intent: Intent) -> Record {
    let cause = match &intent.cause {
        Cause::Comment(id, index) => format!("{id}/{index}"),
        Cause::CommandLine(run) => run.to_string(),
        Cause::Review(id) => format!("review {id}"),
        Cause::Label(at) => format!("label {at}"),
    };
    Record::new(&[&cause], snapshot.now, Entry::Intent(intent))
}
