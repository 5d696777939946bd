//! What an agent CLI is given to sign in with. A script stands in for the CLI.

use std::fs;

use tempfile::TempDir;

use super::*;

/// Runs a `codex` that fails, saying what it has, for a user with a login if `logged_in`.
fn codex_sees(table: &str, logged_in: bool, env: &[(&str, &str)]) -> Outcome {
    let script = "echo has $(ls ~/.codex) key=$CODEX_API_KEY. >&2; exit 1";
    stand_in("codex", script, table, logged_in, env)
}

fn stand_in(
    cli: &str,
    script: &str,
    table: &str,
    logged_in: bool,
    env: &[(&str, &str)],
) -> Outcome {
    let world = reviewed_by(&format!("cli = \"{cli}\"\nmodel = \"m\"\n{table}"));
    let pull = world.open_pr("Change", CHANGE);
    let home = TempDir::new().unwrap();
    let [bin, state] = ["bin", ".codex"].map(|name| home.path().join(name));
    [&bin, &state].into_iter().try_for_each(fs::create_dir).unwrap();
    let script = format!("#!/bin/sh\n{script}\n");
    // A file that this process has open for writing cannot be run while another test forks.
    fs::write(home.path().join("script"), script).unwrap();
    let mut install = std::process::Command::new("install");
    assert!(install.arg(home.path().join("script")).arg(bin.join(cli)).status().unwrap().success());
    fs::write(state.join("history.jsonl"), "private").unwrap();
    if logged_in {
        fs::write(state.join("auth.json"), r#"{"tokens": {"access_token": "dummy"}}"#).unwrap();
    }
    let path = format!("{}:/usr/bin:/bin", bin.display());
    let mut run = run(&world, &pull).env("HOME", home.path()).env("PATH", path);
    run.command.envs(env.iter().copied());
    run.finish()
}

#[test]
fn without_a_key_a_cli_gets_a_copy_of_its_login_and_nothing_else() {
    assert_failed(&codex_sees("", true, &[]), "has auth.json config.toml key=.");
}

#[test]
fn a_key_takes_the_place_of_the_login_and_is_never_repeated() {
    let outcome = codex_sees("", true, &[("OPENAI_API_KEY", "dummy-key")]);

    assert_failed(&outcome, "has config.toml key=[key].");
    assert!(!format!("{}{}", outcome.stdout, outcome.stderr).contains("dummy-key"));
}

#[test]
fn a_login_is_not_sent_to_another_server() {
    let outcome = codex_sees("base_url = \"http://127.0.0.1:1/v1\"", true, &[]);

    assert_failed(&outcome, "has config.toml key=");
}

#[test]
fn a_logged_out_cli_says_how_to_log_in() {
    assert_failed(&codex_sees("", false, &[]), "or run `codex login`");
}

#[test]
fn a_missing_cli_names_its_install_command() {
    let outcome = codex_sees("", true, &[("PATH", "/nowhere")]);

    assert_failed(&outcome, "npm install --global @openai/codex@");
}

#[test]
fn a_cli_that_is_switched_to_a_cloud_needs_no_key_and_gets_none() {
    let script = "echo $(cat ~/.gemini/settings.json | grep -o vertex-ai) key=$ANTHROPIC_API_KEY$GEMINI_API_KEY. >&2; exit 1";
    for (cli, switch, expected) in [
        ("claude", "CLAUDE_CODE_USE_BEDROCK", "key=."),
        ("gemini", "GOOGLE_GENAI_USE_VERTEXAI", "vertex-ai key=."),
    ] {
        let env =
            [(switch, "true"), ("ANTHROPIC_API_KEY", "dummy-key"), ("GEMINI_API_KEY", "dummy-key")];
        assert_failed(
            &stand_in(cli, script, &format!("env = [\"{switch}\"]"), false, &env),
            expected,
        );
    }
}

#[test]
fn a_cli_whose_provider_refuses_the_effort_runs_again_without_and_says_so() {
    let script = r#"if [ -n "$CLAUDE_CODE_EFFORT_LEVEL" ]; then
          echo '{"type": "result", "is_error": true, "api_error_status": 400, "result": "effort is not supported"}'; exit 1
        fi
        echo '{"type": "result", "subtype": "success", "is_error": false, "structured_output": {"summary": "", "findings": []}}'"#;
    let lost = |table| {
        let outcome =
            stand_in("claude", script, table, false, &[("ANTHROPIC_API_KEY", "dummy-key")]);
        outcome.exits(0).result()["lostAbilities"].as_array().unwrap().len()
    };

    assert_eq!([lost(""), lost("effort = \"max\"")], [0, 1]);
}
