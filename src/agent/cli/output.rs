//! What the CLIs' outputs have in common: lines of JSON, token counts and providers' errors.

use serde_json::{Value, json};

use crate::agent::api::problem::{Cause, EFFORT_WORDS, Problem};
use crate::domain::finding::{Failure, FailureKind};
use crate::domain::text::clip;

/// Why a CLI's events hold no answer.
#[derive(Debug, PartialEq, Eq)]
pub enum NoAnswer {
    /// It reported an error, in these words.
    Failed(Failure),
    Unfinished,
}

impl NoAnswer {
    pub fn failed(kind: FailureKind, words: &str) -> Self {
        Self::Failed(Failure::new(kind, words))
    }

    /// A provider's error, as far as the CLI passes it on.
    pub fn of_provider(status: Option<u64>, code: &str, words: &str) -> Self {
        let status = status.and_then(|status| u16::try_from(status).ok()).unwrap_or(500);
        let kind = match Problem::read(status, &json!({"code": code, "message": words})).cause {
            Cause::RateLimit => FailureKind::RateLimited,
            Cause::QuotaSpent => FailureKind::QuotaSpent,
            Cause::Unauthorized => FailureKind::Unauthorized,
            Cause::PromptTooLarge => FailureKind::PromptTooLarge,
            Cause::Filtered => FailureKind::Refused,
            Cause::NotFound | Cause::Outage | Cause::Rejected => FailureKind::Unavailable,
        };
        Self::failed(kind, words)
    }

    /// Classifies an error that a CLI has reworded, by the first of `phrases` that it contains.
    pub fn by_phrase(phrases: &[(&str, FailureKind)], words: &str) -> Option<Self> {
        let lower = words.to_lowercase();
        let (_, kind) = phrases.iter().find(|(phrase, _)| lower.contains(phrase))?;
        Some(Self::failed(*kind, words))
    }
}

/// The JSON lines of a CLI's output. Skipping the others is safe: an answer counts only with the
/// event that closes it.
pub fn events(stdout: &[u8]) -> Vec<Value> {
    let lines = stdout.split(|byte| *byte == b'\n');
    lines.filter_map(|line| serde_json::from_slice(line).ok()).collect()
}

/// The id of the run's session, under each CLI's name for it. Only a plain word is
/// accepted, because it is passed back as an argument.
pub fn session(events: &[Value]) -> Option<String> {
    let names = ["session_id", "thread_id", "sessionID"];
    let id = events.iter().find_map(|event| names.iter().find_map(|name| event[name].as_str()))?;
    let is_plain = id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    is_plain.then(|| id.to_owned())
}

pub fn of_type<'a>(
    events: &'a [Value],
    name: &'a str,
) -> impl DoubleEndedIterator<Item = &'a Value> {
    events.iter().filter(move |event| event["type"] == name)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The sum of the counts at these pointers.
pub fn tokens(value: &Value, pointers: &[&str]) -> u64 {
    pointers.iter().filter_map(|at| value.pointer(at)?.as_u64()).fold(0, u64::saturating_add)
}

/// Whether a CLI's failure is its provider's objection to the effort.
pub fn objects_to_effort(failure: &Failure) -> bool {
    failure.kind == FailureKind::Unavailable
        && Problem::read(400, &failure.message.as_str().into()).objects_to(EFFORT_WORDS)
}

/// Puts a CLI's own words in a sentence with the next step.
pub fn explain(name: &str, failure: &Failure) -> Failure {
    let (what, next) = match failure.kind {
        FailureKind::RateLimited => ("hit a rate limit", ""),
        FailureKind::QuotaSpent => ("has spent its quota", "; add credit, or give it a `fallback`"),
        FailureKind::Unauthorized => ("was not let in", "; check its key, or log in again"),
        FailureKind::Unready => ("is logged out", "; set its key, or log in"),
        FailureKind::PromptTooLarge => ("ran out of context", "; lower `context_tokens`"),
        FailureKind::CutOff => ("was cut off", ""),
        FailureKind::Refused => ("refused", ""),
        _ => ("failed", ""),
    };
    let words = clip(failure.message.trim(), 500);
    Failure::new(failure.kind, format!("`{name}` {what} ({words}){next}"))
}
