//! A model server for the real agent CLIs, which takes scripted turns in each one's own API.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::policy::Cli;

pub enum Turn {
    Call(&'static str, Value),
    Say(String),
}

#[derive(Default)]
pub struct Script {
    pub turns: VecDeque<Turn>,
    pub requests: Vec<Value>,
}

/// Each reply reports 100 tokens of input and 10 of output.
pub async fn start(cli: Cli) -> (mockito::Server, Arc<Mutex<Script>>) {
    let mut server = mockito::Server::new_with_opts_async(mockito::ServerOpts::default()).await;
    let script = Arc::<Mutex<Script>>::default();
    let shared = Arc::clone(&script);
    let ids = AtomicUsize::new(0);
    let reply = move |request: &mockito::Request| {
        let mut script = shared.lock().unwrap();
        script.requests.push(serde_json::from_slice(request.body().unwrap()).unwrap());
        let id = format!("id{}", ids.fetch_add(1, Ordering::Relaxed));
        let turn = script.turns.pop_front().unwrap_or(Turn::Say("Nothing more.".into()));
        let events = match cli {
            Cli::Claude => anthropic(turn, &id),
            Cli::Codex => responses(turn, &id),
            Cli::Gemini => gemini(turn),
            Cli::Opencode => chat(turn, &id),
        };
        events.iter().map(frame).collect::<String>().into_bytes()
    };
    let mock = server.mock("POST", mockito::Matcher::Any);
    let mock = mock.with_header("content-type", "text/event-stream");
    mock.with_body_from_request(reply).create_async().await;
    (server, script)
}

fn frame(event: &Value) -> String {
    match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {}\n\n", event.as_str().map_or(event.to_string(), String::from)),
    }
}

fn anthropic(turn: Turn, id: &str) -> Vec<Value> {
    let (block, delta, stop) = match turn {
        Turn::Say(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Turn::Call(name, input) => (
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
    };
    let usage = json!({"input_tokens": 100, "output_tokens": 1});
    let message =
        json!({"id": id, "role": "assistant", "model": "m", "content": [], "usage": usage});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 10}}),
        json!({"type": "message_stop"}),
    ]
}

fn responses(turn: Turn, id: &str) -> Vec<Value> {
    let item = match turn {
        Turn::Say(text) => json!({
            "type": "message", "role": "assistant", "id": id,
            "content": [{"type": "output_text", "text": text}],
        }),
        Turn::Call(name, input) => json!({
            "type": "function_call", "call_id": id, "namespace": "mcp__repository", "name": name,
            "arguments": input.to_string(),
        }),
    };
    let usage = json!({"input_tokens": 100, "output_tokens": 10, "total_tokens": 110});
    vec![
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]
}

fn chat(turn: Turn, id: &str) -> Vec<Value> {
    let (delta, reason) = match turn {
        Turn::Say(text) => (json!({"content": text}), "stop"),
        Turn::Call(name, input) => {
            let function = json!({"name": name, "arguments": input.to_string()});
            let call = json!({"index": 0, "id": id, "type": "function", "function": function});
            (json!({"tool_calls": [call]}), "tool_calls")
        }
    };
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 10});
    vec![
        json!({"choices": [{"index": 0, "delta": delta}]}),
        json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage}),
        json!("[DONE]"),
    ]
}

fn gemini(turn: Turn) -> Vec<Value> {
    let part = match turn {
        Turn::Say(text) => json!({"text": text}),
        Turn::Call(name, input) => json!({"functionCall": {"name": name, "args": input}}),
    };
    vec![json!({
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110},
    })]
}
