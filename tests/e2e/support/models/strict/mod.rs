//! A server for all four model protocols that streams, signs its reasoning, and refuses what the
//! real ones are known to refuse. `scripts/test-model-apis` has the vendors' SDKs parse its replies.

mod anthropic;
mod chat;
mod gemini;
mod responses;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher as _};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use serde_json::{Value, json};

use super::text_of;
use crate::support::server::Server;

/// Whose Chat Completions it imitates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quirks {
    /// Refuses tools, and `max_tokens`.
    OpenAi,
    /// Streams signed reasoning in pieces, and wants it back whole.
    OpenRouter,
    /// Cannot call a tool while it enforces a schema. Its reasoning leaks into the text.
    Vllm,
    /// Reads only the last [`OLLAMA_CONTEXT`] tokens, and says nothing.
    Ollama,
    /// Refuses a schema, and wants `reasoning_content` back.
    DeepSeek,
    /// Refuses `stream_options` and a user's message after a tool's, and signs thinking parts.
    Mistral,
    /// Leaves reasoning out of `completion_tokens`.
    Xai,
}

/// What the model does next.
pub enum Move {
    Call(&'static str, Value),
    Say(String),
}

/// Decides from all the text of a request, and whether a tool may be called.
type Brain = dyn Fn(&str, bool) -> Move + Send + Sync;

#[derive(Clone, Debug)]
pub struct Exchange {
    pub quirks: Quirks,
    /// The path and the query.
    pub target: String,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    pub status: u16,
    pub reply: String,
}

/// A request, as each protocol's handler sees it.
struct Asked<'a> {
    body: &'a Value,
    quirks: Quirks,
    brain: &'a Brain,
    /// Makes ids unique.
    number: usize,
}

/// The events of a stream, or a status and an error.
type Answer = Result<Vec<Value>, (u16, Value)>;

/// Every reply reports this much output, of which this much is reasoning.
pub const OUTPUT_TOKENS: usize = 100;
pub const REASONING_TOKENS: usize = 60;
/// Of its input, this much is read from a cache. Anthropic's and OpenAI's own write this much too.
pub const CACHE_TOKENS: usize = 200;

pub const OLLAMA_CONTEXT: usize = 19_000;

const THOUGHT: [&str; 2] = ["Let me ", "think."];

pub struct Strict {
    server: Server,
    log: Arc<Mutex<Vec<Exchange>>>,
}

impl Strict {
    pub fn start(
        quirks: Quirks,
        brain: impl Fn(&str, bool) -> Move + Send + Sync + 'static,
    ) -> Self {
        let (log, brain) = (Arc::<Mutex<Vec<Exchange>>>::default(), Arc::new(brain));
        let shared = log.clone();
        let handler = async move |uri: Uri, headers: HeaderMap, body: String| {
            let (mut log, body) =
                (shared.lock().unwrap(), serde_json::from_str(&body).unwrap_or_default());
            let asked = Asked { body: &body, quirks, brain: &*brain, number: log.len() };
            let (status, kind, reply) = match route(uri.path(), &asked) {
                Ok(events) => (200, "text/event-stream", events.iter().map(frame).collect()),
                Err((status, error)) => (status, "application/json", error.to_string()),
            };
            let headers = headers
                .iter()
                .map(|(name, value)| (name.to_string(), value.to_str().unwrap().into()));
            let target = uri.path_and_query().unwrap().to_string();
            log.push(Exchange {
                quirks,
                target,
                headers: headers.collect(),
                body,
                status,
                reply: reply.clone(),
            });
            (StatusCode::from_u16(status).unwrap(), [(header::CONTENT_TYPE, kind)], reply)
        };
        Self { server: Server::start("", |_| Router::new().fallback(handler)), log }
    }

    pub fn url(&self) -> &str {
        &self.server.url
    }

    pub fn exchanges(&self) -> Vec<Exchange> {
        self.log.lock().unwrap().clone()
    }

    /// The body of each error that it answered with.
    pub fn refusals(&self) -> Vec<String> {
        self.exchanges().into_iter().filter(|it| it.status != 200).map(|it| it.reply).collect()
    }

    /// What it would answer to this request, without a client in between.
    pub fn status_for(exchange: &Exchange) -> u16 {
        let brain = |_: &str, _| Move::Say("Fine.".into());
        let asked =
            Asked { body: &exchange.body, quirks: exchange.quirks, brain: &brain, number: 0 };
        route(exchange.target.split('?').next().unwrap(), &asked)
            .map_or_else(|(status, _)| status, |_| 200)
    }
}

fn route(path: &str, asked: &Asked<'_>) -> Answer {
    match path.rsplit(['/', ':']).next().unwrap() {
        "messages" => anthropic::answer(asked, false),
        "streamRawPredict" => anthropic::answer(asked, true),
        "completions" => chat::answer(asked),
        "responses" => responses::answer(asked),
        "streamGenerateContent" => gemini::answer(asked),
        _ => Err((404, json!({"error": {"message": "Not Found"}}))),
    }
}

fn frame(event: &Value) -> String {
    match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {}\n\n", event.as_str().map_or(event.to_string(), String::from)),
    }
}

impl Asked<'_> {
    fn decide(&self, may_call: bool) -> Move {
        (self.brain)(&text_of(self.body), may_call)
    }

    /// With those in the cache.
    fn input_tokens(&self) -> usize {
        text_of(self.body).len() / 2
    }

    fn list(&self, key: &str) -> &[Value] {
        list(&self.body[key])
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Valid base64, as Gemini's SDK demands.
fn signature(of: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

fn openai_error(message: &str, param: &str) -> Answer {
    let error =
        json!({"message": message, "type": "invalid_request_error", "param": param, "code": null});
    Err((400, json!({"error": error})))
}
