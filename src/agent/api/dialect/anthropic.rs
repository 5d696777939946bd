//! Anthropic's Messages API.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::agent::api::abilities::Feature;
use crate::agent::api::json::{Object, count_at, grow, text_at, weight};
use crate::agent::api::wire::{
    Dialect, Exchange, Format, Reader, Request, Step, Stop, Tools, Turn,
};
use crate::agent::tools::{self, ToolCall};
use crate::domain::finding::Usage;

const VERSION: &str = "2026-10-21";
/// Gateways and compatible servers know this version best.
const OLD_VERSION: &str = "2023-06-01";
/// This API demands a limit on output, and the model's thinking counts against it. Current models
/// take the first figure, and older ones the second.
const LONG_OUTPUT_TOKENS: u32 = 128_000;
const OUTPUT_TOKENS: u32 = 32_000;
/// Under a schema, and at lower efforts, these models tend to answer without thinking.
const THINK_FIRST: &str = "Think the task through before you write your answer.";

pub struct Anthropic {
    pub vertex: bool,
}

impl Dialect for Anthropic {
    fn path(&self, request: &Request<'_>) -> Vec<String> {
        if !self.vertex {
            return vec!["v1".into(), "messages".into()];
        }
        let method = if request.streams() { "streamRawPredict" } else { "rawPredict" };
        let action = format!("{}:{method}", request.model);
        vec!["publishers".into(), "anthropic".into(), "models".into(), action]
    }

    fn headers(&self, request: &Request<'_>) -> &'static [(&'static str, &'static str)] {
        if request.is_vendor || self.vertex {
            &[("anthropic-version", VERSION)]
        } else {
            &[("anthropic-version", OLD_VERSION)]
        }
    }

    /// Anthropic's own SDK sends a bearer token. Other servers know the older header best.
    fn key_header(&self, request: &Request<'_>) -> Option<&'static str> {
        (!request.is_vendor && !self.vertex).then_some("x-api-key")
    }

    fn longest_silence(&self) -> Duration {
        Duration::from_mins(5)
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

        let mut body = json!({
            "max_tokens": max_tokens(request),
            "stream": request.streams(),
            "system": [cached(text(&format!("{}\n{THINK_FIRST}", prompt.instructions)))],
            "messages": messages,
        });
        if self.vertex {
            body["anthropic_version"] = VERSION.into();
        } else {
            body["model"] = request.model.into();
        }
        if let Format::Schema(schema) = request.format {
            body["output_config"]["format"] = json!({"type": "json_schema", "schema": schema});
        }
        if let Some(effort) = request.effort {
            body["output_config"]["effort"] = effort.name().into();
            if request.abilities.has(Feature::AdaptiveThinking) {
                body["thinking"] = json!({"type": "adaptive"});
            }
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

fn max_tokens(request: &Request<'_>) -> u32 {
    let takes_long = request.abilities.has(Feature::LongOutput);
    let most = if takes_long { LONG_OUTPUT_TOKENS } else { OUTPUT_TOKENS };
    let fitting = request.context_tokens.map_or(most, |context| (context / 4).clamp(1, most));
    request.max_output_tokens.unwrap_or(fitting)
}

fn cached(mut block: Value) -> Value {
    block["cache_control"] = json!({"type": "ephemeral"});
    block
}

fn reply(exchange: &Exchange) -> Vec<Value> {
    let results = exchange.results.iter().map(|Step { call, result }| {
        json!({
            "type": "tool_result",
            "tool_use_id": call.id,
            "content": result.text,
            "is_error": result.refused,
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
    stop_details: Option<Value>,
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
    stop_details: Value,
    usage: Object,
}

impl Reply {
    fn take(&mut self, message: Message) -> usize {
        self.stop = message.stop_reason.or(self.stop.take());
        self.stop_details = message.stop_details.unwrap_or(self.stop_details.take());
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
        self.usage.extend(usage.into_iter().flatten().filter(|(_, count)| !count.is_null()));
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
            cache_write: written,
            reasoning: count_at(&usage, "/output_tokens_details/thinking_tokens"),
        }
    }

    fn finish(self: Box<Self>) -> Turn {
        let usage = self.usage();
        let mut blocks: Vec<Value> = self.blocks.into_values().map(with_input).collect();
        // The API sends empty text blocks, but refuses them in a later request.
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
        let mut stop = Stop::named(self.stop.as_deref(), !calls.is_empty());
        if let Stop::Refused(why) = &mut stop {
            let details = ["/category", "/explanation"].map(|at| text_at(&self.stop_details, at));
            why.extend(details.iter().filter(|it| !it.is_empty()).flat_map(|it| [": ", it]));
        }
        Turn { raw: blocks.into(), text, calls, stop, usage }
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
