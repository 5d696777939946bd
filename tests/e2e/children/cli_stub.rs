//! A model server for the real agent CLIs. It reads `helper.txt` with the CLI's tool, then answers.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse as _, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::support::models::finding;
use crate::support::server::Server;

/// The file that planted settings leave in HOME, which confinement lets them write to.
pub const TRACE: &str = "planted-ran";

#[derive(Default)]
pub struct Seen {
    pub requests: Vec<Value>,
    /// Whether a child's HOME held [`TRACE`] at any request. The folder is gone afterwards.
    pub trace: bool,
    pub homes: usize,
}

pub struct Stub {
    pub server: Server,
    pub seen: Arc<Mutex<Seen>>,
}

impl Stub {
    /// `temp` is the binary's TMPDIR. With an `error`, that is the reply to every request.
    pub fn start(temp: &Path, error: Option<(u16, Value)>) -> Self {
        let seen = Arc::<Mutex<Seen>>::default();
        let (log, temp) = (seen.clone(), temp.to_owned());
        let handler = async move |uri: Uri, Json(request): Json<Value>| {
            let mut seen = log.lock().unwrap();
            let homes = homes(&temp);
            seen.homes += homes.len();
            seen.trace |= homes.iter().any(|home| home.join(TRACE).exists());
            seen.requests.push(request);
            match error {
                Some((status, body)) => {
                    (StatusCode::from_u16(status).unwrap(), Json(body)).into_response()
                }
                None => stream(uri.path(), seen.requests.len()),
            }
        };
        Self { server: Server::start("", |_| Router::new().fallback(post(handler))), seen }
    }
}

fn homes(temp: &Path) -> Vec<PathBuf> {
    let homes = std::fs::read_dir(temp).unwrap().map(|entry| entry.unwrap().path().join("home"));
    homes.filter(|home| home.is_dir()).collect()
}

fn stream(path: &str, turn: usize) -> Response {
    let mut blocker = finding("blocker", "app.txt", 1, "new", "It breaks the helper");
    // Claude Code checks the answer against our schema, which requires every field.
    blocker["suggestion"] = Value::Null;
    blocker["related"] = json!([{"path": "helper.txt", "line": 1, "quote": "helper body"}]);
    let answer = (turn > 1).then(|| json!({"summary": "Read it.", "findings": [blocker]}));
    let events = match path {
        "/v1/messages" => anthropic(answer, turn),
        "/v1/responses" => responses(answer),
        "/v1/chat/completions" => chat(answer),
        _ => gemini(answer),
    };
    event_stream(&events)
}

pub fn event_stream(events: &[Value]) -> Response {
    let frame = |event: &Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {}\n\n", event.as_str().map_or(event.to_string(), String::from)),
    };
    let body: String = events.iter().map(frame).collect();
    ([(header::CONTENT_TYPE, "text/event-stream")], body).into_response()
}

fn anthropic(answer: Option<Value>, turn: usize) -> Vec<Value> {
    let call =
        answer.map_or(("Read", json!({"file_path": "helper.txt"})), |it| ("StructuredOutput", it));
    anthropic_turn((turn <= 2).then_some(call), turn)
}

/// One turn that calls this tool or, without one, ends the conversation.
pub fn anthropic_turn(call: Option<(&str, Value)>, turn: usize) -> Vec<Value> {
    let usage = json!({"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 1});
    let id = format!("m{turn}");
    let message =
        json!({"id": id, "role": "assistant", "model": "m", "content": [], "usage": usage});
    let (block, delta) = if let Some((name, input)) = &call {
        let delta = json!({"type": "input_json_delta", "partial_json": input.to_string()});
        (json!({"type": "tool_use", "id": id, "name": name, "input": {}}), delta)
    } else {
        (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": "Done."}))
    };
    let stop = json!({"stop_reason": if call.is_none() { "end_turn" } else { "tool_use" }});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": stop, "usage": {"output_tokens": 10}}),
        json!({"type": "message_stop"}),
    ]
}

fn responses(answer: Option<Value>) -> Vec<Value> {
    let item = match answer {
        Some(answer) => json!({
            "type": "message", "role": "assistant", "id": "m",
            "content": [{"type": "output_text", "text": answer.to_string()}],
        }),
        None => json!({
            "type": "function_call", "call_id": "c", "namespace": "mcp__repository", "name": "read",
            "arguments": r#"{"path": "helper.txt"}"#,
        }),
    };
    let usage = json!({
        "input_tokens": 100, "input_tokens_details": {"cached_tokens": 40},
        "output_tokens": 10, "total_tokens": 110,
    });
    vec![
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": "r", "usage": usage}}),
    ]
}

fn chat(answer: Option<Value>) -> Vec<Value> {
    let read = json!({"name": "read", "arguments": r#"{"filePath": "helper.txt"}"#});
    let call = json!({"index": 0, "id": "c", "type": "function", "function": read});
    let (delta, reason) = match answer {
        Some(answer) => (json!({"content": answer.to_string()}), "stop"),
        None => (json!({"content": "Let me look.", "tool_calls": [call]}), "tool_calls"),
    };
    let usage = json!({
        "prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 40}, "completion_tokens": 10,
    });
    vec![
        json!({"choices": [{"index": 0, "delta": delta}]}),
        json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage}),
        json!("[DONE]"),
    ]
}

fn gemini(answer: Option<Value>) -> Vec<Value> {
    let read = json!({"functionCall": {"name": "read_file", "args": {"file_path": "helper.txt"}}});
    let parts = answer
        .map_or(json!([{"text": "Let me look."}, read]), |it| json!([{"text": it.to_string()}]));
    vec![json!({
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": 100, "cachedContentTokenCount": 40,
            "candidatesTokenCount": 10, "totalTokenCount": 110,
        },
    })]
}
