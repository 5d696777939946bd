//! An author's real tools: the official MCP client, Claude Code as a client, pre-commit, git-crypt
//! and git-lfs.

use std::process::Command;
use std::sync::{Arc, Mutex};

use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::cli_stub::{anthropic_turn, event_stream};
use super::real_tools::{folder, with_tools};
use crate::contract::change::faulty;
use crate::contract::fix::has;
use crate::contract::talking_back::rejection;
use crate::local::before_push::the_hook_stops_only_a_blocker;
use crate::support::checkout::{Checkout, isolated};
use crate::support::models::ruling;
use crate::support::server::Server;
use crate::support::world::World;

const BINARY: &str = env!("CARGO_BIN_EXE_rallygate");
const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A branch with a blocker, which the judge accepts at first and rejects when asked again.
fn disputable() -> World {
    let (world, rulings) = (World::local(), Mutex::new(0));
    faulty(&world);
    world.judge.rules_with(move |id| {
        *rulings.lock().unwrap() += 1;
        if *rulings.lock().unwrap() == 1 { ruling(id, "accepted") } else { rejection(id) }
    });
    world
}

/// Runs a shell script in the checkout, with the environment that the binary would get.
fn in_checkout(world: &World, script: &str) -> String {
    let binary = with_tools(world.rallygate(&[]));
    let mut shell = Command::new("/bin/sh");
    shell.args(["-ec", script]).current_dir(world.checkout.path()).env_clear();
    shell.envs(binary.command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let output = shell.stdin(std::process::Stdio::null()).output().unwrap();
    let said = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{said}{}", String::from_utf8_lossy(&output.stderr));
    said
}

#[test]
#[ignore = "needs the MCP SDK: run scripts/test-real-tools"]
fn the_official_client_goes_from_review_to_dispute_to_approved() {
    let script = format!("python '{ROOT}/tests/authors/mcp_client.py' '{BINARY}'");
    let seen: Value = serde_json::from_str(&in_checkout(&disputable(), &script)).unwrap();

    assert_eq!(seen["tools"], json!(["review", "status", "findings", "dispute", "needs-me"]));
    let results = seen["results"].as_array().unwrap();
    let outline = Value::from_iter(results.iter().map(|it| json!([it["isError"], it["state"]])));
    // The gate itself has not run, and a review counts for none.
    let expected = json!([
        [false, "CHANGES"],
        [true, null],
        [false, "APPROVED"],
        [false, "PENDING"],
        [false, "PENDING"],
        [false, null]
    ]);
    assert_eq!(outline, expected);
    has(&results[1]["results"][0]["error"].to_string(), &["Open now: F1."]);
}

#[test]
#[ignore = "needs the agent CLIs: run scripts/test-real-tools"]
fn claude_code_lists_the_tools_and_calls_them() {
    let requests = Arc::<Mutex<Vec<Value>>>::default();
    let log = requests.clone();
    let model = async move |Json(request): Json<Value>| {
        let turn = request["messages"].to_string().matches("\"tool_result\"").count();
        log.lock().unwrap().push(request);
        let calls = [
            ("mcp__rallygate__review", json!({"work": "committed"})),
            ("mcp__rallygate__dispute", json!({"finding": "F1", "reason": "It is a rebate"})),
        ];
        event_stream(&anthropic_turn(calls.get(turn).cloned(), turn))
    };
    let server = Server::start("", |_| Router::new().fallback(post(model)));

    in_checkout(
        &disputable(),
        &format!(
            "export ANTHROPIC_API_KEY=dummy ANTHROPIC_BASE_URL={} CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
             export ENABLE_TOOL_SEARCH=false
             claude mcp add rallygate -- '{BINARY}' mcp
             mkdir -p .claude/skills/rallygate && '{BINARY}' print skill >.claude/skills/rallygate/SKILL.md
             claude -p 'Get it through' --allowedTools mcp__rallygate",
            server.url
        ),
    );

    let last = requests.lock().unwrap().pop().unwrap();
    has(&last["tools"].to_string(), &["mcp__rallygate__needs-me", "mcp__rallygate__findings"]);
    has(
        &last.to_string(),
        &[
            "Get a change through rallygate",
            r#"\"state\":\"CHANGES\""#,
            r#"\"state\":\"APPROVED\""#,
        ],
    );
}

#[test]
#[ignore = "needs pre-commit: run scripts/test-real-tools"]
fn the_hook_runs_under_pre_commit() {
    let hooks = Checkout::new();
    std::fs::create_dir(hooks.path().join("examples")).unwrap();
    for file in [".pre-commit-hooks.yaml", "examples/pre-push"] {
        std::fs::copy(format!("{ROOT}/{file}"), hooks.path().join(file)).unwrap();
    }
    hooks.commit("Ship the hook", &[]);
    let (repo, rev) = (hooks.path(), hooks.git(&["rev-parse", "HEAD"]));
    let config = json!({"repos": [{"repo": repo, "rev": rev, "hooks": [{"id": "rallygate"}]}]});

    the_hook_stops_only_a_blocker(|world, prepare| {
        world.commit_to_main("Use the hook", &[(".pre-commit-config.yaml", &config.to_string())]);
        let mut install = Command::new(folder().join("venv/bin/pre-commit"));
        install.args(["install", "--hook-type=pre-push"]).current_dir(world.checkout.path());
        prepare(install.env_clear().envs(isolated()));
        assert!(install.output().unwrap().status.success());
    });
}

#[test]
#[ignore = "needs git-crypt and git-lfs: run scripts/test-real-tools"]
fn what_git_crypt_and_git_lfs_would_not_store_stays_on_the_machine() {
    let world = World::local();
    for set_up in [&["git-crypt", "init"][..], &["git", "lfs", "install", "--local", "--skip-repo"]]
    {
        let mut tool = Command::new(set_up[0]);
        tool.args(&set_up[1..]).current_dir(world.checkout.path()).env_clear().envs(isolated());
        assert!(tool.output().unwrap().status.success(), "{set_up:?}");
    }
    let attributes = "*.env filter=git-crypt diff=git-crypt\n*.dat filter=lfs -text\n";
    world.commit_to_main(
        "Filter",
        &[(".gitattributes", attributes), ("a.env", "clear=1\n"), ("a.dat", "bulk 1\n")],
    );
    for (path, text) in [
        ("a.env", "clear=2\n"),
        ("b.env", "clear=3\n"),
        ("a.dat", "bulk 2\n"),
        ("a.rs", "code();\n"),
    ] {
        world.checkout.write(path, text);
    }

    let run = world.rallygate(&["review"]).finish().exits(0);

    let prompts = world.gpt.prompts().concat();
    assert!(
        prompts.contains("+ code();") && !prompts.contains("clear=") && !prompts.contains("bulk ")
    );
    has(&run.stdout, &["not read: a.env", "not read: b.env", "not read: a.dat"]);
}
