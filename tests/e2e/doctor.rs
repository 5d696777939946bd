//! `doctor`: agents and the journal on the local forge, and what only one hosted forge can tell.

use reqwest::Method;
use serde_json::{Value, json};

use crate::contract::change::sound;
use crate::support::forge::User;
use crate::support::gitea::Gitea;
use crate::support::github::{APP_LOGIN, FULL, GitHub, Ruleset};
use crate::support::gitlab::GitLab;
use crate::support::models::{KEY_ENV, Reply};
use crate::support::run::{Invocation, Outcome};
use crate::support::world::{PANEL, World};

pub fn checkup(invocation: Invocation) -> Outcome {
    let mut outcome = invocation.finish();
    // An App must ask for a token before it can read.
    outcome.calls.retain(|call| !call.path.ends_with("/access_tokens"));
    outcome.wrote_nothing()
}

/// The name, and the message with its fix, of each check that has this result.
fn checks(outcome: &Outcome, result: &str) -> Vec<(String, String)> {
    let json = outcome.json();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let rows = json["checks"].as_array().unwrap().iter().filter(|row| row["result"] == result);
    rows.map(|row| {
        (text(&row["name"]), format!("{}; {}", text(&row["message"]), text(&row["fix"])))
    })
    .collect()
}

pub fn failures(outcome: &Outcome) -> Vec<(String, String)> {
    let failures = checks(outcome, "failed");
    assert_eq!(outcome.json()["healthy"], failures.is_empty());
    assert!(failures.iter().all(|(_, said)| !said.ends_with("; ")), "each failure has a fix");
    failures
}

#[track_caller]
fn assert_has(outcome: &Outcome, result: &str, words: &str) {
    let found = checks(outcome, result);
    let has = |(name, said): &(String, String)| format!("{name}: {said}").contains(words);
    assert!(found.iter().any(has), "no {result} check says {words:?}: {found:#?}");
}

fn doctor(world: &World) -> Invocation {
    world.rallygate(&["doctor", "--json"])
}

#[test]
fn a_local_repository_is_healthy_without_a_token() {
    let world = World::local();

    let outcome = checkup(world.rallygate(&["doctor"])).exits(0);

    assert!(outcome.stdout.contains("agent claude: claude-1 reviewed a one-line change"));
    assert!(outcome.stdout.contains("confinement: commands and agent CLIs"));
    assert!(outcome.stdout.ends_with("\ndoctor: healthy\n"));
    assert_eq!(world.checkout.git(&["branch", "--list", "rallygate/*"]), "");
}

#[test]
fn a_key_that_the_provider_refuses_fails_that_agent_alone() {
    let world = World::local();
    let refusal = json!({"error": {"message": "Incorrect API key: stub-model-key"}});
    world.gpt.replies(Reply::Raw(401, refusal.to_string()));

    let outcome = checkup(doctor(&world)).exits(1);

    assert_eq!(failures(&outcome).len(), 1);
    assert_has(&outcome, "failed", "agent gpt: it had its key refused");
    assert!(!outcome.stdout.contains("stub-model-key"));
}

#[test]
fn a_missing_key_fails_a_required_agent_and_only_warns_of_a_spare_one() {
    let world = World::local();

    let outcome = checkup(doctor(&world).without(KEY_ENV)).exits(1);

    assert_has(&outcome, "failed", "agent claude: it is not set up");
    assert_has(&outcome, "failed", "agent judge: it is not set up");
    assert_has(&outcome, "warning", "agent gemini: it is not set up");
}

#[test]
fn with_no_policy_and_no_key_the_fix_names_the_keys() {
    let world = World::local();
    world.checkout.git(&["rm", "--quiet", ".rallygate.toml"]);
    world.commit_to_main("Drop the policy", &[]);

    let outcome = checkup(doctor(&world).env("PATH", "/nowhere")).exits(1);

    assert_has(&outcome, "failed", "ANTHROPIC_API_KEY or OPENAI_API_KEY or GEMINI_API_KEY");
}

#[test]
fn commands_are_run_unless_they_would_post() {
    let world = World::local();
    let policy = world.policy(PANEL)
        + r#"
        [agents.quiet]
        command = ["echo", '{"summary": "Fine.", "findings": []}']
        [agents.broken]
        command = ["false"]
        [agents.poster]
        command = ["false"]
        publish = "self"
        author = "carol"
        "#;
    world.commit_to_main("Add commands", &[(".rallygate.toml", &policy)]);

    let outcome = checkup(doctor(&world)).exits(1);

    assert_has(&outcome, "ok", "agent quiet");
    assert_has(&outcome, "failed", "agent broken");
    assert_has(&outcome, "unchecked", "agent poster");
}

