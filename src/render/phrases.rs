//! Short phrases that several messages share: for a command, a failure, journal damage and an
//! unread file.

use std::sync::Arc;

use super::grammar::{count, list};
use crate::domain::change::Unread;
use crate::domain::finding::FailureKind;
use crate::domain::grounds::{Difference, GroundKind};
use crate::domain::limits::{self, MIB};
use crate::domain::list::distinct;
use crate::domain::path::RepoPath;
use crate::domain::record::{Damage, Verb};

pub fn verb_name(verb: &Verb) -> &str {
    match verb {
        Verb::Review => "review",
        Verb::Retry => "retry",
        Verb::Waive { .. } => "waive",
        Verb::Dispute { .. } => "dispute",
        Verb::Ask { .. } => "ask",
        Verb::Override { .. } => "override",
        Verb::Reset { .. } => "reset",
        Verb::Approve { .. } => "approve",
        Verb::Changes { .. } => "changes",
        Verb::Request { .. } => "request",
        Verb::Fix { .. } => "fix",
        Verb::Resume => "resume",
        Verb::Help => "help",
        Verb::Unknown { word } => word,
    }
}

pub fn reason_of(verb: &Verb) -> &str {
    match verb {
        Verb::Waive { reason, .. }
        | Verb::Dispute { reason, .. }
        | Verb::Ask { question: reason }
        | Verb::Override { reason, .. }
        | Verb::Reset { reason } => reason,
        Verb::Changes { note, .. } => note,
        _ => "",
    }
}

/// The phrase that follows an agent's name, as in "claude timed out".
pub fn failure(kind: FailureKind) -> &'static str {
    match kind {
        FailureKind::Unready => "is not set up",
        FailureKind::Timeout => "timed out",
        FailureKind::CutOff => "was cut off",
        FailureKind::Refused => "refused to answer",
        FailureKind::Malformed => "gave no valid answer",
        FailureKind::RateLimited => "hit a rate limit",
        FailureKind::QuotaSpent => "has spent its quota",
        FailureKind::Unauthorized => "had its key refused",
        FailureKind::PromptTooLarge => "has too small a context",
        FailureKind::AnswerTooLarge => "passed the limit for an answer",
        FailureKind::Unavailable => "failed",
        FailureKind::Unpublished => "did not post its comment",
        FailureKind::NoChange => "changed nothing",
        FailureKind::BarredEdit => "made an edit that is not allowed",
        FailureKind::ChecksFailed => "could not make the checks pass",
    }
}

pub fn damage(damage: &Damage) -> String {
    match damage {
        Damage::BadLine { line, why } => format!("line {line} is unreadable ({why})"),
        Damage::NewerVersion { line, version } => {
            format!("line {line} has format version {version}, which needs a newer rallygate")
        }
        Damage::TooLarge => format!("it passes the limit of {} MiB", limits::JOURNAL_BYTES / MIB),
        Damage::Rewound => {
            "it lacks a record that it once had, so its branch was rewound or deleted".into()
        }
    }
}

/// Why a change had no reviewer, given the reason for each of its files.
pub fn nothing_read(reasons: &[Unread]) -> String {
    let with_reason = |why: Unread| {
        let files = reasons.iter().filter(|it| **it == why).count();
        match why {
            Unread::Ignored => format!("{} ignored by the policy", count(files, "file")),
            Unread::Media => count(files, "media file"),
            Unread::Binary => count(files, "binary file"),
            Unread::Submodule => count(files, "submodule"),
            Unread::FileTooLarge | Unread::ChangeTooLarge => {
                format!("{} over the size limit", count(files, "file"))
            }
        }
    };
    match reasons {
        [] => "No model read anything: the merge would change no file".into(),
        _ => {
            let kinds = distinct(reasons.iter().copied()).into_iter();
            format!("No model read anything: {}", list(kinds.map(with_reason)))
        }
    }
}

/// One row for each file that is not read: its name as `show` gives it, and why. Those of a change
/// that is too large share one row.
pub fn unread_rows<'a>(
    files: impl Iterator<Item = &'a (RepoPath, Unread)>,
    show: impl Fn(&RepoPath) -> String,
) -> Vec<(String, String)> {
    let (past_limit, others): (Vec<_>, Vec<_>) =
        files.partition(|(_, why)| *why == Unread::ChangeTooLarge);
    let together =
        (!past_limit.is_empty()).then(|| (count(past_limit.len(), "file"), Unread::ChangeTooLarge));
    let rows = together.into_iter().chain(others.into_iter().map(|(path, why)| (show(path), *why)));
    rows.map(|(name, why)| (name, unread(why))).collect()
}

pub fn unread(why: Unread) -> String {
    match why {
        Unread::Ignored => "ignored by the policy".into(),
        Unread::Media => "media file".into(),
        Unread::Binary => "binary; needs a person".into(),
        Unread::Submodule => "submodule; needs a person".into(),
        Unread::FileTooLarge => {
            format!("over the limit of {} MiB; needs a person", limits::FILE_BYTES / MIB)
        }
        Unread::ChangeTooLarge => "the change is over the size limit".into(),
    }
}

/// How the grounds of a review have changed, in a few words each.
pub fn changed_grounds(differences: &[Arc<Difference>]) -> String {
    list(distinct(differences.iter().map(|it| difference(it))))
}

fn difference(Difference { now, place, .. }: &Difference) -> String {
    match now.kind {
        GroundKind::Uses => format!("a new use of {} in {place}", now.name),
        GroundKind::Function | GroundKind::Definition => format!("{} in {place}", now.name),
    }
}
