//! Our requests and our strict server, checked by software that we did not write.

use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use super::clouds::{ROUTES, host_of, review_through};
use super::hosted::{ANTHROPIC, CHAT, GEMINI, RESPONSES, Scene, reviewer, tireless};
use super::*;
use crate::support::models::strict::{Exchange, Quirks, Strict};

/// A program that `scripts/test-model-apis` has installed, with an empty environment.
fn installed(program: &str, home: &tempfile::TempDir) -> Command {
    let routes = std::fs::read_to_string("/proc/net/route").unwrap();
    assert!(routes.lines().count() <= 1, "these tests must have no network but loopback");
    let tools = std::env::var_os("RALLYGATE_TEST_TOOLS").expect("run scripts/test-model-apis");
    let mut command = Command::new(PathBuf::from(tools).join(program));
    command.env_clear().env("HOME", home.path()).current_dir(home).stdin(Stdio::null());
    command
}

/// The exchanges that a server answered, as the checker reads them.
fn recorded(route: &str, host: &str, server: &Strict) -> Vec<Value> {
    let answered = server.exchanges().into_iter().filter(|it| it.status == 200);
    let record = |Exchange { target, headers, body, reply, .. }| json!({"route": route, "host": host, "target": target, "headers": headers, "body": body, "reply": reply});
    answered.map(record).collect()
}

/// What the vendors' own addresses are sent, which a proxy on loopback receives in their place.
fn at_the_vendors() -> Vec<Value> {
    let mut exchanges = Vec::new();
    for (route, host, path, keys) in [
        ("anthropic", "api.anthropic.com", "", ANTHROPIC),
        ("openai", "api.openai.com", "/v1", CHAT),
        ("openai", "api.openai.com", "/v1", &format!("{CHAT}\nprotocol = \"chat\"\ntools = false")),
        ("gemini", "generativelanguage.googleapis.com", "", GEMINI),
    ] {
        for more in ["", "effort = \"xhigh\"\nmax_output_tokens = 20000"] {
            let server = Strict::start(Quirks::OpenAi, tireless);
            let scene = Scene::at(&format!("http://{host}{path}"), &format!("{keys}\n{more}"));
            scene.run().env("HTTP_PROXY", server.url()).finish().exits(0);
            assert_eq!(server.refusals(), [""; 0], "{host}");
            exchanges.extend(recorded(route, host, &server));
        }
    }
    exchanges
}

#[test]
#[ignore = "needs the vendors' SDKs: run scripts/test-model-apis"]
fn the_vendors_sdks_accept_our_requests_and_parse_our_stubs_replies() {
    let home = tempfile::tempdir().unwrap();
    let mut python = installed("sdks/bin/python", &home);
    let mut exchanges = at_the_vendors();
    for (name, quirks, ..) in ROUTES {
        exchanges.extend(recorded(name, &host_of(name), &review_through(name, quirks)));
    }
    // It stays there, for a look at what the checker objects to.
    let file = concat!(env!("CARGO_TARGET_TMPDIR"), "/model-exchanges.json");
    std::fs::write(file, json!(exchanges).to_string()).unwrap();

    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/model-apis/check.py");
    assert!(python.args(["-B", script]).arg(file).status().unwrap().success());
}

/// Ended when dropped.
struct Proxy(Child);

impl Drop for Proxy {
    fn drop(&mut self) {
        if self.0.kill().is_ok() {
            self.0.wait().unwrap();
        }
    }
}

#[test]
#[ignore = "needs LiteLLM: run scripts/test-model-apis"]
fn a_review_with_a_tool_call_completes_through_litellm_on_each_protocol() {
    let (home, upstream) = (tempfile::tempdir().unwrap(), Strict::start(Quirks::OpenAi, reviewer));
    let model = |name, model, path| {
        let params = json!({"model": model, "api_base": format!("{}{path}", upstream.url()), "api_key": "dummy"});
        json!({"model_name": name, "litellm_params": params})
    };
    let models = [
        model("claude", "anthropic/claude-sonnet-5-5", ""),
        model("gpt", "openai/gpt-5.6-terra", "/v1"),
        model("gemini", "gemini/gemini-3.1-pro-preview", "/v1beta"),
    ];
    let key = "sk-dummy-master-key-for-a-test-on-loopback";
    let config = json!({"model_list": models, "general_settings": {"master_key": key}});
    std::fs::write(home.path().join("config.yaml"), config.to_string()).unwrap();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut command = installed("litellm/bin/litellm", &home);
    command.args(["--config", "config.yaml", "--host", "127.0.0.1", "--port", &port.to_string()]);
    let mut proxy = Proxy(command.env("LITELLM_LOCAL_MODEL_COST_MAP", "True").spawn().unwrap());
    // On a busy machine it takes minutes to start, so this waits for as long as it lives.
    while TcpStream::connect(("127.0.0.1", port)).is_err() {
        assert!(proxy.0.try_wait().unwrap().is_none(), "LiteLLM ended");
        std::thread::sleep(std::time::Duration::from_millis(200));
    }
    let review = |keys: &str, path: &str, model: &str| {
        let keys = format!("{keys}\nmodel = \"{model}\"\neffort = \"high\"\ntimeout = \"90s\"");
        Scene::at(&format!("http://127.0.0.1:{port}{path}"), &keys).run().env(KEY_ENV, key).finish()
    };

    let routes = [
        (ANTHROPIC, "", "claude"),
        (RESPONSES, "/v1", "gpt"),
        (GEMINI, "", "gemini"),
        (CHAT, "/v1", "claude"),
        (CHAT, "/v1", "gpt"),
        (CHAT, "/v1", "gemini"),
    ];
    let seen = routes.map(|(keys, path, model)| {
        let before = upstream.exchanges().len();
        let result = review(keys, path, model).result();
        // LiteLLM also asks for a list of models, with no body.
        let mut passed_on = upstream.exchanges().split_off(before);
        passed_on.retain(|it| it.body.is_object());
        let has_effort = |it: &Exchange| it.body.to_string().to_lowercase().contains("\"high\"");
        json!({
            "finding": result["findings"][0]["title"],
            "statuses": passed_on.iter().map(|it| it.status).collect::<Vec<_>>(),
            "effort": passed_on.iter().all(has_effort),
            "cached": result["cost"]["cachedTokens"].as_u64() > Some(0),
        })
    });
    let expected = json!({"finding": "Nothing is charged", "statuses": [200, 200], "effort": true, "cached": true});
    assert!(seen.iter().all(|it| *it == expected), "{:#}", json!(seen));
    let unknown = review(CHAT, "/v1", "absent").result()["reasons"].to_string();
    assert!(unknown.contains("check `model`"), "{unknown}");
}
