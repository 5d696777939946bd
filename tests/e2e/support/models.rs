//! A scriptable stand-in for the three model APIs.

pub mod strict;
pub mod work;

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::response::Response;
use axum::routing::post;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use super::run::wait_until;
use super::server::Server;

/// The variable that holds every stub's key.
pub const KEY_ENV: &str = "STUB_MODEL_KEY";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Anthropic,
    OpenAi,
    Gemini,
}

#[derive(Clone, Debug)]
pub enum Reply {
    /// A finished answer with this text.
    Text(String),
    /// Any status and body. A 429 or a 5xx asks for a retry at once, five times.
    Raw(u16, String),
}

/// A finding as a reviewer reports it.
pub fn finding(severity: &str, path: &str, line: u32, quote: &str, title: &str) -> Value {
    let body = format!("{title}, so the caller gets a wrong result.");
    json!({"path": path, "line": line, "quote": quote, "severity": severity, "title": title, "body": body})
}

type Reviewer = Arc<dyn Fn(&str) -> Reply + Send + Sync>;
type Judge = Arc<dyn Fn(&str) -> Value + Send + Sync>;

struct Script {
    reviewer: Reviewer,
    judge: Judge,
    delay: Duration,
    hold: Option<Arc<Latch>>,
    requests: Vec<Value>,
    /// How often each request has come.
    tries: HashMap<Bytes, u32>,
    work: work::Work,
}

#[derive(Default)]
struct Latch(Mutex<bool>, Condvar);

/// Keeps back the answers to the requests that it caught, until it is dropped.
pub struct Hold(Arc<Latch>);

impl Drop for Hold {
    fn drop(&mut self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_all();
    }
}

/// Sends the status and the headers at once, and the body after any delay or hold.
async fn respond(script: Arc<Mutex<Script>>, api: Api, bytes: Bytes) -> Response {
    let answer = move || {
        let request: Value = serde_json::from_slice(&bytes).unwrap();
        let mut script = script.lock().unwrap();
        script.requests.push(request.clone());
        let (reply, hold) =
            script.work.answer(api, &request).unwrap_or_else(|| (script.answer(&request), None));
        let (status, body) = match reply {
            Reply::Text(text) => (200, envelope(api, &text, input_tokens(&request)).to_string()),
            Reply::Raw(status, body) => (status, body),
        };
        let (delay, hold) = (script.delay, hold.or(script.hold.clone()));
        let body = spawn_blocking(move || {
            std::thread::sleep(delay);
            if let Some(latch) = hold {
                drop(latch.1.wait_while(latch.0.lock().unwrap(), |open| !*open).unwrap());
            }
            body
        });
        let tries = script.tries.entry(bytes).or_default();
        *tries += 1;
        Response::builder()
            .status(status)
            .header("content-type", "application/json")
            .header("retry-after", "0")
            // The client waits out an outage for minutes, unless the server advises against it.
            .header("x-should-retry", if tries.is_multiple_of(6) { "false" } else { "unknown" })
            .body(Body::from_stream(futures_util::stream::once(body)))
    };
    spawn_blocking(answer).await.unwrap().unwrap()
}

/// One agent with its own server. Until told otherwise, it finds nothing and accepts every finding.
pub struct Model {
    pub name: String,
    api: Api,
    script: Arc<Mutex<Script>>,
    server: Server,
}

impl Model {
    pub fn start(name: &str, api: Api) -> Self {
        let script = Arc::new(Mutex::new(Script {
            reviewer: Arc::new(|_| report(&[])),
            judge: Arc::new(|id| ruling(id, "accepted")),
            delay: Duration::ZERO,
            hold: None,
            requests: Vec::new(),
            tries: HashMap::new(),
            work: work::Work::default(),
        }));
        let scripted = script.clone();
        let respond = move |body| respond(scripted.clone(), api, body);
        let server = Server::start("", |_| Router::new().fallback(post(respond)));
        Self { name: name.into(), api, script, server }
    }

    /// The first word of its marker comments.
    pub fn model(&self) -> String {
        format!("{}-1", self.name)
    }

    pub fn url(&self) -> String {
        self.server.url.clone()
    }

