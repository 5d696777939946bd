//! Every policy in docs/clouds.md, with its hosts replaced by a strict server and its logins by
//! scripts. Each must find a defect by reading a file, on the route and with the key of its cloud.

use std::os::unix::fs::PermissionsExt as _;

use regex::Regex;

use super::hosted::{Scene, assert_found, reviewer};
use super::*;
use crate::support::models::strict::{Quirks, Strict};
use crate::support::server::Server;

const PAGE: &str = include_str!("../../../docs/clouds.md");
const BEARER_KEY: &str = "authorization: Bearer dummy-key";

/// An agent's name, its server's quirks, where its last request goes, and headers that it has.
pub const ROUTES: [(&str, Quirks, &str, &[&str]); 19] = [
    ("azure", Quirks::OpenAi, "/openai/v1/responses", &["authorization: Bearer from-az"]),
    (
        "azure-dated",
        Quirks::Xai,
        "/openai/deployments/DEPLOYMENT/chat/completions?api-version=2024-10-21",
        &["api-key: dummy-key"],
    ),
    ("foundry", Quirks::OpenAi, "/anthropic/v1/messages", &["authorization: Bearer from-az"]),
    ("bedrock-claude", Quirks::OpenAi, "/anthropic/v1/messages", &[BEARER_KEY]),
    (
        "bedrock-openai",
        Quirks::OpenAi,
        "/openai/v1/responses",
        &["authorization: Bearer from-file"],
    ),
    (
        "claude-aws",
        Quirks::OpenAi,
        "/v1/messages",
        &[BEARER_KEY, "anthropic-workspace-id: WORKSPACE"],
    ),
    (
        "vertex-claude",
        Quirks::OpenAi,
        "/v1/projects/PROJECT/locations/global/publishers/anthropic/models/claude-sonnet-5-6:streamRawPredict",
        &["authorization: Bearer from-gcloud"],
    ),
    (
        "vertex-gemini",
        Quirks::OpenAi,
        "/v1/projects/PROJECT/locations/global/publishers/google/models/gemini-4-carbon:streamGenerateContent?alt=sse",
        &["authorization: Bearer from-gcloud"],
    ),
    (
        "claude-oidc",
        Quirks::OpenAi,
        "/v1/messages",
        &["authorization: Bearer for-job-jwt", "anthropic-beta: oauth-2025-04-20"],
    ),
    ("openai-oidc", Quirks::OpenAi, "/responses", &["authorization: Bearer for-job-jwt"]),
    ("openrouter", Quirks::OpenRouter, "/api/v1/chat/completions", &[BEARER_KEY]),
    ("litellm-claude", Quirks::OpenAi, "/v1/messages", &["x-api-key: dummy-key"]),
    ("litellm-openai", Quirks::OpenAi, "/v1/responses", &[BEARER_KEY]),
    (
        "gateway",
        Quirks::OpenAi,
        "/v1/responses",
        &[BEARER_KEY, "x-gateway-token: dummy-key", "x-team: payments"],
    ),
    ("vllm", Quirks::Vllm, "/v1/chat/completions", &[]),
    ("ollama", Quirks::Ollama, "/v1/chat/completions", &[]),
    ("deepseek", Quirks::DeepSeek, "/chat/completions", &[BEARER_KEY]),
    ("mistral", Quirks::Mistral, "/v1/chat/completions", &[BEARER_KEY]),
    ("xai", Quirks::Xai, "/v1/chat/completions", &[BEARER_KEY]),
];

/// The table of each agent on the page, by name.
fn tables() -> Vec<(&'static str, String)> {
    let samples = PAGE.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let tables = samples.flat_map(|sample| sample.split("[agents.").skip(1));
    tables.map(|table| (table.split(']').next().unwrap(), format!("[agents.{table}"))).collect()
}

/// The host of an agent's `base_url` on the page, if it has one.
pub fn host_of(name: &str) -> String {
    let (_, table) = tables().into_iter().find(|(it, _)| *it == name).unwrap();
    let found = Regex::new(r#"base_url = "\w+://([^/"]+)"#).unwrap().captures(&table);
    found.map(|found| found[1].to_owned()).unwrap_or_default()
}

/// GitHub's issuer of OIDC tokens, and the vendors' exchange of one for a key.
fn logins() -> Server {
    use axum::Json;
    use axum::routing::{get, post};
    let issue = async |headers: axum::http::HeaderMap| {
        assert_eq!(headers["authorization"], "Bearer job-token");
        Json(json!({"value": "job-jwt"}))
    };
    let exchange = async |Json(body): Json<Value>| {
        let jwt = body.get("assertion").unwrap_or(&body["subject_token"]).as_str().unwrap();
        Json(json!({"access_token": format!("for-{jwt}")}))
    };
    Server::start("", |_| axum::Router::new().route("/issue", get(issue)).fallback(post(exchange)))
}

/// Reviews with one agent of the page, and gives the server that it talked to.
pub fn review_through(name: &str, quirks: Quirks) -> Strict {
    let (server, logins) = (Strict::start(quirks, reviewer), logins());
    let (_, table) = tables().into_iter().find(|(it, _)| *it == name).unwrap();
    let origin = Regex::new(r#"https?://[^/"\s]+"#).unwrap();
    let on_loopback = |line: &str| {
        let url = if line.starts_with("base_url") { server.url() } else { &logins.url };
        format!("{}\n", origin.replace_all(line, url))
    };
    let mut table: String = table.lines().map(on_loopback).collect();
    if !table.contains("base_url") {
        table += &format!("base_url = \"{}\"\n", server.url());
    }
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("bedrock-token"), "from-file\n").unwrap();
    for program in ["az", "gcloud"] {
        let path = home.path().join(program);
        std::fs::write(&path, format!("#!/bin/sh\necho from-{program}\n")).unwrap();
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
    }

    let scene = Scene::new(name, &table);
    let mut run = scene.run().env("HOME", home.path());
    run = run.env("PATH", format!("{}:/usr/bin:/bin", home.path().display()));
    run = run.env("ACTIONS_ID_TOKEN_REQUEST_URL", format!("{}/issue?v=1", logins.url));
    run = run.env("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "job-token");
    for found in Regex::new(r#"env = "(\w+)""#).unwrap().captures_iter(&table) {
        run = run.env(&found[1], "dummy-key");
    }
    assert_found(run.finish());
    server
}

#[test]
fn each_policy_of_the_manual_reviews_with_tools_on_its_own_route() {
    let names: Vec<&str> = tables().into_iter().map(|(name, _)| name).collect();
    assert_eq!(names, ROUTES.map(|(name, ..)| name));
    for (name, quirks, target, headers) in ROUTES {
        let server = review_through(name, quirks);

        let last = server.exchanges().pop().unwrap();
        assert_eq!(last.target, target, "{name}");
        let sent: Vec<String> =
            last.headers.iter().map(|(name, value)| format!("{name}: {value}")).collect();
        assert!(
            headers.iter().all(|header| sent.contains(&header.to_string())),
            "{name}: {sent:?}"
        );
        let keys = ["authorization", "api-key", "x-api-key", "x-goog-api-key"];
        assert!(keys.iter().filter(|it| last.headers.contains_key(**it)).count() <= 1, "{name}");
        // The gateway is told nothing of its protocol, and Mistral nothing of `stream_options`.
        assert_eq!(
            server.refusals().len(),
            usize::from(["gateway", "mistral"].contains(&name)),
            "{name}"
        );
    }
}
