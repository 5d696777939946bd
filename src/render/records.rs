//! One line for each journal record.

use super::comments::verb_name;
pub use super::reasons::damage;
use super::reasons::{failure, reason_of};
use super::{count, list, state_name};
use crate::domain::facts::PullState;
use crate::domain::record::{Entry, Verb};

pub fn describe(entry: &Entry) -> String {
    match entry {
        Entry::Lease(lease) => {
            format!("run {:.8} until {}", lease.run, lease.until.strftime("%H:%M:%S"))
        }
        Entry::Release(run) => format!("run {run:.8}"),
        Entry::Intent(intent) => {
            let finding = match &intent.verb {
                Verb::Waive { finding: Some(finding), .. } => format!(" {finding}"),
                _ => String::new(),
            };
            let refused = if intent.refusal.is_some() { " (refused)" } else { "" };
            let (verb, reason) = (verb_name(&intent.verb), reason_of(&intent.verb));
            format!("{}{refused}: {verb}{finding} {reason}", intent.actor).trim_end().into()
        }
        Entry::Pin(pin) => {
            let seats = list(pin.required.iter().chain(&pin.bonus));
            format!(
                "rally {} on {}...{} with {seats}",
                pin.rally,
                pin.base.short(),
                pin.head.short()
            )
        }
        Entry::Review(review) => {
            let claims = count(review.report.claims.len(), "finding");
            format!("{}, {}: {claims}", review.by.agent, review.of.axis.name())
        }
        Entry::Failed(failed) => {
            format!("{} {}: {}", failed.by.agent, failure(failed.failure.kind), failed.failure)
        }
        Entry::Pooled(pooled) => list(pooled.sightings.iter().map(|sighting| sighting.finding)),
        Entry::Judgement(judgement) => {
            let rulings = judgement
                .rulings
                .iter()
                .map(|it| format!("{} {}", it.ruling.finding, it.ruling.decision.name()));
            format!("{}: {}", judgement.by.agent, list(rulings))
        }
        Entry::Receipt(receipt) => format!("{} has read everything", receipt.agent),
        Entry::Posted(posted) => {
            posted.comment.map_or("a thread".into(), |id| format!("comment {id}"))
        }
        Entry::Gate(gate) => match gate.pull {
            PullState::Open => format!("{} on {}", state_name(gate.state), gate.head.short()),
            PullState::Closed => "closed".into(),
            PullState::Merged => "merged".into(),
        },
        Entry::Settled(_) => "nothing is owed".into(),
        Entry::Restart(_) => "an earlier journal was set aside".into(),
    }
}

/// How an agent call ended, for the progress log.
pub fn outcome(entry: &Entry) -> String {
    match entry {
        Entry::Review(review) => count(review.report.claims.len(), "finding"),
        Entry::Failed(failed) => format!("{}: {}", failure(failed.failure.kind), failed.failure),
        _ => "done".into(),
    }
}
