//! Policy keys whose other tests would pass with the default too.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use crate::contract::change::{self, FIXED, PATH};
use crate::contract::fix::{FIXER, stage};
use crate::support::forge::{CONTEXT, State, User};
use crate::support::github::GitHub;
use crate::support::models::finding;
use crate::support::sweep::ONE_CALL;
use crate::support::world::World;

const STEP: &[(&str, &str)] = &[("api/a.rs", "one();\n")];

#[test]
fn maintainers_take_the_place_of_the_admins() {
    let world = &World::on(GitHub::start());
    world.set_policy(&format!("maintainers = [\"@Carol\"]\n{ONE_CALL}"));
    let pr = change::faulty(world);
    world.run(&pr);

    for (user, state) in [(User::Alice, "CHANGES"), (User::Carol, "APPROVED")] {
        pr.comment(user, &format!("/rally override {} it is urgent", pr.head()));
        assert_eq!(world.run(&pr).state(), state);
    }
}

#[test]
fn each_cli_is_looked_for_under_its_own_name() {
    let world = World::local();
    let clis = ["claude", "codex", "gemini", "opencode"];
    let tables = clis.map(|cli| format!("[agents.{cli}]\ncli = \"{cli}\"\nmodel = \"p/m\"\n"));
    let policy = format!("[review]\nrequired = {clis:?}\n{}", tables.concat());
    world.commit_to_main("Set the policy", &[(".rallygate.toml", &policy)]);
    let pr = world.open_pr("Add a step", STEP);

    let run = world.rallygate(&["run", "--json", &pr.branch]).env("PATH", "/nonexistent").finish();

    for cli in clis {
        assert!(super::reasons(&run).contains(&format!("`{cli}` is not on PATH")), "{run}");
    }
}

#[test]
fn only_the_named_axis_is_reviewed_and_with_no_judge_its_finding_stands() {
    let world = World::local();
    world.set_policy("[review]\nrequired = [\"claude\"]\naxes = [\"spec\"]\njudge = false");
    world.claude.finds(&[finding("blocker", "api/a.rs", 1, "one();", "It is not what was asked")]);

    assert_eq!(world.run(&world.open_pr("Add a step", STEP)).state(), "CHANGES");

    assert_eq!(world.model_calls(), 1);
    assert!(world.claude.prompts()[0].contains("Axis: spec"));
}

#[test]
fn block_on_sets_the_lowest_severity_that_blocks() {
    for (block_on, state) in [("should", "APPROVED"), ("nit", "CHANGES")] {
        let world = World::local();
        world.set_policy(&format!("{ONE_CALL}block_on = \"{block_on}\""));
        world.claude.finds(&[finding("nit", "api/a.rs", 1, "one();", "The name misleads")]);

        assert_eq!(world.run(&world.open_pr("Add a step", STEP)).state(), state);
        assert_eq!(world.claude.calls(), 2, "by default, the first required model judges too");
    }
}

#[test]
fn guidance_names_the_files_that_reviewers_get() {
    let world = World::local();
    world.set_policy(&format!("{ONE_CALL}guidance = [\"RULES.md\"]"));
    world.commit_to_main("Add", &[("api/RULES.md", "named_rule\n"), ("AGENTS.md", "usual_rule\n")]);

    world.run(&world.open_pr("Add a step", STEP));

    let prompt = world.claude.prompts().remove(0);
    assert!(prompt.contains("named_rule") && !prompt.contains("usual_rule"));
}

#[test]
fn outsiders_can_be_reviewed_unasked() {
    let world = World::on(GitHub::start());
    world.set_policy(&format!("{ONE_CALL}outsiders = \"always\""));
    let pr = world.propose("Add a step").forked(User::Outsider, "step").open(STEP);

    assert_eq!(world.run(&pr).state(), "APPROVED");
}

#[test]
fn a_skip_is_for_its_authors_alone() {
    let world = World::on(GitHub::start());
    world.set_policy(&format!("{ONE_CALL}[[skip]]\nauthors = [\"carol\"]\npaths = [\"api\"]"));

    world.run(&world.open_pr("Add a step", STEP));

    assert_eq!(world.claude.calls(), 1);
}

#[test]
fn the_plain_status_belongs_to_the_gated_branches() {
    let world = World::on(GitHub::start());
    world.set_policy(&format!("{ONE_CALL}[gate]\nbranches = [\"next\"]"));
    world.checkout.git(&["branch", "next"]);
    world.checkout.git(&["push", "--quiet", &world.forge().remote(User::Alice), "next"]);
    let into_next = world.propose("Add a step").targeting("next").open(STEP);
    let into_main = world.open_pr("Add the total", &[(PATH, FIXED)]);

    world.sweep(&[]).exits(0);

    let state = |number, context| world.forge().status(number, context).map(|it| it.state);
    assert_eq!(state(into_next.number, CONTEXT), Some(State::Success));
    assert_eq!(state(into_main.number, CONTEXT), None);
    assert_eq!(state(into_main.number, "rallygate/main"), Some(State::Success));
}

#[test]
fn only_the_policys_label_asks_for_a_pull_request() {
    let world = &World::on(GitHub::start());
    stage(world, &[FIXER, "label = \"implement\"\n"]);
    let issues = ["rally", "implement"].map(|label| {
        let issue = world.forge().open_issue(User::Bob, "Add the total", "With its tax.");
        world.forge().label_issue(issue, User::Bob, label);
        issue
    });

    world.sweep(&[]).exits(0);

    let has_pull = |issue| world.forge().pull_of(&format!("rally/issue-{issue}")).is_some();
    assert_eq!(issues.map(has_pull), [false, true]);
}

#[test]
fn a_lease_lasts_as_long_as_the_policy_says() {
    let world = World::local();
    world.set_policy(&format!("{ONE_CALL}[journal]\nlease = \"42m\""));

    world.run(&world.open_pr("Add a step", STEP));

    let line = world.checkout.git(&["grep", "-h", "\"kind\":\"lease\"", "rallygate/journal"]);
    let lease: Value = serde_json::from_str(line.lines().next().unwrap()).unwrap();
    let [at, until] = ["at", "until"].map(|key| lease[key].as_str().unwrap().parse::<Timestamp>());
    assert_eq!(until.unwrap(), at.unwrap() + Duration::from_secs(42 * 60));
}

#[test]
fn a_command_judges_and_its_model_is_its_name() {
    let world = World::on(GitHub::start());
    let script = r#"case $(cat) in
        *'"task":"review"'*) echo '{"summary": "Fine.", "findings": []}' ;;
        *'"task":"judge"'*'"axis":null,"findings":[{"id":"F1"'*) echo '{"rulings": [{"id": "F1",
            "decision": "rejected", "reason": "It is called.",
            "evidence": {"path": "api/a.rs", "line": 1, "quote": "one();"}}]}' ;;
        esac"#;
    world.commit_to_main("Add the judge", &[("judge.sh", script)]);
    world.set_policy(&format!(
        "{ONE_CALL}bonus = [\"house\"]\njudge = \"house\"\n\
         [agents.house]\ncommand = [\"sh\", \"judge.sh\"]"
    ));
    world.claude.finds(&[finding("blocker", "api/a.rs", 1, "one();", "It is never called")]);
    let pr = world.open_pr("Add a step", STEP);

    assert_eq!(world.run(&pr).result()["findings"][0]["state"], "rejected");

    assert!(pr.markers(1).contains(&format!("house / rally 1 / {}", pr.head())));
}
