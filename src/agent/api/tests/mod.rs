//! The model APIs against a scripted server.

mod connections;
mod editing;
mod errors;
mod features;
mod replies;
mod responses;
mod tool_loops;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use super::Client;
use super::retry::Pace;
use crate::agent::fixtures::{self, CLEAN};
use crate::agent::interface::Env;
use crate::agent::{self, Attempt};
use crate::domain::finding::{Failure, FailureKind, LostAbility, Report, Usage};
use crate::policy::{AgentKind, AgentSpec, Api, Connection, Effort};

const APIS: [Api; 3] = [Api::Anthropic, Api::OpenAi, Api::Gemini];
const KEY: &str = "dummy-key-123";

#[derive(Clone)]
struct Reply {
    status: usize,
    headers: Vec<(&'static str, &'static str)>,
    body: String,
}

impl Reply {
    fn ok(body: impl ToString) -> Self {
        Self { status: 200, headers: Vec::new(), body: body.to_string() }
    }

    /// An error that invites a retry at once, so that no test waits.
    fn error(status: usize, error: Value) -> Self {
        Self { status, ..Self::ok(json!({"error": error})) }.header("retry-after-ms", "1")
    }

    fn events(events: &[Value]) -> Self {
        Self::ok(events.iter().map(|event| format!("data: {event}\n\n")).collect::<String>())
    }

    fn header(mut self, name: &'static str, value: &'static str) -> Self {
        self.headers = vec![(name, value)];
        self
    }

    fn stopped(api: Api, text: &str, reason: &str) -> Self {
        Self::ok(match api {
            Api::Anthropic => {
                json!({"content": [{"type": "text", "text": text}], "stop_reason": reason})
            }
            Api::OpenAi => {
                json!({"choices": [{"message": {"content": text}, "finish_reason": reason}]})
            }
            Api::Gemini => {
                json!({"candidates": [{"content": {"parts": [{"text": text}]}, "finishReason": reason}]})
            }
        })
    }

    fn says(api: Api, text: &str) -> Self {
        Self::stopped(api, text, ["end_turn", "stop", "STOP"][api as usize])
    }

    fn clean(api: Api) -> Self {
        Self::says(api, CLEAN)
    }
}

struct Sent {
    target: String,
    headers: reqwest::header::HeaderMap,
    body: Value,
}

struct Run {
    result: Result<Report, Failure>,
    usage: Usage,
    lost: Vec<LostAbility>,
    sent: Vec<Sent>,
}

impl Run {
    /// The failure's kind, and how many requests it took.
    fn failed(&self) -> (FailureKind, usize) {
        (self.result.as_ref().unwrap_err().kind, self.sent.len())
    }

    fn message(&self) -> &str {
        &self.result.as_ref().unwrap_err().message
    }

    /// How many requests it took to get the report.
    fn passed(&self) -> usize {
        assert_eq!(self.result.as_ref().unwrap().summary, "Charges cards.");
        self.sent.len()
    }
}

async fn review(api: Api, script: &[Reply]) -> Run {
    review_with(api, script, |_| {}).await
}

async fn review_with(api: Api, script: &[Reply], adjust: impl FnOnce(&mut AgentSpec)) -> Run {
    let stub = Stub::start(script).await;
    stub.review(&stub.client(api, adjust)).await
}

/// A server that gives its replies in order, and then repeats the last.
struct Stub {
    server: mockito::ServerGuard,
    sent: Arc<Mutex<Vec<Sent>>>,
}

impl Stub {
    async fn start(script: &[Reply]) -> Self {
        let mut server = mockito::Server::new_async().await;
        let sent = Arc::new(Mutex::new(Vec::new()));
        for reply in script.iter().cloned() {
            let mock =
                server.mock("POST", mockito::Matcher::Any).expect(1).with_status(reply.status);
            let mock = reply
                .headers
                .iter()
                .fold(mock, |mock, (name, value)| mock.with_header(*name, value));
            let sent = Arc::clone(&sent);
            let record = move |request: &mockito::Request| {
                let names =
                    ["authorization", "x-api-key", "x-goog-api-key", "anthropic-version", "x-team"];
                let header = |name: &'static str| {
                    Some((name.parse().ok()?, (*request.header(name).first()?).clone()))
                };
                sent.lock().unwrap().push(Sent {
                    target: request.path_and_query().into(),
                    headers: names.into_iter().filter_map(header).collect(),
                    body: serde_json::from_slice(request.body().unwrap()).unwrap(),
                });
                reply.body.clone().into_bytes()
            };
            mock.with_body_from_request(record).create_async().await;
        }
        Self { server, sent }
    }

    fn client(&self, api: Api, adjust: impl FnOnce(&mut AgentSpec)) -> Client {
        let mut spec = fixtures::spec(api, &format!("{}/proxy/", self.server.url()));
        adjust(&mut spec);
        hurried(&spec)
    }

    async fn review(&self, client: &Client) -> Run {
        self.review_of(client, fixtures::review_brief().diff).await
    }

    async fn review_of(&self, client: &Client, diff: String) -> Run {
        let (mut brief, workspace) = (fixtures::review_brief(), fixtures::workspace());
        brief.diff = diff;
        let Attempt { result, activity } =
            agent::review(client, client.spec(), &brief, &workspace).await;
        let sent = std::mem::take(&mut *self.sent.lock().unwrap());
        Run { result, usage: activity.usage, lost: activity.lost, sent }
    }
}

