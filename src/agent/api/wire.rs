//! What the three APIs have in common: a request, a reply, and the translation to and from JSON.

use serde_json::{Map, Value};

use crate::agent::interface::Prompt;
use crate::agent::tools::{ToolCall, ToolResult, ToolSet};
use crate::domain::finding::Usage;

/// One vendor's wire format.
pub trait Dialect: Sync {
    /// The vendor's own server.
    fn vendor_url(&self) -> &'static str;
    /// The path below the base URL, and the query.
    fn route(&self, request: &Request<'_>) -> (Vec<String>, Option<Query>);
    fn headers(&self, request: &Request<'_>, key: Option<&str>) -> Vec<(&'static str, String)>;
    fn body(&self, request: &Request<'_>) -> Value;
    fn reader(&self) -> Box<dyn Reader>;
}

/// A parameter's name and value.
pub type Query = (&'static str, &'static str);

pub struct Request<'a> {
    pub model: &'a str,
    /// Whether it goes to the vendor's own server, which takes fields that others refuse.
    pub is_vendor: bool,
    pub prompt: &'a Prompt,
    pub history: &'a [Exchange],
    pub schema: Option<&'a Value>,
    pub tools: Tools,
    pub tool_set: ToolSet,
    pub stream: bool,
    pub max_output_tokens: Option<u32>,
    /// Whether an OpenAI-compatible server gets that limit as `max_tokens`.
    pub old_limit_name: bool,
    pub context_tokens: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tools {
    Absent,
    Offered,
    /// Declared, since earlier turns used them, but not to be called.
    Closed,
}

/// One of the model's turns, and what we said to it.
pub struct Exchange {
    /// As it came, with its reasoning and signatures.
    pub turn: Value,
    pub results: Vec<(ToolCall, ToolResult)>,
    /// Follows the results, or stands in for them after a turn that called no tool.
    pub remark: Option<String>,
}

/// Puts one reply together. Each method returns roughly how many bytes it kept.
pub trait Reader: Send {
    /// Takes one event of a stream.
    fn event(&mut self, event: Value) -> serde_json::Result<usize>;
    /// Takes a reply that came in one piece.
    fn whole(&mut self, reply: Value) -> serde_json::Result<usize>;
    fn usage(&self) -> Usage;
    fn finish(self: Box<Self>) -> Turn;
}

pub struct Turn {
    pub raw: Value,
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub stop: Stop,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Stop {
    /// It ended its answer, or waits for its tool calls.
    Finished,
    OutputLimit,
    ContextFull,
    /// The reply ended without a stop reason.
    Missing,
    Refused(String),
    /// Any other reason, known or not.
    Other(String),
}

pub type Object = Map<String, Value>;

/// Adds a streamed piece to an object: text and lists grow, and other values are replaced.
pub fn grow(object: &mut Object, key: String, piece: Value) -> usize {
    let size = weight(&piece);
    match (object.entry(key).or_insert(Value::Null), piece) {
        (_, Value::Null) => {}
        (Value::String(text), Value::String(more)) => text.push_str(&more),
        (Value::Array(list), Value::Array(more)) => list.extend(more),
        (slot, piece) => *slot = piece,
    }
    size
}

/// Roughly the bytes that a value holds.
pub fn weight(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(list) => list.iter().map(|item| 8 + weight(item)).sum(),
        Value::Object(object) => object.iter().map(|(key, item)| key.len() + weight(item)).sum(),
        _ => 0,
    }
}

/// The string at a JSON pointer, or an empty one.
pub fn text_at<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

/// The count at a JSON pointer, or zero.
pub fn count_at(value: &Value, pointer: &str) -> u64 {
    value.pointer(pointer).and_then(Value::as_u64).unwrap_or_default()
}
