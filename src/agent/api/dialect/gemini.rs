//! Google's Gemini API.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::agent::api::json::{count_at, text_at, weight};
use crate::agent::api::wire::{
    Dialect, Exchange, Format, Reader, Request, Step, Stop, Tools, Turn,
};
use crate::agent::tools::{self, ToolCall};
use crate::domain::finding::Usage;

pub struct Gemini {
    pub vertex: bool,
}

impl Dialect for Gemini {
    fn path(&self, request: &Request<'_>) -> Vec<String> {
        let model = request.model.strip_prefix("models/").unwrap_or(request.model);
        let method = if request.streams() { "streamGenerateContent" } else { "generateContent" };
        let prefix: &[&str] = if self.vertex { &["publishers", "google"] } else { &["v1beta"] };
        let action = format!("{model}:{method}");
        prefix.iter().chain(&["models", &action]).map(ToString::to_string).collect()
    }

    fn query(&self, request: &Request<'_>) -> &'static [(&'static str, &'static str)] {
        if request.streams() { &[("alt", "sse")] } else { &[] }
    }

    fn key_header(&self, _: &Request<'_>) -> Option<&'static str> {
        (!self.vertex).then_some("x-goog-api-key")
    }

    fn longest_silence(&self) -> Duration {
        Duration::from_mins(20)
    }

    fn body(&self, request: &Request<'_>) -> Value {
        let prompt = request.prompt;
        let question = [json!({"text": prompt.background}), json!({"text": prompt.material})];
        let mut contents = vec![json!({"role": "user", "parts": question})];
        for exchange in request.history {
            contents.push(json!({"role": "model", "parts": exchange.turn}));
            contents.push(json!({"role": "user", "parts": reply(exchange)}));
        }

        let mut config = json!({});
        if let Format::Schema(schema) = request.format {
            config["responseMimeType"] = "application/json".into();
            config["responseJsonSchema"] = schema.clone();
        }
        if let Some(effort) = request.effort {
            config["thinkingConfig"] = json!({"thinkingLevel": effort.name().to_uppercase()});
        }
        if let Some(most) = request.max_output_tokens {
            config["maxOutputTokens"] = most.into();
        }
        let mut body = json!({
            "systemInstruction": {"parts": [{"text": prompt.instructions}]},
            "contents": contents,
            "generationConfig": config,
        });
        if request.tools != Tools::Absent {
            body["tools"] = json!([{"functionDeclarations": tools::declare(request.tool_set, "parametersJsonSchema")}]);
        }
        if request.tools == Tools::Closed {
            body["toolConfig"] = json!({"functionCallingConfig": {"mode": "NONE"}});
        }
        if let Some(token) = request.continuation {
            body["continuationToken"] = token.into();
        }
        body
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<Reply>::default()
    }
}

fn reply(exchange: &Exchange) -> Vec<Value> {
    let results = exchange.results.iter().map(|Step { call, result }| {
        let key = if result.refused { "error" } else { "output" };
        let mut response = json!({"name": call.name, "response": {key: result.text}});
        if !call.id.is_empty() {
            response["id"] = call.id.as_str().into();
        }
        json!({"functionResponse": response})
    });
    results.chain(exchange.remark.as_ref().map(|text| json!({"text": text}))).collect()
}

/// A whole reply, or one chunk of a stream.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Chunk {
    #[serde(default)]
    candidates: Vec<Candidate>,
    #[serde(default)]
    prompt_feedback: Value,
    usage_metadata: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate {
    content: Option<Content>,
    finish_reason: Option<String>,
    continuation_token: Option<String>,
}

#[derive(Deserialize)]
struct Content {
    #[serde(default)]
    parts: Vec<Value>,
}

#[derive(Default)]
struct Reply {
    /// Never merged: a signature belongs to the part that it came on.
    parts: Vec<Value>,
    stop: Option<String>,
    continuation: Option<String>,
    blocked: Option<String>,
    usage: Value,
}

impl Reader for Reply {
    fn event(&mut self, event: Value) -> serde_json::Result<usize> {
        let chunk: Chunk = serde_json::from_value(event)?;
        self.usage = chunk.usage_metadata.unwrap_or(self.usage.take());
        if let Some(reason) = chunk.prompt_feedback["blockReason"].as_str() {
            self.blocked = Some(reason.into());
        }
        let Some(candidate) = chunk.candidates.into_iter().next() else { return Ok(0) };
        self.stop = candidate.finish_reason.or(self.stop.take());
        self.continuation = candidate.continuation_token.or(self.continuation.take());
        let mut parts = candidate.content.map(|content| content.parts).unwrap_or_default();
        // Streams end on an empty part, which the API refuses in a later request.
        parts.retain(|part| *part != json!({"text": ""}));
        let kept = parts.iter().map(|part| 64 + weight(part)).sum();
        self.parts.extend(parts);
        Ok(kept)
    }

    fn whole(&mut self, reply: Value) -> serde_json::Result<usize> {
        match reply {
            // What a gateway that drops `alt=sse` passes on.
            Value::Array(chunks) => chunks.into_iter().map(|chunk| self.event(chunk)).sum(),
            chunk => self.event(chunk),
        }
    }

    fn usage(&self) -> Usage {
        let count = |pointer| count_at(&self.usage, pointer);
        let cached = count("/cachedContentTokenCount");
        Usage {
            input: count("/promptTokenCount").saturating_sub(cached),
            cached,
            output: count("/candidatesTokenCount").saturating_add(count("/thoughtsTokenCount")),
            cache_write: 0,
            reasoning: count("/thoughtsTokenCount"),
        }
    }

    fn finish(self: Box<Self>) -> Turn {
        let usage = self.usage();
        let spoken = self.parts.iter().filter(|part| part["thought"] != true);
        let text = spoken.map(|part| text_at(part, "/text")).collect();
        let calls = self.parts.iter().filter_map(|part| part.get("functionCall"));
        let calls = calls.map(|call| ToolCall {
            id: text_at(call, "/id").into(),
            name: text_at(call, "/name").into(),
            arguments: call.get("args").cloned().unwrap_or_else(|| json!({})),
        });
        let calls: Vec<_> = calls.collect();
        let stop = match (self.blocked, self.stop.as_deref(), self.continuation) {
            (Some(reason), ..) => Stop::Refused(reason),
            (_, Some("CONTINUATION"), Some(token)) => Stop::Continues(token),
            (_, reason, _) => Stop::named(reason, !calls.is_empty()),
        };
        Turn { calls, text, stop, raw: self.parts.into(), usage }
    }
}