fn env() -> Env {
    let key = format!(" {KEY}\n");
    let variables =
        [("MODEL_KEY", &*key), ("PATH", "/usr/bin:/bin"), ("GITHUB_TOKEN", "forge-token")];
    variables.map(|(name, value)| (name.into(), value.into())).into()
}

/// A client whose own waits take no time.
fn hurried(spec: &AgentSpec) -> Client {
    let mut client = Client::new(spec, &env()).unwrap();
    client.pace = Pace { first_wait: Duration::ZERO, ..Pace::default() };
    client
}

fn connection(spec: &mut AgentSpec) -> &mut Connection {
    let AgentKind::Api { connection, .. } = &mut spec.kind else { unreachable!() };
    connection
}

fn without_tools(spec: &mut AgentSpec) {
    let AgentKind::Api { tools, .. } = &mut spec.kind else { unreachable!() };
    *tools = false;
}

fn objection(words: &str) -> Reply {
    Reply::error(400, json!({"message": words}))
}

fn limit_output(spec: &mut AgentSpec) {
    let AgentKind::Api { max_output_tokens, .. } = &mut spec.kind else { unreachable!() };
    *max_output_tokens = Some(777);
}

#[tokio::test]
async fn each_api_gets_its_own_route_key_header_schema_field_and_limit() {
    let expected = [
        ("/proxy/v1/messages", "x-api-key", "/output_config/format/schema", "/max_tokens"),
        (
            "/proxy/chat/completions",
            "authorization",
            "/response_format/json_schema/schema",
            "/max_tokens",
        ),
        (
            "/proxy/v1beta/models/m-1:streamGenerateContent?alt=sse",
            "x-goog-api-key",
            "/generationConfig/responseJsonSchema",
            "/generationConfig/maxOutputTokens",
        ),
    ];
    for (api, (target, header, schema, limit)) in APIS.into_iter().zip(expected) {
        let run = review_with(api, &[Reply::clean(api)], |spec| {
            limit_output(spec);
            without_tools(spec);
        })
        .await;
        assert_eq!(run.passed(), 1);
        let sent = &run.sent[0];
        assert_eq!(sent.target, target);
        assert_eq!(sent.headers[header].to_str().unwrap().trim_start_matches("Bearer "), KEY);
        assert_eq!(sent.body.pointer(schema), Some(&agent::answer::schema::review()));
        assert_eq!(sent.body.pointer(limit), Some(&json!(777)));
        assert_eq!(sent.body.get("prompt_cache_key"), None);
    }
}

#[test]
fn openais_own_address_gets_responses_and_a_cache_key_that_ignores_the_diff() {
    use super::wire::{Format, Protocol, Request, Tools};
    let body = |url: &str, diff: &str| {
        let client = hurried(&fixtures::spec(Api::OpenAi, url));
        let (mut brief, abilities) = (fixtures::review_brief(), client.abilities());
        brief.diff = diff.into();
        let request = Request {
            protocol: client.protocol(&abilities),
            model: "m-1",
            is_vendor: client.server.is_vendor,
            abilities: &abilities,
            prompt: &agent::prompt::review(&brief),
            history: &[],
            format: Format::Free,
            tools: Tools::Absent,
            tool_set: agent::tools::ToolSet::Read,
            effort: None,
            max_output_tokens: None,
            context_tokens: None,
            continuation: None,
        };
        (
            request.protocol,
            super::dialect::of(request.protocol).body(&request)["prompt_cache_key"].take(),
        )
    };
    let own = body("https://api.openai.com/v1", "a");
    assert!(own.0 == Protocol::Responses && own.1.is_string());
    assert_eq!(body("https://eu.api.openai.com/v1", "b"), own);
    assert_eq!(body("https://notapi.openai.com/v1", "a"), (Protocol::Chat, Value::Null));
}

#[test]
fn a_key_that_is_missing_blank_or_broken_names_its_variable() {
    let spec = fixtures::spec(Api::OpenAi, "http://localhost");
    for value in [None, Some(" \n"), Some("sec\nret")] {
        let env = value.map(|value| ("MODEL_KEY".into(), value.into())).into_iter().collect();
        let failure = Client::new(&spec, &env).err().unwrap();
        assert_eq!(failure.kind, FailureKind::Unready);
        assert!(failure.message.starts_with("MODEL_KEY ") && failure.message.contains("; set it"));
        assert!(!failure.message.contains("sec\n"));
    }
}
