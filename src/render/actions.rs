//! The list of what a run did, or of what a dry run would do.

use std::collections::BTreeSet;

use super::grammar::{count, list};
use crate::domain::record::{Purpose, Record};
use crate::rules::input::marker;
use crate::rules::plan::Guarded;
use crate::rules::publish::Effect;
use crate::rules::work::fix::Push;
use crate::rules::work::{Job, JobOrder};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Action {
    pub kind: ActionKind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActionKind {
    Record,
    Call,
    Status,
    Comment,
    Thread,
    Reset,
    Reaction,
    Pull,
    Push,
    Merge,
    Delivery,
}

impl ActionKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Record => "record",
            Self::Call => "call",
            Self::Status => "status",
            Self::Comment => "comment",
            Self::Thread => "thread",
            Self::Reset => "reset",
            Self::Reaction => "reaction",
            Self::Pull => "pull",
            Self::Push => "push",
            Self::Merge => "merge",
            Self::Delivery => "delivery",
        }
    }
}

/// Names an agent call, as in `claude: standards review, part 1 of 2`.
pub fn job_label(job: &Job) -> String {
    let work = match &job.order {
        JobOrder::Review(order) if order.of.is_recheck => "recheck".into(),
        JobOrder::Review(order) if order.reading.parts > 1 => {
            format!(
                "{} review, part {} of {}",
                order.of.axis.name(),
                order.index,
                order.reading.parts
            )
        }
        JobOrder::Review(order) => format!("{} review", order.of.axis.name()),
        JobOrder::Judge(order) => format!(
            "judging {}",
            list(order.cases.iter().map(|it| it.case.id).collect::<BTreeSet<_>>())
        ),
        JobOrder::Triage(order) => format!("triage of {}", order.key),
        JobOrder::Fix(order) => match &order.purpose {
            Purpose::Findings { findings } => format!("fixing {}", list(findings)),
            Purpose::Issue => "implementing the issue".into(),
            Purpose::Note { key } if order.task.is_mechanical() => {
                return format!("the checks: the rule that {key} asks to remember");
            }
            Purpose::Note { key } => format!("fixing {key}"),
        },
    };
    format!("{}: {work}", job.agent.name)
}

impl Action {
    pub fn records(records: &[Record]) -> Self {
        let mut kinds: Vec<&str> = records.iter().map(|record| record.entry.kind()).collect();
        kinds.dedup();
        Self { kind: ActionKind::Record, text: format!("record {} in the journal", list(kinds)) }
    }

    pub fn job(job: &Job) -> Self {
        Self { kind: ActionKind::Call, text: format!("ask {}", job_label(job)) }
    }

    pub fn reset() -> Self {
        Self { kind: ActionKind::Reset, text: "set the journal aside".into() }
    }

    pub fn guarded(guarded: &Guarded) -> Self {
        let (kind, text) = match guarded {
            Guarded::Push(Push { branch, drafts, .. }) => (
                ActionKind::Push,
                format!("push {} to {branch}", list(drafts.iter().map(|it| it.commit.short()))),
            ),
            Guarded::Merge { .. } => (ActionKind::Merge, "merge it".into()),
        };
        Self { kind, text }
    }

    pub fn effect(effect: &Effect) -> Self {
        let (kind, text) = match effect {
            Effect::Status(update) => {
                let status = update.status();
                let state = status.state.name();
                (ActionKind::Status, format!("set the status `{}` to {state}", status.context))
            }
            Effect::Comment { effect, existing, .. } => {
                let verb = if existing.is_some() { "edit" } else { "post" };
                let noun = if *effect == marker::summary() { "the summary" } else { "a comment" };
                (ActionKind::Comment, format!("{verb} {noun}"))
            }
            Effect::Delete { id, .. } => (ActionKind::Comment, format!("delete comment {id}")),
            Effect::Threads(threads) => {
                (ActionKind::Thread, format!("open {}", count(threads.len(), "thread")))
            }
            Effect::Note { .. } => (ActionKind::Thread, "update a thread".into()),
            Effect::Resolve { resolved: true, .. } => {
                (ActionKind::Thread, "resolve a thread".into())
            }
            Effect::Resolve { resolved: false, .. } => {
                (ActionKind::Thread, "reopen a thread".into())
            }
            Effect::Reply { .. } => (ActionKind::Thread, "reply in a thread".into()),
            Effect::React { id, .. } => (ActionKind::Reaction, format!("react to comment {id}")),
            Effect::AskAgain { reviewer, .. } => {
                (ActionKind::Pull, format!("ask {reviewer} to look again"))
            }
            Effect::Propose(pull) => {
                (ActionKind::Pull, format!("open a draft from {}", pull.branch))
            }
            Effect::MarkReady { .. } => (ActionKind::Pull, "mark it ready".into()),
            Effect::CloseIssue { issue, .. } => {
                (ActionKind::Comment, format!("close issue {issue}"))
            }
            Effect::Deliver(it) => (
                ActionKind::Delivery,
                format!("send {} to {}", count(it.deliveries.len(), "event"), it.watch.target),
            ),
        };
        Self { kind, text }
    }
}
