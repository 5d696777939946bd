//! Anthropic's Messages API.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::wire::{
    Dialect, Exchange, Object, Query, Reader, Request, Stop, Tools, Turn, count_at, grow, text_at,
    weight,
};
use crate::agent::tools::{self, ToolCall};
use crate::domain::finding::Usage;

/// This API demands a limit, and the model's thinking counts against it.
const OUTPUT_TOKENS: u32 = 32_000;

pub struct Anthropic;

impl Dialect for Anthropic {
    fn vendor_url(&self) -> &'static str {
        "https://api.anthropic.com"
    }

    fn route(&self, _: &Request<'_>) -> (Vec<String>, Option<Query>) {
        (vec!["v1".into(), "messages".into()], None)
    }

    fn headers(&self, request: &Request<'_>, key: Option<&str>) -> Vec<(&'static str, String)> {
        // Gateways and compatible servers know the older version best.
        let version = if request.is_vendor { "2026-10-21" } else { "2023-06-01" };
        let key = key.map(|key| ("x-api-key", key.to_owned()));
        [("anthropic-version", version.to_owned())].into_iter().chain(key).collect()
    }

    fn body(&self, request: &Request<'_>) -> Value {
        let text = |text: &str| json!({"type": "text", "text": text});
        let prompt = request.prompt;
        let mut said = vec![vec![cached(text(&prompt.background)), text(&prompt.material)]];
        said.extend(request.history.iter().map(reply));
        // Writing to the cache costs extra, so the tail is marked only if a next turn can read it.
        let tail = said.last_mut().and_then(|blocks| blocks.last_mut());
        if let (Some(tail), Tools::Offered) = (tail, request.tools) {
            *tail = cached(tail.take());
        }
        let mut turns = request.history.iter();
        let mut messages = Vec::new();
        for blocks in said {
            messages.push(json!({"role": "user", "content": blocks}));
            messages.extend(
                turns.next().map(|past| json!({"role": "assistant", "content": past.turn})),
            );
        }

        let fitting = request.context_tokens.map_or(u32::MAX, |context| (context / 4).max(1));
        let mut body = json!({
            "model": request.model,
            "max_tokens": request.max_output_tokens.unwrap_or(fitting.min(OUTPUT_TOKENS)),
            "stream": request.stream,
            "system": [cached(text(&prompt.instructions))],
            "messages": messages,
        });
        if let Some(schema) = request.schema {
            body["output_config"] = json!({"format": {"type": "json_schema", "schema": schema}});
        }
        if request.tools != Tools::Absent {
            body["tools"] = tools::declare(request.tool_set, "input_schema").into();
        }
        if request.tools == Tools::Closed {
            body["tool_choice"] = json!({"type": "none"});
        }
        body
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<Reply>::default()
    }
}

fn cached(mut block: Value) -> Value {
    block["cache_control"] = json!({"type": "ephemeral"});
    block
}

fn reply(exchange: &Exchange) -> Vec<Value> {
    let results = exchange.results.iter().map(|(call, outcome)| {
        json!({
            "type": "tool_result",
            "tool_use_id": call.id,
            "content": outcome.text,
            "is_error": outcome.refused,
        })
    });
    results
        .chain(exchange.remark.as_ref().map(|text| json!({"type": "text", "text": text})))
        .collect()
}

#[derive(Deserialize)]
struct Message {
    #[serde(default)]
    content: Vec<Object>,
    stop_reason: Option<String>,
    usage: Option<Object>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event {
    MessageStart {
        message: Message,
    },
    ContentBlockStart {
        index: usize,
        content_block: Object,
    },
    ContentBlockDelta {
        index: usize,
        delta: Object,
    },
    MessageDelta {
        delta: Message,
        usage: Option<Object>,
    },
    #[serde(other)]
    Other,
}

#[derive(Default)]
struct Reply {
    blocks: BTreeMap<usize, Object>,
    stop: Option<String>,
    usage: Object,
}

impl Reply {
    fn take(&mut self, message: Message) -> usize {
        self.stop = message.stop_reason.or(self.stop.take());
        self.count(message.usage);
        message.content.into_iter().enumerate().map(|(index, block)| self.add(index, block)).sum()
    }

    fn add(&mut self, index: usize, fields: Object) -> usize {
        let opening = if self.blocks.contains_key(&index) { 0 } else { 64 };
        let block = self.blocks.entry(index).or_default();
        opening + fields.into_iter().map(|(key, piece)| grow(block, key, piece)).sum::<usize>()
    }

    /// Counts are totals so far, and an event leaves out those that it does not know.
    fn count(&mut self, usage: Option<Object>) {
        self.usage.extend(usage.into_iter().flatten().filter(|(_, count)| count.is_u64()));
    }
}

impl Reader for Reply {
    fn event(&mut self, event: Value) -> serde_json::Result<usize> {
        Ok(match serde_json::from_value(event)? {
            Event::MessageStart { message } => self.take(message),
            Event::ContentBlockStart { index, content_block } => self.add(index, content_block),
            Event::ContentBlockDelta { index, mut delta } => {
                delta.remove("type");
                self.add(index, delta)
            }
            Event::MessageDelta { delta, usage } => {
                self.count(usage);
                self.take(delta)
            }
            Event::Other => 0,
        })
    }

    fn whole(&mut self, reply: Value) -> serde_json::Result<usize> {
        let size = weight(&reply);
        self.take(serde_json::from_value(reply)?);
        Ok(size)
    }

    fn usage(&self) -> Usage {
        let usage = Value::Object(self.usage.clone());
        let written = count_at(&usage, "/cache_creation_input_tokens");
        Usage {
            input: count_at(&usage, "/input_tokens").saturating_add(written),
            cached: count_at(&usage, "/cache_read_input_tokens"),
            output: count_at(&usage, "/output_tokens"),
        }
    }

    fn finish(self: Box<Self>) -> Turn {
        let mut blocks: Vec<Value> = self.blocks.into_values().map(with_input).collect();
        // The API sends empty text blocks, but refuses to take them back.
        blocks.retain(|block| block["type"] != "text" || !text_at(block, "/text").is_empty());
        let of_type = |kind: &'static str| blocks.iter().filter(move |block| block["type"] == kind);
        let text = of_type("text").map(|block| text_at(block, "/text")).collect();
        let calls: Vec<_> = of_type("tool_use")
            .map(|block| ToolCall {
                id: text_at(block, "/id").into(),
                name: text_at(block, "/name").into(),
                arguments: block["input"].clone(),
            })
            .collect();
        let stop = match self.stop.as_deref() {
            None => Stop::Missing,
            Some("end_turn") => Stop::Finished,
            Some("tool_use") if !calls.is_empty() => Stop::Finished,
            Some("max_tokens") => Stop::OutputLimit,
            Some("model_context_window_exceeded") => Stop::ContextFull,
            Some(reason @ "refusal") => Stop::Refused(reason.into()),
            Some(reason) => Stop::Other(reason.into()),
        };
        Turn { raw: blocks.into(), text, calls, stop }
    }
}

/// A tool's input streams as JSON text. If that is broken, the input stays empty, and the tool says so.
fn with_input(mut block: Object) -> Value {
    if let Some(Value::String(json)) = block.shift_remove("partial_json")
        && let Ok(input) = serde_json::from_str::<Object>(&json)
    {
        block.insert("input".into(), input.into());
    }
    block.into()
}
