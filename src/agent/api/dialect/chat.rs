//! Requests in OpenAI's Chat Completions protocol, which most other servers speak too.

use std::time::Duration;

use serde_json::{Value, json};

use super::chat_reply::Reply;
use super::openai;
use crate::agent::api::abilities::Feature;
use crate::agent::api::wire::{Dialect, Format, Reader, Request, Step, Tools};
use crate::agent::tools;

pub struct Chat;

impl Dialect for Chat {
    fn path(&self, _: &Request<'_>) -> Vec<String> {
        vec!["chat".into(), "completions".into()]
    }

    fn body(&self, request: &Request<'_>) -> Value {
        let has = |feature| request.abilities.has(feature);
        let mut body = json!({"model": request.model, "messages": messages(request)});
        if request.streams() {
            body["stream"] = true.into();
            if has(Feature::StreamOptions) {
                body["stream_options"] = json!({"include_usage": true});
            }
        }
        if let Some(most) = request.max_output_tokens {
            let name =
                if has(Feature::OldLimitName) { "max_tokens" } else { "max_completion_tokens" };
            body[name] = most.into();
        }
        if let Some(effort) = request.effort {
            body["reasoning_effort"] = effort.name().into();
        }
        match request.format {
            Format::Free => {}
            Format::Json => body["response_format"] = json!({"type": "json_object"}),
            Format::Schema(schema) => {
                let schema = json!({"name": "answer", "strict": true, "schema": schema});
                body["response_format"] = json!({"type": "json_schema", "json_schema": schema});
            }
        }
        if request.tools != Tools::Absent {
            let wrap = |function| json!({"type": "function", "function": function});
            let declared = tools::declare(request.tool_set, "parameters");
            body["tools"] = declared.into_iter().map(wrap).collect();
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

fn messages(request: &Request<'_>) -> Vec<Value> {
    let prompt = request.prompt;
    let mut messages = vec![
        json!({"role": "system", "content": prompt.instructions}),
        json!({"role": "user", "content": format!("{}{}", prompt.background, prompt.material)}),
    ];
    for exchange in request.history {
        messages.push(exchange.turn.clone());
        messages.extend(exchange.results.iter().map(|Step { call, result }| {
            json!({"role": "tool", "tool_call_id": call.id, "content": result.text})
        }));
        if let Some(remark) = &exchange.remark {
            if !exchange.results.is_empty() && !request.abilities.has(Feature::UserAfterTool) {
                messages.push(json!({"role": "assistant", "content": "I have the results."}));
            }
            messages.push(json!({"role": "user", "content": remark}));
        }
    }
    messages
}