    /// Its table in the policy. More keys may follow.
    pub fn policy(&self) -> String {
        let (api, version) = match self.api {
            Api::Anthropic => ("anthropic", ""),
            Api::OpenAi => ("openai", "/v1"),
            Api::Gemini => ("gemini", ""),
        };
        let (name, model, url) = (&self.name, self.model(), &self.server.url);
        format!(
            "[agents.{name}]\napi = \"{api}\"\nmodel = \"{model}\"\nprovider = \"{name}\"\n\
             base_url = \"{url}{version}\"\nkey_env = \"{KEY_ENV}\"\n"
        )
    }

    /// Answers each review by its prompt, which is all the text of the request.
    pub fn reviews_with(&self, reviewer: impl Fn(&str) -> Reply + Send + Sync + 'static) -> &Self {
        self.script.lock().unwrap().reviewer = Arc::new(reviewer);
        self
    }

    pub fn replies(&self, reply: Reply) -> &Self {
        self.reviews_with(move |_| reply.clone())
    }

    pub fn finds(&self, findings: &[Value]) -> &Self {
        self.replies(report(findings))
    }

    pub fn finds_nothing(&self) -> &Self {
        self.finds(&[])
    }

    /// As the judge, gives a ruling for each id that it is asked about.
    pub fn rules_with(&self, judge: impl Fn(&str) -> Value + Send + Sync + 'static) -> &Self {
        self.script.lock().unwrap().judge = Arc::new(judge);
        self
    }

    pub fn rules(&self, decision: &'static str) -> &Self {
        self.rules_with(move |id| ruling(id, decision))
    }

    pub fn takes(&self, delay: Duration) -> &Self {
        self.script.lock().unwrap().delay = delay;
        self
    }

    /// Catches requests until [`Self::stop_holding`].
    pub fn hold(&self) -> Hold {
        let latch = Arc::<Latch>::default();
        self.script.lock().unwrap().hold = Some(latch.clone());
        Hold(latch)
    }

    /// Answers new requests again. Those that were caught stay caught.
    pub fn stop_holding(&self) {
        self.script.lock().unwrap().hold = None;
    }

    pub fn requests(&self) -> Vec<Value> {
        self.script.lock().unwrap().requests.clone()
    }

    /// The size of its requests, without the first `earlier` ones.
    pub fn bytes_after(&self, earlier: usize) -> usize {
        self.script.lock().unwrap().requests[earlier..].iter().map(|it| it.to_string().len()).sum()
    }

    pub fn prompts(&self) -> Vec<String> {
        self.requests().iter().map(text_of).collect()
    }

    pub fn calls(&self) -> usize {
        self.script.lock().unwrap().requests.len()
    }

    #[track_caller]
    pub fn wait_for_calls(&self, count: usize) {
        wait_until("the model is called", || self.calls() >= count);
    }
}

impl Script {
    fn answer(&self, request: &Value) -> Reply {
        let prompt = text_of(request);
        let Some(ids) = prompt.lines().rev().find_map(|line| line.strip_prefix("Rule on: ")) else {
            return (self.reviewer)(&prompt);
        };
        let rulings: Vec<_> = ids.split(',').map(|id| (self.judge)(id.trim())).collect();
        Reply::Text(json!({"rulings": rulings}).to_string())
    }
}

pub fn report(findings: &[Value]) -> Reply {
    Reply::Text(json!({"summary": "Read the change.", "findings": findings}).to_string())
}

pub fn ruling(id: &str, decision: &str) -> Value {
    json!({"id": id, "decision": decision, "reason": "Checked against the code."})
}

/// Every string in a request, each on its own lines.
fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(text_of).collect(),
        Value::Object(fields) => fields.values().map(text_of).collect(),
        _ => String::new(),
    }
}

/// A round 1,000, unless the prompt is so long that the client would take that for a cut.
fn input_tokens(request: &Value) -> usize {
    match text_of(request).len() {
        ..12_000 => 1000,
        bytes => bytes / 2,
    }
}

fn envelope(api: Api, text: &str, input: usize) -> Value {
    match api {
        Api::Anthropic => json!({
            "id": "msg_1", "type": "message", "role": "assistant", "stop_reason": "end_turn",
            "content": [{"type": "text", "text": text}],
            "usage": {"input_tokens": input, "output_tokens": 100},
        }),
        Api::OpenAi => json!({
            "id": "chatcmpl-1", "object": "chat.completion",
            "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}],
            "usage": {"prompt_tokens": input, "completion_tokens": 100},
        }),
        Api::Gemini => json!({
            "candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [{"text": text}]}}],
            "usageMetadata": {"promptTokenCount": input, "candidatesTokenCount": 100},
        }),
    }
}