#[test]
fn a_broken_policy_and_a_damaged_journal_are_both_reported() {
    let world = World::local();
    world.run(&sound(&world));
    world.checkout.git(&["switch", "--quiet", "rallygate/journal"]);
    let file = world.checkout.git(&["ls-files", "*.jsonl"]);
    world.checkout.commit("Damage it", &[(&file, "{\n")]);
    world.commit_to_main("Break it", &[(".rallygate.toml", "[reviw]\n")]);

    let outcome = checkup(doctor(&world)).exits(1);

    assert_has(&outcome, "failed", "/rally reset");
    assert_has(&outcome, "failed", "reviw");
}

#[test]
fn on_github_a_right_that_the_token_hides_is_unchecked_and_never_passed() {
    let github = GitHub::start();
    let world = World::on(github.clone());
    world.forge().protect("main");

    let hidden = checkup(doctor(&world).env("RALLYGATE_TOKEN", github.actions_token(FULL)));
    assert_has(&hidden, "unchecked", "`statuses: write`");
    assert_has(&hidden, "warning", "workflow: no CI file");

    github.configure(|settings| settings.scopes = Some("gist, public_repo"));
    assert_has(&checkup(doctor(&world)).exits(1), "failed", "the scope `repo`");

    github.configure(|settings| settings.scopes = Some("gist, repo"));
    assert_has(&checkup(doctor(&world)).exits(0), "ok", "it has `statuses: write`");
}

#[test]
fn on_github_an_app_is_checked_against_its_permissions_and_the_rulesets() {
    let github = GitHub::start();
    let (world, (id, key)) = (World::on(github.clone()), github.app(true));
    let as_app = || doctor(&world).env("RALLYGATE_APP_ID", &id).env("RALLYGATE_APP_KEY", &key);
    let rulesets = |source: u64, bypass| {
        let checks = json!([{"context": "rallygate", "integration_id": source}]);
        let parameters = json!({"required_status_checks": checks, "strict_required_status_checks_policy": false});
        let rule = json!({"type": "required_status_checks", "parameters": parameters});
        vec![
            Ruleset { branch: "main", rule, bypass: None },
            Ruleset { branch: "rallygate/journal", rule: json!({"type": "creation"}), bypass },
        ]
    };
    github.configure(|settings| {
        settings.app_permissions = &["contents: write", "pull-requests: write", "statuses: read"];
        settings.rulesets = rulesets(15368, None);
    });

    let wrong = checkup(as_app()).exits(1);
    assert_eq!(failures(&wrong).len(), 3);
    assert_has(&wrong, "failed", "it lacks `statuses: write`");
    assert_has(&wrong, "failed", "the ruleset `lock`");
    assert_has(&wrong, "failed", "only from another App");

    github.configure(|settings| {
        settings.app_permissions = FULL;
        settings.rulesets = rulesets(id.parse().unwrap(), Some(APP_LOGIN));
    });
    assert_eq!(checks(&checkup(as_app()).exits(0), "unchecked"), []);
}

#[test]
fn on_gitea_a_missing_scope_a_wide_pattern_and_a_locked_journal_each_fail() {
    let gitea = Gitea::start();
    let world = World::on(gitea.clone());
    world.run(&sound(&world));
    for rule in [
        json!({"rule_name": "main", "enable_status_check": true, "status_check_contexts": ["*"]}),
        json!({"rule_name": "rallygate/*", "enable_push": false}),
    ] {
        gitea.call(User::Alice, Method::POST, "/branch_protections", rule);
    }
    let narrow = gitea.token(User::Bot, &["write:repository", "read:user"]);

    let outcome = checkup(doctor(&world).env("RALLYGATE_TOKEN", narrow)).exits(1);

    assert_has(&outcome, "failed", "it lacks `write:issue`");
    assert_has(&outcome, "failed", "add the pattern `rallygate`");
    assert_has(&outcome, "failed", "let rally-bot push to it");
}

#[test]
fn on_gitlab_a_reading_scope_and_a_locked_journal_each_fail() {
    let gitlab = GitLab::start();
    let world = World::on(gitlab.clone());
    world.run(&sound(&world));
    gitlab.project().protected.push("rallygate/journal".into());

    let outcome = checkup(doctor(&world).env("RALLYGATE_TOKEN", "glpat-read")).exits(1);

    assert_has(&outcome, "failed", "it lacks `api`");
    assert_has(&outcome, "failed", "let rally-bot push to it");
}

#[test]
fn on_gitlab_a_job_that_merge_requests_leave_out_is_found_in_an_included_file() {
    let world = World::on(GitLab::start());
    let root = "include:\n  - local: /ci/*.yml\n  - project: tools/rallygate\n";
    let files = [
        (".gitlab-ci.yml", root),
        ("ci/test.yml", "unit: { only: [branches] }"),
        ("vercel.json", "{}"),
    ];
    world.commit_to_main("Add CI", &files);

    let outcome = checkup(doctor(&world));

    assert_has(&outcome, "ok", "rallygate is named in .gitlab-ci.yml");
    for words in ["leaves out `unit`", "at `HEAD`", "latest pipeline of `main`", "Vercel builds"] {
        assert_has(&outcome, "warning", words);
    }
}
