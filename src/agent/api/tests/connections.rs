//! Extra headers and fields, and keys that are renewed.

use super::tool_loops::reads;
use super::*;
use crate::policy::{HeaderValue, RenewedKey};

const API: Api = Api::OpenAi;

fn renewed(key: RenewedKey) -> impl FnOnce(&mut AgentSpec) {
    |spec| {
        let AgentKind::Api { key_env, connection, .. } = &mut spec.kind else { unreachable!() };
        (*key_env, connection.renewed_key) = (None, Some(key));
    }
}

fn shell(script: &str) -> impl FnOnce(&mut AgentSpec) {
    renewed(RenewedKey::Command { program: "sh".into(), args: vec!["-c".into(), script.into()] })
}

fn bearers(run: &Run) -> Vec<&str> {
    run.sent.iter().map(|sent| &sent.headers["authorization"].to_str().unwrap()[7..]).collect()
}

#[tokio::test]
async fn extra_fields_are_merged_into_ours_and_a_refused_one_is_named() {
    let refusal = Reply::error(400, json!({"message": "Unknown field", "param": "labels"}));
    let run = review_with(Api::Gemini, &[refusal], |spec| {
        let body = json!({"generationConfig": {"seed": 1}, "labels": ["a"]});
        connection(spec).body = body.as_object().unwrap().clone();
        connection(spec).query = [("v".into(), "a&b".into())].into();
    })
    .await;

    let config = &run.sent[0].body["generationConfig"];
    assert!(config["seed"] == 1 && config["responseJsonSchema"].is_object());
    assert!(run.sent[0].target.ends_with("?alt=sse&v=a%26b"));
    assert!(run.message().ends_with("check `body` in [agents.ada]"));
}

#[tokio::test]
async fn a_secret_header_comes_from_its_variable_and_is_never_shown() {
    let with_header = |variable: &str| {
        let value = HeaderValue::Secret { env: variable.into() };
        move |spec: &mut AgentSpec| {
            shell("echo other-key")(spec);
            connection(spec).headers = [("x-team".into(), value)].into();
        }
    };
    let run = review_with(API, &[Reply::error(404, json!(KEY))], with_header("MODEL_KEY")).await;
    assert!(run.sent[0].headers["x-team"] == KEY && run.message().contains("(HTTP 404: [key])"));

    let mut spec = fixtures::spec(API, "http://localhost");
    with_header("ABSENT")(&mut spec);
    let failure = Client::new(&spec, &env()).err().unwrap();
    assert!(
        failure.kind == FailureKind::Unready && failure.message.starts_with("ABSENT is not set")
    );
}

#[tokio::test]
async fn a_commands_key_is_shared_until_it_is_refused_or_old() {
    let count = tempfile::NamedTempFile::new().unwrap();
    let script = format!(
        "echo >>{0}; echo token-$(grep -c '' {0})$GITHUB_TOKEN$(pwd)",
        count.path().display()
    );
    let expired = Reply::error(401, json!("expired"));
    let stub = Stub::start(&[reads(API, "src/fee.rs"), expired, Reply::clean(API)]).await;
    let client = stub.client(API, shell(&script));

    assert_eq!(bearers(&stub.review(&client).await), ["token-1/", "token-1/", "token-2/"]);
    assert_eq!(bearers(&stub.review(&client).await), ["token-2/"]);
    tokio::time::pause();
    tokio::time::advance(Duration::from_mins(5)).await;
    tokio::time::resume();
    assert_eq!(bearers(&stub.review(&client).await), ["token-3/"]);
}

#[tokio::test]
async fn a_key_file_is_read_for_each_request() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let stub = Stub::start(&[Reply::clean(API)]).await;
    let client = stub.client(API, renewed(RenewedKey::File(file.path().display().to_string())));
    for (content, key) in [("first\n", "first"), ("\u{feff}second\r\n", "second")] {
        std::fs::write(&file, content).unwrap();
        assert_eq!(bearers(&stub.review(&client).await), [key]);
    }
}

#[tokio::test]
async fn a_key_that_cannot_be_had_names_its_setting_and_shows_no_token() {
    let token = "t".repeat(40);
    for (script, words, requests) in [
        (
            format!("echo {token}; echo Please log in {token} >&2; exit 3"),
            "failed (exit status: 3): Please log in […]",
            0,
        ),
        ("true".into(), "gave no key", 0),
        (format!("echo Token: {token}"), "gave more than one word", 0),
        (format!("echo {token}"), "refused the key (HTTP 401: [key])", 2),
    ] {
        let run = review_with(API, &[Reply::error(401, json!(token))], shell(&script)).await;
        assert_eq!(run.failed(), (FailureKind::Unauthorized, requests));
        let said = run.message();
        assert!(
            said.contains(words) && said.contains("`key_command`") && !said.contains(&token),
            "{said}"
        );
    }
    let absent = RenewedKey::Command { program: "absent-program".into(), args: Vec::new() };
    for key in [absent, RenewedKey::File("/absent/token".into())] {
        let mut spec = fixtures::spec(API, "http://localhost");
        renewed(key)(&mut spec);
        assert_eq!(Client::new(&spec, &env()).err().unwrap().kind, FailureKind::Unready);
    }
}
