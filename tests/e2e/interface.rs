//! Targets, flags, variables and JSON fields whose loss no scenario would notice.

use std::os::unix::fs::PermissionsExt as _;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::contract::change::{FAULTY, PATH, TITLE, faulty, sound};
use crate::support::forge::User;
use crate::support::github::GitHub;
use crate::support::run::Invocation;
use crate::support::sweep::ONE_CALL;
use crate::support::traffic::Traffic;
use crate::support::world::{PANEL, World};

const SECURITY: &str = "[roles.security]\nusers = [\"carol\"]\nrequired = true\n";

/// Each field of `expected` is in `actual`, which may have more.
#[track_caller]
fn assert_has(actual: &Value, expected: Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(actual.get(name), Some(value), "{name}");
    }
}

#[test]
fn run_and_status_print_every_promised_field() {
    let world = World::local();
    world.set_policy(&format!("{PANEL}ignore = [\"*.lock\"]\n{SECURITY}"));
    let base = world.checkout.git(&["rev-parse", "main"]);
    world.checkout.write("app.lock", "pinned\n");
    let pr = faulty(&world);

    let run = world.run(&pr).json();
    let status = world.rallygate(&["status", "--json", &pr.branch]).finish().exits(0).json();

    let gate = json!({
        "v": 1, "subject": pr.branch, "head": pr.head(), "base": base, "rally": 1,
        "state": "CHANGES", "required": ["claude", "gpt", "security"], "approvals": ["gpt"],
        "changes": ["claude"], "pendingRequired": ["security"],
        "unreviewed": [{"path": "app.lock", "reason": "ignored"}],
    });
    assert_has(&status, gate);
    let finding = json!({
        "id": "F1", "severity": "blocker", "state": "open", "path": PATH, "line": 2,
        "quote": "price - tax", "title": TITLE, "reviewers": ["claude"], "needsHuman": false,
        "body": format!("{TITLE}, so the caller gets a wrong result."),
    });
    assert_has(&status["findings"][0], finding);
    assert!(status["reasons"][0].as_str().unwrap().starts_with("Fix F1"));
    let result = &run["results"][0];
    assert_has(result, status);
    assert_eq!((&run["v"], &result["suppressed"]), (&json!(1), &json!([])));
    assert!(result["actions"].as_array().unwrap().iter().any(|it| it["kind"] == "call"));
}

#[test]
fn every_form_of_a_target_names_its_pull_request() {
    let github = GitHub::start();
    let world = World::on(github.clone());
    let _pulls = world.open_notes(3, true);
    let served = |targets: &[&str]| world.sweep(&[&["--dry-run"], targets].concat());
    let url = format!("{}/{}/pull/2/files", github.url(), GitHub::REPOSITORY);

    for target in ["2", "#2", "!2", "alice/app#2", &url] {
        assert_eq!(served(&[target]).exits(0).subjects("results"), [2], "{target}");
    }
    assert_eq!(served(&["3", "1"]).exits(0).subjects("results"), [3, 1]);
    served(&["alice/other#2"]).exits(1);
}

#[test]
fn the_repository_and_the_forge_come_from_a_flag_a_variable_or_the_origin() {
    let github = GitHub::start();
    let world = World::on(github.clone());
    let _pull = world.open_notes(1, true);
    let url = format!("{}/{}", github.url(), GitHub::REPOSITORY);
    let status = |flags: &[&str]| world.rallygate(&[&["status", "1"], flags].concat());

    status(&[]).env("RALLYGATE_REPO", ".").finish().exits(2);
    status(&["--repo", &url]).env("RALLYGATE_REPO", ".").finish().exits(0);
    status(&[]).env("RALLYGATE_FORGE", "local").finish().exits(2);
    status(&["--forge", "github"]).env("RALLYGATE_FORGE", "local").finish().exits(0);

    world.checkout.git(&["remote", "add", "origin", &url]);
    let mut in_clone = status(&[]).without("RALLYGATE_REPO");
    in_clone.command.current_dir(world.checkout.path());
    assert!(in_clone.finish().exits(0).stdout.starts_with("alice/app#1: PENDING"));
}

#[test]
fn a_policy_comes_from_a_flag_a_variable_or_the_default_branch() {
    let (world, files) = (World::local(), TempDir::new().unwrap());
    sound(&world);
    let [flag, variable] = ["gemini", "gpt"].map(|seat| {
        let (path, rules) = (files.path().join(seat), format!("[review]\nrequired = [\"{seat}\"]"));
        std::fs::write(&path, world.policy(&rules)).unwrap();
        path.to_str().unwrap().to_owned()
    });
    let required = |flags: &[&str], variable: &str| {
        let status = world.rallygate(&[&["status", "--json"], flags].concat());
        status.env("RALLYGATE_POLICY", variable).finish().exits(0).json()["required"].take()
    };

    assert_eq!(required(&[], ""), json!(["claude", "gpt"]));
    assert_eq!(required(&[], &variable), json!(["gpt"]));
    assert_eq!(required(&["--policy", &flag], &variable), json!(["gemini"]));
}

