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

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

fn within(checkout: &Checkout, args: &[&str]) -> Invocation {
    let mut invocation = Invocation::new(args, Traffic::default());
    invocation.command.current_dir(checkout.path());
    if args[0] == "init" && !args.contains(&"--from") {
        invocation.command.arg(format!("--from=Acme/gate@{COMMIT}"));
    }
    invocation
}

fn read(checkout: &Checkout, path: &str) -> String {
    std::fs::read_to_string(checkout.path().join(path)).unwrap()
}

#[test]
fn each_forge_is_told_by_its_origin_and_gets_its_example_at_the_root() {
    for (origin, path, pin) in [
        ("git@github.test:acme/app.git", ".github/workflows/rallygate.yml", "uses: Acme/gate@"),
        (
            "https://gitea.test/acme/app",
            ".gitea/workflows/rallygate.yml",
            "uses: https://github.com/Acme/gate@",
        ),
        (
            "https://gitlab.test/a/b/app.git",
            ".gitlab-ci.yml",
            "remote: https://raw.githubusercontent.com/Acme/gate/",
        ),
    ] {
        let checkout = cloned_from(origin);
        checkout.write("src/main.rs", "");
        let mut init = within(&checkout, &["init", "--json"]);
        init.command.current_dir(checkout.path().join("src"));

        let json = init.finish().exits(0).json();

        assert_eq!(json["written"], json!([".rallygate.toml", path]));
        let written = read(&checkout, path);
        assert!(written.contains(&format!("{pin}{COMMIT}")), "{written}");
        assert!(
            ["OWNER", "COMMIT\n", "IMAGE", "make test"]
                .iter()
                .all(|it| !written.replace("CODEOWNERS", "").contains(it)),
            "{written}"
        );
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

#[test]
fn without_from_it_pins_the_binarys_own_source_or_else_asks() {
    let checkout = cloned_from("https://gitea.test/acme/app");
    let mut init = Invocation::new(&["init"], Traffic::default());
    init.command.current_dir(checkout.path());

    let outcome = init.finish();

    match env!("RALLYGATE_BUILT_FROM").rsplit_once('@') {
        Some((_, commit)) if outcome.code == 0 => {
            assert!(read(&checkout, ".gitea/workflows/rallygate.yml").contains(commit));
        }
        _ => {
            assert!(outcome.exits(2).stderr.contains("--from OWNER/REPO@COMMIT"));
            assert_eq!(checkout.git(&["status", "--porcelain"]), "");
        }
    }
}

#[test]
fn on_gitlab_the_include_the_image_and_the_sweeps_branch_are_pinned_and_differences_named() {
    let checkout = cloned_from("https://gitlab.test/acme/app");
    checkout.commit(
        "Start",
        &[(".gitlab-ci.yml", "stages: [build, ship]\nunit: { only: [branches] }\n")],
    );
    let init = |from: &str| within(&checkout, &["init", "--from", from]).finish();
    assert!(init("https://gitea.test/tools/gate@v1").exits(2).stderr.contains("--image"));

    let said = init("https://gitlab.test/tools/Gate@v1").exits(0).stdout;

    for words in ["stage: \"ship\"", "which leaves out `unit`", "whoever can move that ref"] {
        assert!(said.contains(words), "{words}");
    }
    let sweep = checkout.git(&["show", "rallygate-sweep:.gitlab-ci.yml"]);
    for line in ["project: tools/Gate", "ref: \"v1\"", "image: $CI_REGISTRY/tools/gate:v1"] {
        assert!(sweep.contains(line) && said.contains(line), "{line}");
    }
    assert!(!sweep.contains("workflow") && !sweep.contains("stage"));
    assert!(!init("https://gitlab.test/tools/Gate@v1").exits(0).stdout.contains("made "));
}

#[test]
fn on_forgejo_the_workflow_joins_those_in_its_own_folder() {
    let checkout = cloned_from("https://forgejo.test/acme/app");
    checkout.write(".forgejo/workflows/test.yml", "");
    checkout.write(".github/workflows/test.yml", "");

    within(&checkout, &["init"]).finish().exits(0);

    assert!(read(&checkout, ".forgejo/workflows/rallygate.yml").starts_with("# .forgejo/"));
}

#[test]
fn on_github_a_policy_that_merges_gets_the_events_for_it_and_an_action_elsewhere_is_refused() {
    let checkout = cloned_from("https://github.test/acme/app");
    checkout.write(".rallygate.toml", "merge.on_pass = true\n");
    let elsewhere = within(&checkout, &["init", "--from", "https://gitlab.test/a/gate@v1"]);
    assert!(elsewhere.finish().exits(2).stderr.contains("GitHub cannot run an action from"));

    within(&checkout, &["init"]).finish().exits(0);

    assert!(read(&checkout, ".github/workflows/rallygate.yml").contains("\n  check_suite:\n"));
}

#[test]
fn a_file_that_is_kept_and_cannot_be_read_is_named_with_its_line() {
    let checkout = cloned_from("https://gitlab.test/acme/app");
    checkout.write(".gitlab-ci.yml", "unit:\n\tscript: make\n");
    checkout.write(".rallygate.toml", "[comits]\n");

    let said = within(&checkout, &["init"]).finish().exits(0).stdout;

    assert!(said.contains("Correct the policy") && said.contains("`comits`"));
    assert!(said.contains("could not be read") && said.contains("line 2"));
}
