//! What the CLIs' outputs have in common: lines of JSON, token counts and providers' errors.

use serde_json::{Value, json};

use crate::agent::api::problem::{Meaning, Problem};
use crate::domain::finding::{Failure, FailureKind, Usage};
use crate::domain::text::clip;

/// Why a CLI's events hold no answer.
#[derive(Debug, PartialEq, Eq)]
pub enum Trouble {
    /// It reported an error, in these words.
    Said(Failure),
    Unfinished,
}

impl Trouble {
    pub fn said(kind: FailureKind, words: &str) -> Self {
        Self::Said(Failure::new(kind, words))
    }

    /// A provider's error, as far as the CLI passes it on.
    pub fn of_provider(status: Option<u64>, code: &str, words: &str) -> Self {
        let status = status.and_then(|status| u16::try_from(status).ok()).unwrap_or(500);
        let kind = match Problem::read(status, &json!({"code": code, "message": words})).meaning {
            Meaning::Burst => FailureKind::RateLimited,
            Meaning::Spent => FailureKind::QuotaSpent,
            Meaning::Unauthorized => FailureKind::Unauthorized,
            Meaning::PromptTooLarge => FailureKind::PromptTooLarge,
            Meaning::Filtered => FailureKind::Refused,
            Meaning::NotFound | Meaning::Outage | Meaning::Rejected => FailureKind::Unavailable,
        };
        Self::said(kind, words)
    }

    /// For the errors that a CLI puts in words of its own: the kind beside the first phrase found.
    pub fn worded(phrases: &[(&str, FailureKind)], words: &str) -> Option<Self> {
        let lower = words.to_lowercase();
        let (_, kind) = phrases.iter().find(|(phrase, _)| lower.contains(phrase))?;
        Some(Self::said(*kind, words))
    }
}

/// Lines that are not JSON are the CLI's chatter. No answer is taken without its closing event.
pub fn events(stdout: &[u8]) -> Vec<Value> {
    let lines = stdout.split(|byte| *byte == b'\n');
    lines.filter_map(|line| serde_json::from_slice(line).ok()).collect()
}

/// The id of the run's session, under each CLI's name for it. It becomes an argument.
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

/// Usage from a count of input that includes the cached tokens.
pub fn with_cache(input: u64, cached: u64, output: u64) -> Usage {
    Usage { input: input.saturating_sub(cached), cached, output }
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

#[cfg(test)]
pub fn kind_of(preset: &dyn super::Preset, events: &[Value]) -> Option<FailureKind> {
    match preset.read(events, &mut Usage::default()).unwrap_err() {
        Trouble::Said(failure) => Some(failure.kind),
        Trouble::Unfinished => None,
    }
}
