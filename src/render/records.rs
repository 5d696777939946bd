//! One line for each journal record.

use super::grammar::{count, list};
use super::names::stop_kind_name;
use super::phrases::{failure, reason_of, verb_name};
use crate::domain::facts::PullState;
use crate::domain::fault::{Code, Fault};
use crate::domain::merge::MergeResult;
use crate::domain::record::{Damage, Entry, PushResult, Verb};

pub use super::phrases::damage;

pub(super) const RESET: &str = "a maintainer can give `/rally reset REASON`";

/// The error for a listing of records that ends early, because the journal is damaged.
pub fn cut_short(subject: &str, it: &Damage) -> Fault {
    let message = format!("the journal of {subject} cannot be read to its end: {}", damage(it));
    Fault::new(Code::Conflict, message, RESET)
}

pub fn describe(entry: &Entry) -> String {
    match entry {
        Entry::Lease(lease) => {
            format!("run {:.8} until {}", lease.run, lease.until.strftime("%H:%M:%S"))
        }
        Entry::Release(run) => format!("run {run:.8}"),
        Entry::Intent(intent) => {
            let finding = match &intent.verb {
                Verb::Waive { finding: Some(finding), .. }
                | Verb::Dispute { finding: Some(finding), .. } => format!(" {finding}"),
                Verb::Approve { role: Some(role), .. } | Verb::Changes { role: Some(role), .. } => {
                    format!(" {role}")
                }
                Verb::Request { roles } => format!(" {}", list(roles)),
                Verb::Fix { findings } => format!(" {}", list(findings)),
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
            let kind = if review.of.is_recheck { "recheck" } else { review.of.axis.name() };
            format!("{}, {kind}: {claims}", review.by.agent)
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
        Entry::Posted(posted) => posted
            .comment
            .map_or("a thread, a reaction or a request".into(), |id| format!("comment {id}")),
        Entry::Gate(gate) => match gate.pull {
            PullState::Open => format!("{} on {}", gate.state.name(), gate.head.short()),
            PullState::Closed => "closed".into(),
            PullState::Merged => "merged".into(),
        },
        Entry::Settled(_) => "nothing is owed".into(),
        Entry::Restart(_) => "an earlier journal was set aside".into(),
        Entry::DocumentRequest(asked) => {
            format!("{} asks {} to review {}", asked.by, list(&asked.roles), asked.of)
        }
        Entry::Sealed(sealed) => format!("approved for good by {}", list(&sealed.approvers)),
        Entry::Drafted(draft) => {
            format!("{} {}", draft.commit.short(), draft.message.lines().next().unwrap_or_default())
        }
        Entry::Pushed(pushed) => {
            let commits = list(pushed.commits.iter().map(|commit| commit.short()));
            match &pushed.landing {
                PushResult::Landed => format!("{commits} reached the branch"),
                PushResult::Overtaken => format!("{commits} dropped, as another push came first"),
                PushResult::Lost => format!("{commits} lost with a run that ended"),
                PushResult::Refused { why } => format!("{commits} refused: {why}"),
            }
        }
        Entry::Stopped(stop_kind) => {
            format!("fixing stopped on {}", stop_kind_name(*stop_kind))
        }
        Entry::Opened(number) => format!("pull request {number}"),
        Entry::Merge(merge) => match &merge.result {
            None => format!("about to merge {}", merge.head.short()),
            Some(MergeResult::Merged) => format!("merged {}", merge.head.short()),
            Some(MergeResult::Queued) => format!("queued {}", merge.head.short()),
            Some(MergeResult::Moved) => "not merged, as the head has moved".into(),
            Some(MergeResult::Refused(why)) => format!("refused: {why}"),
        },
        Entry::WatchStart(watch) => format!("{} to {}, by {}", watch.id, watch.target, watch.by),
        Entry::WatchMove(it) => {
            format!("{} {} by {}", it.watch, if it.paused { "paused" } else { "resumed" }, it.by)
        }
        Entry::WatchStop(it) => format!(
            "{} ({}), with {} pending",
            it.watch,
            it.why.name(),
            count(it.pending.len(), "event")
        ),
        Entry::Event(event) => {
            let who =
                event.author.as_ref().map(|author| format!(" by {author}")).unwrap_or_default();
            format!("{}{who}: {}", event.key, event.summary)
        }
        Entry::Invited(user) => format!("{user} is asked for a review"),
        Entry::BlockingNote(raised) => {
            format!("{} by {}: {}", raised.finding, raised.by, raised.title)
        }
        Entry::Triaged(it) => format!("{}: {} {}", it.by.agent, it.key, it.advice.outcome.name()),
        Entry::Resolved(it) => format!("{} {}: {}", it.key, it.decision.name(), it.reason),
        Entry::Delivery(it) => {
            format!("{} for {}: {}", it.key, it.watch, it.error.as_deref().unwrap_or("delivered"))
        }
    }
}

/// How an agent call ended, for the progress log.
pub fn outcome(entry: &Entry) -> String {
    match entry {
        Entry::Review(review) => count(review.report.claims.len(), "finding"),
        Entry::Failed(failed) => format!("{}: {}", failure(failed.failure.kind), failed.failure),
        Entry::Drafted(draft) => format!("commit {}", draft.commit.short()),
        Entry::Triaged(triaged) => triaged.advice.outcome.name().into(),
        _ => "done".into(),
    }
}