/// Only `status`, which calls no agent: these have their vendors' addresses.
#[test]
fn with_no_policy_a_key_or_a_logged_in_cli_gives_a_seat() {
    let (world, home) = (World::local(), TempDir::new().unwrap());
    world.checkout.git(&["rm", "--quiet", ".rallygate.toml"]);
    world.commit_to_main("Drop the policy", &[]);
    sound(&world);
    let (program, state) = (home.path().join("codex"), home.path().join(".codex"));
    std::fs::write(&program, "#!/bin/sh\nexit 1\n").unwrap();
    std::fs::set_permissions(&program, std::fs::Permissions::from_mode(0o755)).unwrap();
    let required = |key: &str| {
        let status = world.rallygate(&["status", "--json"]).env("GEMINI_API_KEY", key);
        status.env("HOME", home.path()).env("PATH", home.path()).finish().json()["required"].take()
    };

    assert_eq!(required(""), json!([]));
    assert_eq!(required("a-dummy-key"), json!(["gemini"]));
    std::fs::create_dir(&state).unwrap();
    std::fs::write(state.join("auth.json"), r#"{"tokens": {"access_token": "dummy"}}"#).unwrap();
    assert_eq!(required(""), json!(["codex"]));
}

#[test]
fn each_forge_gets_its_own_token_unless_ours_is_set() {
    let (mut server, sent) = (mockito::Server::new(), Arc::new(Mutex::new(String::new())));
    for method in ["GET", "POST"] {
        let sent = sent.clone();
        let refuse = move |request: &mockito::Request| {
            for value in
                ["authorization", "private-token"].iter().flat_map(|it| request.header(*it))
            {
                sent.lock().unwrap().push_str(value.to_str().unwrap());
            }
            401
        };
        server.mock(method, mockito::Matcher::Any).with_status_code_from_request(refuse).create();
    }
    let (repo, forges) = (format!("{}/acme/app", server.url()), ["github", "gitlab", "gitea"]);
    let tokens_sent = |forge: &str, ours: &str| {
        let args = ["status", "1", "--json", "--repo", &repo, "--forge", forge];
        let mut status = Invocation::new(&args, Traffic::default()).env("RALLYGATE_TOKEN", ours);
        let variable = |it: &str| (format!("{}_TOKEN", it.to_uppercase()), format!("of-{it}"));
        status.command.envs(forges.map(variable));
        assert_eq!(status.finish().exits(1).json()["error"]["code"], "unauthorized");
        let sent = std::mem::take(&mut *sent.lock().unwrap());
        let owners = forges.into_iter().chain(["rallygate"]);
        owners.filter(|owner| sent.contains(&format!("of-{owner}"))).collect::<Vec<_>>()
    };

    for forge in forges {
        assert_eq!(tokens_sent(forge, ""), [forge]);
        assert_eq!(tokens_sent(forge, "of-rallygate"), ["rallygate"]);
    }
}

#[test]
fn an_objection_keeps_its_role_and_its_note() {
    let world = World::on(GitHub::start());
    world.set_policy(&format!(
        "{ONE_CALL}{SECURITY}[roles.ops]\nusers = [\"carol\"]\nrequired = true\n"
    ));
    let pr = sound(&world);
    let reasons = || world.run(&pr).result()["reasons"].to_string();

    pr.comment(User::Carol, "/rally changes security too weak");
    assert!(reasons().contains("asks for changes for `security`: too weak."));

    let verdict = ["verdict", "1", "changes", "--role", "ops", "--note", "too slow"];
    world.rallygate_as(User::Carol, &verdict).finish().exits(0);
    assert!(reasons().contains("`ops`: too slow."));
}

#[test]
fn answers_that_do_not_fit_in_a_comment_are_counted() {
    let world = World::on(GitHub::start());
    let pr = world.open_notes(1, true).remove(0);
    pr.comment(User::Carol, &(1..=12).map(|n| format!("/rally typo{n}\n")).collect::<String>());

    world.run(&pr);

    assert!(pr.bot_comments().iter().any(|it| it.body.contains("leaves out 2 more answers")));
}

#[test]
fn a_sweep_with_check_exits_by_the_gates_that_have_not_moved_too() {
    let world = World::on(GitHub::start());
    let _pulls = world.open_notes(5, true);
    world.settle();
    assert_ne!(world.sweep(&[]).exits(0).subjects("suppressed"), [0; 0]);

    let checked = world.sweep(&["--check"]).exits(4).wrote_nothing();

    assert_eq!((checked.subjects("results").len(), checked.subjects("suppressed").len()), (5, 0));
}

#[test]
fn review_reads_no_other_working_tree_than_the_one_that_is_named() {
    let world = World::local();
    world.checkout.write(PATH, FAULTY);
    let mut review = world.rallygate(&["review"]).env("RALLYGATE_REPO", "/no/such/checkout");
    review.command.current_dir(world.checkout.path());

    review.finish().exits(2);

    assert_eq!(world.model_calls(), 0);
}
