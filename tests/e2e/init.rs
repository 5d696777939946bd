//! `init` writes a policy that works and the shipped workflow, and overwrites nothing.

use serde_json::json;

use crate::support::checkout::Checkout;
use crate::support::github::GitHub;
use crate::support::run::Invocation;
use crate::support::traffic::Traffic;

fn cloned_from(origin: &str) -> Checkout {
    let checkout = Checkout::new();
    checkout.git(&["remote", "add", "origin", origin]);
    checkout
}

fn within(checkout: &Checkout, args: &[&str]) -> Invocation {
    let mut invocation = Invocation::new(args, Traffic::default());
    invocation.command.current_dir(checkout.path());
    invocation
}

fn read(checkout: &Checkout, path: &str) -> String {
    std::fs::read_to_string(checkout.path().join(path)).unwrap()
}

#[test]
fn each_forge_is_told_by_its_origin_and_gets_its_example_at_the_root() {
    for (origin, path, example) in [
        ("git@github.test:acme/app.git", ".github/workflows/rallygate.yml", "github/rallygate.yml"),
        ("https://gitea.test/acme/app", ".gitea/workflows/rallygate.yml", "gitea/rallygate.yml"),
        ("https://gitlab.test/a/b/app.git", ".gitlab-ci.yml", "gitlab/simple.gitlab-ci.yml"),
    ] {
        let checkout = cloned_from(origin);
        checkout.write("src/main.rs", "");
        let mut init = within(&checkout, &["init", "--json"]);
        init.command.current_dir(checkout.path().join("src"));

        let json = init.finish().exits(0).json();

        assert_eq!(json["written"], json!([".rallygate.toml", path]));
        let shipped = format!("{}/examples/{example}", env!("CARGO_MANIFEST_DIR"));
        let written = read(&checkout, path);
        assert!(std::fs::read_to_string(shipped).unwrap().starts_with(&written));
        assert!(written.contains("rallygate/rallygate") && !written.contains("make test"));
    }
}

#[test]
fn a_server_whose_name_says_nothing_is_asked_what_it_is() {
    let gitea = crate::support::gitea::Gitea::start();
    let (_, url) = crate::support::forge::Forge::variables(&*gitea).remove(0);

    let json = within(&cloned_from(&url), &["init", "--json"]).finish().exits(0).json();

    assert_eq!(json["forge"], "gitea");
}

#[test]
fn the_policy_seats_the_providers_whose_keys_are_set_and_holds_no_key() {
    for keys in
        [&[][..], &["OPENAI_API_KEY"], &["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"]]
    {
        let checkout = Checkout::new();
        let mut init = within(&checkout, &["init", "--json"]);
        init.command.envs(keys.iter().map(|key| (key, "a-dummy-secret")));

        let outcome = init.finish().exits(0);

        assert_eq!(outcome.json()["keys"], json!(keys));
        assert_eq!(outcome.json()["written"], json!([".rallygate.toml"]));
        assert!(!(read(&checkout, ".rallygate.toml") + &outcome.stdout).contains("a-dummy-secret"));
        checkout.commit("Start", &[]);
        checkout.git(&["switch", "--quiet", "--create", "topic"]);
        checkout.commit("Change", &[("a.txt", "a\n")]);
        // With no key in its own environment, this reads the policy and can call nobody.
        let status = within(&checkout, &["status", "--json"]).env("PATH", "/nowhere").finish();
        let required = [json!([]), json!(["openai"]), json!(["claude", "openai"])];
        assert_eq!(status.exits(0).json()["required"], required[keys.len().min(2)]);
    }
}

#[test]
fn what_exists_is_kept_and_gitlabs_file_gets_the_lines_to_add() {
    let checkout = cloned_from("https://gitlab.test/acme/app");
    checkout.write(".gitlab-ci.yml", "mine: {}\n");
    std::os::unix::fs::symlink("elsewhere", checkout.path().join(".rallygate.toml")).unwrap();

    let outcome = within(&checkout, &["init"]).finish().exits(0);

    assert_eq!(read(&checkout, ".gitlab-ci.yml"), "mine: {}\n");
    assert!(!checkout.path().join("elsewhere").exists());
    assert!(outcome.stdout.contains("kept  .rallygate.toml"));
    assert!(outcome.stdout.contains("1. Merge this into .gitlab-ci.yml:\n\n   include:"));
    assert!(outcome.stdout.contains("Pipelines must succeed"));
}

#[test]
fn hardened_adds_the_relay_and_says_that_a_plain_workflow_is_in_the_way() {
    let github = GitHub::start();
    let checkout = cloned_from(&format!("{}/{}", github.url(), GitHub::REPOSITORY));
    within(&checkout, &["init", "--forge", "github"]).finish().exits(0);

    let outcome = within(&checkout, &["init", "--forge", "github", "--hardened"]).finish().exits(0);

    assert!(outcome.stdout.contains("wrote .github/workflows/rallygate-relay.yml"));
    assert!(outcome.stdout.contains("rallygate.yml is not the hardened one"));
}

#[test]
fn on_gitea_workflows_that_are_in_the_github_folder_are_not_hidden_by_a_new_one() {
    let checkout = Checkout::new();
    checkout.write(".github/workflows/test.yml", "");

    within(&checkout, &["init", "--forge", "gitea"]).finish().exits(0);

    assert!(read(&checkout, ".github/workflows/rallygate.yml").contains("pull_request_target"));
    assert!(!checkout.path().join(".gitea").exists());
}

#[test]
fn what_cannot_be_set_up_is_refused_before_anything_is_written() {
    let checkout = cloned_from("https://gitea.test/acme/app");
    within(&checkout, &["init", "--hardened"]).finish().exits(2);
    assert_eq!(checkout.git(&["status", "--porcelain"]), "");

    let outside = Invocation::new(&["init"], Traffic::default()).finish();
    assert!(outside.code != 0 && outside.stderr.contains("git"), "{outside}");
}
