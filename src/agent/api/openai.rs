//! OpenAI's Chat Completions API, which most other servers speak too.

use serde::Deserialize;
use serde_json::{Value, json};

use super::wire::{
    Dialect, Object, Query, Reader, Request, Stop, Tools, Turn, count_at, grow, text_at, weight,
};
use crate::agent::tools::{self, ToolCall};
use crate::domain::digest::Digest;
use crate::domain::finding::Usage;

pub struct OpenAi;

impl Dialect for OpenAi {
    fn vendor_url(&self) -> &'static str {
        "https://api.openai.com/v1"
    }

    fn route(&self, _: &Request<'_>) -> (Vec<String>, Option<Query>) {
        (vec!["chat".into(), "completions".into()], None)
    }

    fn headers(&self, _: &Request<'_>, key: Option<&str>) -> Vec<(&'static str, String)> {
        key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect()
    }

    fn body(&self, request: &Request<'_>) -> Value {
        let prompt = request.prompt;
        let mut messages = vec![
            json!({"role": "system", "content": prompt.instructions}),
            json!({"role": "user", "content": format!("{}{}", prompt.background, prompt.material)}),
        ];
        for exchange in request.history {
            messages.push(exchange.turn.clone());
            messages.extend(exchange.results.iter().map(|(call, outcome)| {
                json!({"role": "tool", "tool_call_id": call.id, "content": outcome.text})
            }));
            messages.extend(
                exchange.remark.as_ref().map(|text| json!({"role": "user", "content": text})),
            );
        }

        let mut body = json!({"model": request.model, "messages": messages});
        if request.stream {
            body["stream"] = true.into();
            body["stream_options"] = json!({"include_usage": true});
        }
        if let Some(most) = request.max_output_tokens {
            let name = if request.old_limit_name { "max_tokens" } else { "max_completion_tokens" };
            body[name] = most.into();
        }
        if let Some(schema) = request.schema {
            body["response_format"] = json!({
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": true, "schema": schema},
            });
        }
        if request.tools != Tools::Absent {
            let wrap = |function| json!({"type": "function", "function": function});
            body["tools"] =
                tools::declare(request.tool_set, "parameters").into_iter().map(wrap).collect();
        }
        if request.tools == Tools::Closed {
            body["tool_choice"] = "none".into();
        }
        if request.is_vendor {
            let prefix = Digest::of([&prompt.instructions, &prompt.background]);
            body["prompt_cache_key"] = prefix.as_ref().into();
        }
        body
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<Reply>::default()
    }
}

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

#[derive(Default, Deserialize)]
struct Function {
    name: Option<String>,
    arguments: Option<Value>,
}

#[derive(Deserialize)]
struct CallPiece {
    index: Option<u64>,
    id: Option<String>,
    function: Option<Function>,
    /// Some servers put a signature here, and want it back.
    #[serde(flatten)]
    rest: Object,
}

#[derive(Default)]
struct StreamedCall {
    index: Option<u64>,
    id: String,
    function: Object,
    rest: Object,
}

#[derive(Default)]
struct Reply {
    message: Object,
    calls: Vec<StreamedCall>,
    stop: Option<String>,
    usage: Value,
}

impl Reply {
    fn add(&mut self, delta: Object) -> serde_json::Result<usize> {
        let mut kept = 0;
        for (key, piece) in delta {
            match key.as_str() {
                "role" => {}
                "tool_calls" => {
                    kept += weight(&piece);
                    let pieces: Option<Vec<_>> = serde_json::from_value(piece)?;
                    pieces.into_iter().flatten().for_each(|piece| self.add_call(piece));
                }
                "content" => kept += grow(&mut self.message, key, text_of(&piece).into()),
                _ => kept += grow(&mut self.message, key, piece),
            }
        }
        Ok(kept)
    }

    /// Some servers number every call 0, or not at all, so a new id starts a new call too.
    fn add_call(&mut self, piece: CallPiece) {
        let CallPiece { index, id, function, rest } = piece;
        let id = id.unwrap_or_default();
        let is_it = |call: &StreamedCall| call.index == index && (id.is_empty() || call.id == id);
        let at = self.calls.iter().rposition(is_it).unwrap_or_else(|| {
            self.calls.push(StreamedCall { index, id, ..StreamedCall::default() });
            self.calls.len() - 1
        });
        let (call, function) = (&mut self.calls[at], function.unwrap_or_default());
        call.rest.extend(rest.into_iter().filter(|(_, value)| !value.is_null()));
        if let Some(name) = function.name.filter(|name| !name.is_empty()) {
            call.function.insert("name".into(), name.into());
        }
        grow(&mut call.function, "arguments".into(), function.arguments.unwrap_or("".into()));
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
                self.message = message;
                Ok(self.message.values().map(weight).sum())
            }
            (None, None) => Ok(0),
        }
    }

    fn whole(&mut self, reply: Value) -> serde_json::Result<usize> {
        self.event(reply)
    }

    fn usage(&self) -> Usage {
        let cached = count_at(&self.usage, "/prompt_tokens_details/cached_tokens");
        Usage {
            input: count_at(&self.usage, "/prompt_tokens").saturating_sub(cached),
            cached,
            output: count_at(&self.usage, "/completion_tokens"),
        }
    }

    fn finish(self: Box<Self>) -> Turn {
        let mut raw = Value::Object(self.message);
        raw["role"] = "assistant".into();
        if !self.calls.is_empty() {
            let whole = |call: StreamedCall| {
                let mut whole = Value::Object(call.rest);
                whole["id"] = call.id.into();
                whole["type"] = "function".into();
                whole["function"] = call.function.into();
                whole
            };
            raw["tool_calls"] = self.calls.into_iter().map(whole).collect();
        }
        let calls: Vec<_> = raw["tool_calls"].as_array().into_iter().flatten().map(call).collect();
        let stop = match (self.stop.as_deref(), text_at(&raw, "/refusal")) {
            (_, refusal) if !refusal.is_empty() => Stop::Refused(refusal.into()),
            (None, _) => Stop::Missing,
            (Some("stop"), _) => Stop::Finished,
            (Some("tool_calls"), _) if !calls.is_empty() => Stop::Finished,
            (Some("length"), _) => Stop::OutputLimit,
            (Some(reason @ "content_filter"), _) => Stop::Refused(reason.into()),
            (Some(reason), _) => Stop::Other(reason.into()),
        };
        Turn { text: text_of(&raw["content"]), raw, calls, stop }
    }
}

fn call(call: &Value) -> ToolCall {
    let arguments = match &call["function"]["arguments"] {
        Value::String(json) if json.trim().is_empty() => json!({}),
        // Arguments that are not JSON reach the tool as text, and it says what it expected.
        Value::String(json) => serde_json::from_str(json).unwrap_or_else(|_| json.as_str().into()),
        parsed => parsed.clone(),
    };
    let (id, name) = (text_at(call, "/id"), text_at(call, "/function/name"));
    ToolCall { id: id.into(), name: name.into(), arguments }
}

/// Content is a string or, on some servers, a list of typed parts.
fn text_of(content: &Value) -> String {
    match content {
        Value::Array(parts) => {
            let texts = parts.iter().filter(|part| part["type"] == "text");
            texts.map(|part| text_at(part, "/text")).collect()
        }
        other => other.as_str().unwrap_or_default().into(),
    }
}
