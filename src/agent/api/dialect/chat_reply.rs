//! Replies in the Chat Completions protocol, as its many servers send them.

use serde::Deserialize;
use serde_json::{Value, json};

use super::chat_calls::{Calls, Piece};
use super::openai;
use crate::agent::api::json::{Object, count_at, grow, text_at, weight};
use crate::agent::api::wire::{Reader, Stop, Turn};
use crate::agent::tools::ToolCall;
use crate::domain::finding::Usage;

/// The fields of a block that arrive a few words at a time.
const STREAMED_FIELDS: [&str; 3] = ["text", "summary", "thinking"];

/// A whole reply, or one chunk of a stream.
#[derive(Deserialize)]
struct Completion {
    choices: Option<Vec<Choice>>,
    usage: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    message: Option<Object>,
    delta: Option<Object>,
    finish_reason: Option<String>,
}

#[derive(Default)]
pub struct Reply {
    message: Object,
    /// The content, as typed blocks. Most servers send only text; Mistral sends thinking too.
    content: Vec<Value>,
    calls: Calls,
    stop: Option<String>,
    usage: Value,
}

impl Reply {
    fn add(&mut self, delta: Object) -> serde_json::Result<usize> {
        let kept = delta.values().map(weight).sum();
        for (key, piece) in delta {
            match (key.as_str(), piece) {
                ("role", _) | (_, Value::Null) => {}
                ("tool_calls", pieces) => {
                    let pieces: Vec<Piece> = serde_json::from_value(pieces)?;
                    pieces.into_iter().for_each(|piece| self.calls.add(piece));
                }
                ("content", Value::Array(pieces)) => add_blocks(&mut self.content, pieces),
                ("content", text) if text == "" => {}
                ("content", text) => {
                    add_blocks(&mut self.content, vec![json!({"type": "text", "text": text})]);
                }
                ("reasoning_details" | "thinking_blocks", Value::Array(pieces)) => {
                    if let Value::Array(blocks) = self.message.entry(key).or_insert(json!([])) {
                        add_blocks(blocks, pieces);
                    }
                }
                (_, piece) => _ = grow(&mut self.message, key, piece),
            }
        }
        Ok(kept)
    }
}

/// Joins streamed pieces into whole blocks. A signature covers a whole block of reasoning, so a
/// server refuses a later request that holds the separate pieces.
fn add_blocks(blocks: &mut Vec<Value>, pieces: Vec<Value>) {
    for piece in pieces {
        let is_alike =
            |block: &&mut Value| block["type"] == piece["type"] && block["index"] == piece["index"];
        // Pieces with an index may be interleaved. Without one, only the last block is open.
        let open = if piece["index"].is_null() { 1 } else { blocks.len() };
        let block = blocks.iter_mut().rev().take(open).find(is_alike);
        match (block.filter(|block| is_continued_by(block, &piece)), piece) {
            (Some(Value::Object(block)), Value::Object(piece)) => extend_block(block, piece),
            (_, piece) => blocks.push(piece),
        }
    }
}

fn is_continued_by(block: &Value, piece: &Value) -> bool {
    let ids = [block, piece].map(|it| text_at(it, "/id"));
    let is_closed = ["/signature", "/data"].iter().any(|at| !text_at(block, at).is_empty());
    !is_closed && (ids[0] == ids[1] || ids.contains(&""))
}

fn extend_block(block: &mut Object, piece: Object) {
    for (key, value) in piece {
        match (block.get_mut(&key), value) {
            (Some(Value::Array(blocks)), Value::Array(pieces)) => add_blocks(blocks, pieces),
            (_, value) if STREAMED_FIELDS.contains(&key.as_str()) => _ = grow(block, key, value),
            (Some(_), value) if value.is_null() || value == "" => {}
            (_, value) => _ = block.insert(key, value),
        }
    }
}

impl Reader for Reply {
    fn event(&mut self, event: Value) -> serde_json::Result<usize> {
        let Completion { choices, usage } = serde_json::from_value(event)?;
        self.usage = usage.unwrap_or(self.usage.take());
        let Some(choice) = choices.into_iter().flatten().next() else { return Ok(0) };
        self.stop = choice.finish_reason.filter(|reason| !reason.is_empty()).or(self.stop.take());
        match (choice.delta, choice.message) {
            (Some(delta), _) => self.add(delta),
            (None, Some(message)) => {
                // A whole message takes the place of any pieces that came before it.
                *self =
                    Self { stop: self.stop.take(), usage: self.usage.take(), ..Self::default() };
                self.add(message)
            }
            (None, None) => Ok(0),
        }
    }

    fn whole(&mut self, reply: Value) -> serde_json::Result<usize> {
        self.event(reply)
    }

    fn usage(&self) -> Usage {
        let count = |pointer| count_at(&self.usage, pointer);
        let cached = count("/prompt_tokens_details/cached_tokens")
            .max(count("/prompt_cache_hit_tokens"))
            .max(count("/cache_read_input_tokens"));
        let cache_write = count("/prompt_tokens_details/cache_write_tokens")
            .max(count("/cache_creation_input_tokens"));
        let (prompt, completion) = (count("/prompt_tokens"), count("/completion_tokens"));
        let in_cache = cached.saturating_add(cache_write);
        // Some gateways count as Anthropic does, with the cache's tokens apart from the prompt's.
        let prompt = if in_cache > prompt { prompt.saturating_add(in_cache) } else { prompt };
        // xAI counts reasoning in the total, but not in the completion.
        let output = completion.max(count("/total_tokens").saturating_sub(prompt));
        let reasoning = count("/completion_tokens_details/reasoning_tokens").min(output);
        Usage { input: prompt.saturating_sub(cached), cached, output, cache_write, reasoning }
    }

    fn finish(self: Box<Self>) -> Turn {
        let usage = self.usage();
        let is_text = |block: &Value| block["type"] == "text";
        let texts = self.content.iter().filter(|block| is_text(block));
        let text: String = texts.map(|block| text_at(block, "/text")).collect();
        let mut raw = Value::Object(self.message);
        raw["role"] = "assistant".into();
        raw["content"] = if self.content.iter().all(is_text) {
            text.as_str().into()
        } else {
            self.content.into()
        };
        let whole_calls = self.calls.finish();
        let calls: Vec<_> = whole_calls.iter().map(tool_call).collect();
        if !calls.is_empty() {
            raw["tool_calls"] = whole_calls.into();
        }
        let stop = match text_at(&raw, "/refusal") {
            "" => Stop::named(self.stop.as_deref(), !calls.is_empty()),
            refusal => Stop::Refused(refusal.into()),
        };
        Turn { text, raw, calls, stop, usage }
    }
}

fn tool_call(call: &Value) -> ToolCall {
    ToolCall {
        id: text_at(call, "/id").into(),
        name: text_at(call, "/function/name").into(),
        arguments: openai::arguments(&call["function"]["arguments"]),
    }
}
