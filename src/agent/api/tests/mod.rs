//! The three APIs against a scripted server.

mod editing;
mod errors;
mod replies;
mod tool_loops;

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::agent::fixtures::{self, CLEAN};
use crate::agent::{self, Attempt};
use crate::domain::finding::{Failure, FailureKind, Report, Usage};
use crate::policy::{AgentKind, AgentSpec, Api};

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

/// Reviews against a server that gives these replies in order, and then repeats the last.
async fn review_with(api: Api, script: &[Reply], adjust: impl FnOnce(&mut AgentSpec)) -> Run {
    let mut server = mockito::Server::new_async().await;
    let sent = Arc::new(Mutex::new(Vec::new()));
    for reply in script.iter().cloned() {
        let mock = server.mock("POST", mockito::Matcher::Any).expect(1).with_status(reply.status);
        let mock =
            reply.headers.iter().fold(mock, |mock, (name, value)| mock.with_header(*name, value));
        let sent = Arc::clone(&sent);
        let record = move |request: &mockito::Request| {
            let names = ["authorization", "x-api-key", "x-goog-api-key", "anthropic-version"];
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
    let mut spec = fixtures::spec(api, &format!("{}/proxy/", server.url()));
    adjust(&mut spec);
    let env = [("MODEL_KEY".into(), format!(" {KEY}\n").into())].into();
    let agent = super::prepare(&spec, &env).unwrap();
    let (brief, workspace) = (fixtures::review_brief(), fixtures::workspace());
    let Attempt { result, usage } = agent::review(agent.as_ref(), &spec, &brief, &workspace).await;
    let sent = std::mem::take(&mut *sent.lock().unwrap());
    Run { result, usage, sent }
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
        let run = review_with(api, &[Reply::clean(api)], limit_output).await;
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
fn only_openai_itself_gets_a_cache_key_and_it_ignores_the_diff() {
    use super::wire::{Dialect as _, Request, Tools};
    let key = |diff: &str, is_vendor| {
        let mut brief = fixtures::review_brief();
        brief.diff = diff.into();
        let request = Request {
            model: "m-1",
            is_vendor,
            prompt: &agent::prompt::review(&brief),
            history: &[],
            schema: None,
            tools: Tools::Absent,
            tool_set: agent::tools::ToolSet::Read,
            stream: true,
            max_output_tokens: None,
            old_limit_name: false,
            context_tokens: None,
        };
        super::openai::OpenAi.body(&request)["prompt_cache_key"].take()
    };
    assert!(key("a", true).is_string() && key("a", false).is_null());
    assert_eq!(key("a", true), key("b", true));
}

#[test]
fn a_key_that_is_missing_blank_or_broken_names_its_variable() {
    let spec = fixtures::spec(Api::OpenAi, "http://localhost");
    for value in [None, Some(" \n"), Some("sec\nret")] {
        let env = value.map(|value| ("MODEL_KEY".into(), value.into())).into_iter().collect();
        let failure = super::prepare(&spec, &env).err().unwrap();
        assert_eq!(failure.kind, FailureKind::Unready);
        assert!(failure.message.starts_with("MODEL_KEY ") && failure.message.contains("; set it"));
        assert!(!failure.message.contains("sec\n"));
    }
}
