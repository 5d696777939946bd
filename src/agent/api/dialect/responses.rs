//! OpenAI's Responses protocol. The server stores nothing, so each request carries all earlier
//! items, with the model's reasoning in encrypted form.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::openai;
use crate::agent::api::abilities::Feature;
use crate::agent::api::json::{count_at, text_at, weight};
use crate::agent::api::wire::{Dialect, Format, Reader, Request, Step, Stop, Tools, Turn};
use crate::agent::tools::{self, ToolCall};
use crate::domain::finding::Usage;

pub struct Responses;

impl Dialect for Responses {
    fn path(&self, _: &Request<'_>) -> Vec<String> {
        vec!["responses".into()]
    }

    fn body(&self, request: &Request<'_>) -> Value {
        let mut body = json!({
            "model": request.model,
            "instructions": request.prompt.instructions,
            "input": input(request),
            "stream": request.streams(),
            // By default the server would keep the change's code for a month.
            "store": false,
        });
        if request.abilities.has(Feature::EncryptedReasoning) {
            body["include"] = json!(["reasoning.encrypted_content"]);
        }
        if let Some(effort) = request.effort {
            body["reasoning"]["effort"] = effort.name().into();
        }
        if let Some(most) = request.max_output_tokens {
            body["max_output_tokens"] = most.into();
        }
        match request.format {
            Format::Free => {}
            Format::Json => body["text"]["format"] = json!({"type": "json_object"}),
            Format::Schema(schema) => {
                body["text"]["format"] = json!({"type": "json_schema", "name": "answer", "strict": true, "schema": schema});
            }
        }
        if request.tools != Tools::Absent {
            let mut declared = tools::declare(request.tool_set, "parameters");
            for tool in &mut declared {
                tool["type"] = "function".into();
                // Strict is the default here, and allows no optional parameter.
                tool["strict"] = false.into();
            }
            body["tools"] = declared.into();
        }
        if request.tools == Tools::Closed {
            body["tool_choice"] = "none".into();
        }
        if request.is_vendor {
            body["prompt_cache_key"] = openai::cache_key(request.prompt);
        }
        body
    }

    fn longest_silence(&self) -> Duration {
        openai::LONGEST_SILENCE
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<Reply>::default()
    }
}

fn input(request: &Request<'_>) -> Vec<Value> {
    let user = |text: &str| json!({"role": "user", "content": text});
    let mut items =
        vec![user(&format!("{}{}", request.prompt.background, request.prompt.material))];
    for exchange in request.history {
        items.extend(exchange.turn.as_array().into_iter().flatten().cloned());
        items.extend(exchange.results.iter().map(|Step { call, result }| {
            json!({"type": "function_call_output", "call_id": call.id, "output": result.text})
        }));
        items.extend(exchange.remark.as_deref().map(user));
    }
    items
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Event {
    /// Only here is an item whole. When it is added, its encrypted reasoning may be partial.
    #[serde(rename = "response.output_item.done")]
    ItemDone { item: Value },
    #[serde(rename = "response.completed")]
    Completed { response: Response },
    #[serde(rename = "response.incomplete")]
    Incomplete { response: Response },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Response {
    status: Option<String>,
    output: Option<Vec<Value>>,
    #[serde(default)]
    incomplete_details: Value,
    #[serde(default)]
    usage: Value,
}

#[derive(Default)]
struct Reply {
    items: Vec<Value>,
    stop: Option<String>,
    usage: Value,
}

impl Reply {
    /// `status` holds for a response that does not state its own.
    fn end(&mut self, response: Response, status: Option<&str>) -> usize {
        let reason = response.incomplete_details["reason"].as_str();
        self.stop = reason.or(response.status.as_deref()).or(status).map(String::from);
        self.usage = response.usage;
        if !self.items.is_empty() {
            return 0;
        }
        self.items = response.output.unwrap_or_default();
        self.items.iter().map(weight).sum()
    }
}

impl Reader for Reply {
    fn event(&mut self, event: Value) -> serde_json::Result<usize> {
        Ok(match serde_json::from_value(event)? {
            Event::ItemDone { item } => {
                let size = 64 + weight(&item);
                self.items.push(item);
                size
            }
            Event::Completed { response } => self.end(response, Some("completed")),
            Event::Incomplete { response } => self.end(response, Some("incomplete")),
            Event::Other => 0,
        })
    }

    fn whole(&mut self, reply: Value) -> serde_json::Result<usize> {
        Ok(self.end(serde_json::from_value(reply)?, None))
    }

    fn usage(&self) -> Usage {
        let count = |pointer| count_at(&self.usage, pointer);
        let cached = count("/input_tokens_details/cached_tokens");
        Usage {
            input: count("/input_tokens").saturating_sub(cached),
            cached,
            output: count("/output_tokens"),
            cache_write: count("/input_tokens_details/cache_write_tokens"),
            reasoning: count("/output_tokens_details/reasoning_tokens"),
        }
    }

    fn finish(self: Box<Self>) -> Turn {
        let usage = self.usage();
        let of_type =
            |kind: &'static str| self.items.iter().filter(move |item| item["type"] == kind);
        let parts = |kind: &'static str| {
            // Commentary is what the model says between its tool calls.
            let answers = of_type("message").filter(|message| message["phase"] != "commentary");
            let parts = answers.filter_map(|message| message["content"].as_array()).flatten();
            parts.filter(move |part| part["type"] == kind)
        };
        let text = parts("output_text").map(|part| text_at(part, "/text")).collect();
        let calls = of_type("function_call").map(|call| ToolCall {
            id: text_at(call, "/call_id").into(),
            name: text_at(call, "/name").into(),
            arguments: openai::arguments(&call["arguments"]),
        });
        let calls: Vec<_> = calls.collect();
        let stop = match parts("refusal").next() {
            Some(part) => Stop::Refused(text_at(part, "/refusal").into()),
            None => Stop::named(self.stop.as_deref(), !calls.is_empty()),
        };
        Turn { raw: self.items.into(), text, calls, stop, usage }
    }
}
