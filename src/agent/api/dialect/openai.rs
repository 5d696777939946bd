//! What OpenAI's two protocols share.

use std::time::Duration;

use serde_json::{Value, json};

use crate::agent::interface::Prompt;
use crate::domain::digest::Digest;

pub const LONGEST_SILENCE: Duration = Duration::from_mins(10);

/// Sends the requests that start alike to the same cache.
pub fn cache_key(prompt: &Prompt) -> Value {
    Digest::of([&prompt.instructions, &prompt.background]).as_ref().into()
}

/// A tool's arguments, which come as JSON in a string. If they are not JSON, they reach the tool as
/// text, and it says what it expected.
pub fn arguments(given: &Value) -> Value {
    match given {
        Value::Null => json!({}),
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| given.clone()),
        parsed => parsed.clone(),
    }
}
