//! Tells what a server's error means.
//!
//! One reading serves all three APIs, because gateways pass on other vendors' errors.

use std::time::Duration;

use serde_json::Value;

use super::wire::text_at;
use crate::http::Reply;

#[derive(Clone, Debug)]
pub struct Problem {
    /// The HTTP status or, for an error inside a 200, the one that it stands for.
    pub status: u16,
    /// The server's own words. They may echo the key.
    pub words: String,
    pub cause: Cause,
    /// How long the server asks us to wait.
    pub delay: Option<Duration>,
    /// The server's word on whether to try again.
    pub should_retry: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    RateLimit,
    QuotaSpent,
    Unauthorized,
    PromptTooLarge,
    Filtered,
    NotFound,
    Outage,
    /// The server will not take this request.
    Rejected,
}

const SPENT_CODES: &[&str] = &[
    "insufficient_quota",
    "billing_",
    "credit_balance",
    "spend_limit",
    "usage_limit",
    "budget_exceeded",
];
/// Only outside a 429: Gemini's burst limit, too, speaks of quota and billing.
const SPENT_WORDS: &[&str] = &["credit balance", "usage limits"];
const TOO_LARGE: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "request_too_large",
    "string_above_max_length",
    "prompt is too long",
    "input is too long",
    "context length",
    "context window",
    "context size",
    "context limit",
    "maximum model length",
    "input token count",
    "payload size exceeds",
];

impl Problem {
    pub fn of(reply: &Reply) -> Self {
        let body = serde_json::from_slice(&reply.body)
            .unwrap_or_else(|_| Value::from(String::from_utf8_lossy(&reply.body)));
        let body = body.get(0).unwrap_or(&body);
        let problem = Self::read(reply.status.as_u16(), body.get("error").unwrap_or(body));
        Self {
            delay: reply.retry_after().or(problem.delay),
            should_retry: reply.header("x-should-retry").and_then(|word| word.parse().ok()),
            ..problem
        }
    }

    /// The error that an event or a body reports in spite of its 200.
    pub fn within(body: &Value) -> Option<Self> {
        let is_set =
            |error: &&Value| error.is_object() || error.as_str().is_some_and(|s| !s.is_empty());
        let error = match body {
            Value::Array(chunks) => return chunks.iter().find_map(Self::within),
            body => body.get("error").filter(is_set)?,
        };
        let stated = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        let status = stated.filter(|code| (400..600).contains(code)).unwrap_or_else(|| {
            let codes = codes(error);
            let named = [("rate_limit", 429), ("authentication", 401), ("invalid_request", 400)];
            named.iter().find(|(code, _)| codes.contains(code)).map_or(500, |(_, status)| *status)
        });
        Some(Self::read(status, error))
    }

    pub fn read(status: u16, error: &Value) -> Self {
        let words = match error.get("message").unwrap_or(error) {
            Value::String(words) => words.clone(),
            other => other.to_string(),
        };
        let (codes, lower) = (codes(error), words.to_lowercase());
        let coded = |any: &[&str]| any.iter().any(|code| codes.contains(code));
        let says = |any: &[&str]| any.iter().any(|phrase| lower.contains(phrase));
        let cause = match status {
            _ if status == 402 || coded(SPENT_CODES) => Cause::QuotaSpent,
            429 if is_daily(error) || says(&["limit: 0,"]) => Cause::QuotaSpent,
            // Larger than a whole minute's allowance, so no wait lets it through.
            429 if says(&["request too large"]) => Cause::PromptTooLarge,
            429 => Cause::RateLimit,
            _ if says(SPENT_WORDS) => Cause::QuotaSpent,
            _ if matches!(status, 401 | 403) || coded(&["api_key_invalid"]) => Cause::Unauthorized,
            _ if status == 413 || coded(TOO_LARGE) || says(TOO_LARGE) => Cause::PromptTooLarge,
            _ if coded(&["content_filter", "content_policy", "invalid_prompt"]) => Cause::Filtered,
            300..400 | 404 | 405 => Cause::NotFound,
            408 | 409 | 500.. => Cause::Outage,
            _ => Cause::Rejected,
        };
        let delay = details(error).find_map(|detail| {
            let seconds = detail["retryDelay"].as_str()?.strip_suffix('s')?.parse().ok()?;
            Duration::try_from_secs_f64(seconds).ok()
        });
        Self { status, words, cause, delay, should_retry: None }
    }

    /// Whether the server objects to the request in words that start like one of these.
    pub fn objects_to(&self, stems: &[&str]) -> bool {
        // llama.cpp answers 500 to a feature that it was not started with.
        let objects = self.cause == Cause::Rejected
            || (self.cause == Cause::Outage && matches!(self.status, 500 | 501));
        let lower = self.words.to_lowercase();
        let mut words = lower.split(|c: char| !c.is_alphanumeric() && c != '_');
        objects && words.any(|word| stems.iter().any(|stem| word.starts_with(stem)))
    }
}

/// Every machine-readable name that the error carries.
fn codes(error: &Value) -> String {
    let own = ["/type", "/code", "/status", "/details/error_code"].map(|at| text_at(error, at));
    let reasons = details(error).map(|detail| text_at(detail, "/reason"));
    own.into_iter().chain(reasons).collect::<Vec<_>>().join(" ").to_lowercase()
}

fn details(error: &Value) -> impl Iterator<Item = &Value> {
    error["details"].as_array().into_iter().flatten()
}

fn is_daily(error: &Value) -> bool {
    let mut violations =
        details(error).filter_map(|detail| detail["violations"].as_array()).flatten();
    violations.any(|violation| text_at(violation, "/quotaId").contains("PerDay"))
}
