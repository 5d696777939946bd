//! What the APIs have in common: a request, a reply, and the translation to and from JSON.

use std::time::Duration;

use serde_json::Value;

use super::abilities::{Abilities, Feature};
use crate::agent::interface::Prompt;
use crate::agent::tools::{ToolCall, ToolResult, ToolSet};
use crate::domain::finding::Usage;
use crate::policy::Effort;

/// One wire format.
pub trait Dialect: Sync {
    /// The segments of the path below the base URL.
    fn path(&self, request: &Request<'_>) -> Vec<String>;
    fn query(&self, _: &Request<'_>) -> &'static [(&'static str, &'static str)] {
        &[]
    }
    fn headers(&self, _: &Request<'_>) -> &'static [(&'static str, &'static str)] {
        &[]
    }
    /// The header that carries the key, unless the policy sets `auth`. `None` is `Authorization: Bearer`.
    fn key_header(&self, _: &Request<'_>) -> Option<&'static str> {
        None
    }
    fn body(&self, request: &Request<'_>) -> Value;
    /// How long a healthy stream may stay silent, as while the model thinks.
    fn longest_silence(&self) -> Duration;
    fn reader(&self) -> Box<dyn Reader>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Anthropic { vertex: bool },
    Chat,
    Responses,
    Gemini { vertex: bool },
}

impl Protocol {
    /// The other protocol that the same server may speak.
    pub fn other(self) -> Option<Self> {
        match self {
            Self::Chat => Some(Self::Responses),
            Self::Responses => Some(Self::Chat),
            Self::Anthropic { .. } | Self::Gemini { .. } => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub protocol: Protocol,
    pub model: &'a str,
    /// Whether it goes to the vendor's own server, which takes fields that others refuse.
    pub is_vendor: bool,
    pub abilities: &'a Abilities,
    pub prompt: &'a Prompt,
    pub history: &'a [Exchange],
    pub format: Format<'a>,
    pub tools: Tools,
    pub tool_set: ToolSet,
    pub effort: Option<Effort>,
    pub max_output_tokens: Option<u32>,
    pub context_tokens: Option<u32>,
    /// The token with which a server goes on with a long turn.
    pub continuation: Option<&'a str>,
}

impl Request<'_> {
    pub fn streams(&self) -> bool {
        self.abilities.has(Feature::Streaming)
    }
}

/// What the server is asked to enforce on the answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format<'a> {
    Free,
    Json,
    Schema(&'a Value),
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
    pub results: Vec<Step>,
    /// Our own words. They follow the results, and are never put inside one.
    pub remark: Option<String>,
}

/// One tool call, and its result.
#[derive(Clone)]
pub struct Step {
    pub call: ToolCall,
    pub result: ToolResult,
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
    /// What goes back to the server in later requests.
    pub raw: Value,
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub stop: Stop,
    /// The tokens of the request that it ended in.
    pub usage: Usage,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Stop {
    /// It ended its answer, or waits for its tool calls.
    Finished,
    /// It goes on if the request is repeated with this token.
    Continues(String),
    OutputLimit,
    ContextFull,
    /// The reply ended without a stop reason, or the server gave it up.
    Broken,
    Refused(String),
    /// Any other reason, known or not.
    Other(String),
}

impl Stop {
    /// Reads a stop reason. One list serves all protocols, because gateways pass on the words of
    /// the server behind them. A word that is not listed never means "finished".
    pub fn named(reason: Option<&str>, has_calls: bool) -> Self {
        let Some(reason) = reason else { return Self::Broken };
        match reason.to_lowercase().as_str() {
            "stop" | "end_turn" | "eos" | "eos_token" | "end" | "stop_sequence" | "complete"
            | "completed" | "finished" => Self::Finished,
            "tool_calls" | "tool_call" | "tool_use" | "function_call" if has_calls => {
                Self::Finished
            }
            "length" | "max_tokens" | "max_output_tokens" | "continuation" => Self::OutputLimit,
            "model_context_window_exceeded" | "model_length" => Self::ContextFull,
            "error" | "abort" | "insufficient_system_resource" => Self::Broken,
            "refusal"
            | "content_filter"
            | "content_filtered"
            | "guardrail_intervened"
            | "safety"
            | "recitation"
            | "language"
            | "blocklist"
            | "spii"
            | "prohibited_content"
            | "model_armor" => Self::Refused(reason.into()),
            _ => Self::Other(reason.into()),
        }
    }
}
