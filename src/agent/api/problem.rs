//! Tells what a server's error means.
//!
//! One reading serves all APIs, because gateways pass on other vendors' errors.

use std::time::Duration;

use serde_json::Value;

use super::json::text_at;
use crate::agent::answer::object_start;
use crate::http::Reply;

#[derive(Clone, Debug)]
pub struct Problem {
    /// The HTTP status or, for an error inside a 200, the one that it stands for.
    pub status: u16,
    /// The server's own words. They may echo the key.
    pub words: String,
    /// The field of the request that it objects to, if it names one apart from its words.
    pub param: String,
    pub cause: Cause,
    /// How long the server asks us to wait.
    pub delay: Option<Duration>,
    /// The server's own advice on whether to try again.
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
const REFUSAL_CODES: &[&str] = &[
    "content_filter",
    "content_policy",
    "invalid_prompt",
    "cyber_policy",
    "bio_policy",
    "policy_violation",
];
/// Many servers answer 400, not 404, to a model that they do not have.
const UNKNOWN_MODEL: &[&str] = &[
    "model_not_found",
    "deploymentnotfound",
    "invalid_model",
    "unknown_model",
    "invalid model",
    "unknown model",
    "not a valid model",
    "model not exist",
    "model not found",
    "model identifier is invalid",
    "inference profile",
];
/// The starts of the words in which a server objects to an effort.
pub const EFFORT_WORDS: &[&str] = &["effort", "reasoning", "think"];
/// How deep one gateway's error may be wrapped in another's.
const MOST_GATEWAYS: usize = 3;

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
            // The Responses protocol puts an error in its response, or in an event of its own.
            body if body["type"] == "response.failed" => &body["response"]["error"],
            body if body["type"] == "error" && body["message"].is_string() => body,
            body => body.get("error").filter(is_set)?,
        };
        let stated = error["code"].to_string().trim_matches('"').parse::<u16>().ok();
        let status = stated.filter(|code| (400..600).contains(code)).unwrap_or_else(|| {
            let codes = codes(error);
            let named = [("rate_limit", 429), ("authentication", 401), ("invalid_", 400)];
            named.iter().find(|(code, _)| codes.contains(code)).map_or(500, |(_, status)| *status)
        });
        Some(Self::read(status, error))
    }

    pub fn read(status: u16, error: &Value) -> Self {
        let inward = std::iter::successors(Some(error.clone()), wrapped_error);
        let layers: Vec<Value> = inward.take(1 + MOST_GATEWAYS).collect();
        let codes = layers.iter().map(codes).collect::<Vec<_>>().join(" ");
        let provider = text_at(error, "/metadata/provider_name");
        let error = layers.last().unwrap_or(error);
        let words = match provider {
            "" => words(error),
            provider => format!("{provider}: {}", words(error)),
        };
        let lower = words.to_lowercase();
        let coded = |any: &[&str]| any.iter().any(|code| codes.contains(code));
        let says = |any: &[&str]| any.iter().any(|phrase| lower.contains(phrase));
        let cause = match status {
            _ if status == 402 || coded(SPENT_CODES) => Cause::QuotaSpent,
            429 if is_daily(error) || says(&["limit: 0,"]) => Cause::QuotaSpent,
            // Larger than a whole minute's allowance, so no wait lets it through.
            429 if says(&["request too large"]) => Cause::PromptTooLarge,
            429 => Cause::RateLimit,
            _ if says(SPENT_WORDS) => Cause::QuotaSpent,
            _ if coded(REFUSAL_CODES) => Cause::Filtered,
            _ if matches!(status, 401 | 403) || coded(&["api_key_invalid"]) => Cause::Unauthorized,
            _ if status == 413 || coded(TOO_LARGE) || says(TOO_LARGE) => Cause::PromptTooLarge,
            300..400 | 404 | 405 => Cause::NotFound,
            _ if coded(UNKNOWN_MODEL) || says(UNKNOWN_MODEL) => Cause::NotFound,
            408 | 409 | 500.. => Cause::Outage,
            _ => Cause::Rejected,
        };
        let delay = details(error).find_map(|detail| {
            let seconds = detail["retryDelay"].as_str()?.strip_suffix('s')?.parse().ok()?;
            Duration::try_from_secs_f64(seconds).ok()
        });
        Self {
            status,
            words,
            param: text_at(error, "/param").into(),
            cause,
            delay,
            should_retry: None,
        }
    }

    /// Whether its words contain one of these phrases, which are in lower case.
    pub fn says(&self, phrases: &[&str]) -> bool {
        let lower = self.words.to_lowercase();
        phrases.iter().any(|phrase| lower.contains(phrase))
    }

    /// Whether the server objects to the request in words that start like one of these.
    pub fn objects_to(&self, stems: &[&str]) -> bool {
        // llama.cpp answers 500 to a feature that it was not started with.
        let objects = self.cause == Cause::Rejected
            || (self.cause == Cause::Outage && matches!(self.status, 500 | 501))
            // OpenRouter answers 404 if none of a model's providers has a feature.
            || self.says(&["no endpoints found that"]);
        let lower = format!("{} {}", self.param, self.words).to_lowercase();
        let mut words = lower.split(|c: char| !c.is_alphanumeric() && c != '_');
        objects && words.any(|word| stems.iter().any(|stem| word.starts_with(stem)))
    }
}

/// The provider's error inside a gateway's: in OpenRouter's `metadata.raw`, or as JSON in the message.
fn wrapped_error(error: &Value) -> Option<Value> {
    let raw = error.pointer("/metadata/raw").filter(|raw| !raw.is_null());
    let text = match raw.unwrap_or(&error["message"]) {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let embedded = object_start(&text).and_then(|start| {
        serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>().next()?.ok()
    });
    let inner = embedded.map(|body| body.get("error").cloned().unwrap_or(body));
    inner.filter(|inner| inner.is_string() || inner["message"].is_string()).or_else(|| raw.cloned())
}

fn words(error: &Value) -> String {
    let said = error.get("message").unwrap_or(error);
    match said.get("detail").unwrap_or(said) {
        Value::String(words) => words.clone(),
        Value::Null => String::new(),
        // A validator's list also repeats the input, in which any word may appear.
        Value::Array(faults) => {
            let fault = |it: &Value| format!("{}: {}", it["loc"], text_at(it, "/msg"));
            faults.iter().map(fault).collect::<Vec<_>>().join("; ")
        }
        other => other.to_string(),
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
