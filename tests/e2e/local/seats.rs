//! Who is seated, and what each may see.

use serde_json::json;

use super::reasons;
use crate::support::models::{KEY_ENV, Reply, finding};
use crate::support::world::World;

const SECRET: &str = "the_launch_code_is_1234";

fn restrict(rules: &str) -> String {
    format!("{rules}\n[[restrict]]\npaths = [\"secrets/**\"]\nallow = [\"gemini\"]\n")
}

fn assert_unseen_by_the_barred(world: &World) {
    for model in [&world.claude, &world.gpt, &world.judge] {
        assert!(!model.prompts().concat().contains(SECRET), "{} saw it", model.name);
    }
}

#[test]
fn by_default_two_providers_with_keys_are_required_and_a_later_run_cannot_shrink_that() {
    let world = World::local();
    let keyed =
        |model: &crate::support::models::Model, key: &str| model.policy().replace(KEY_ENV, key);
    let policy = [
        keyed(&world.claude, "UNSET_KEY"),
        world.gpt.policy(),
        keyed(&world.gemini, "OTHER_KEY"),
        world.judge.policy(),
    ];
    world.commit_to_main("Name the agents", &[(".rallygate.toml", &policy.join("\n"))]);
    let pr = world.open_pr("Add a step", &[("a.rs", "one();\n")]);

    let run =
        world.rallygate(&["run", "--json"]).env("OTHER_KEY", "another-stub-key").finish().exits(0);
    assert_eq!(
        (&run.result()["required"], run.state().as_str()),
        (&json!(["gpt", "gemini"]), "APPROVED")
    );
    assert_eq!(
        (world.claude.calls(), world.judge.calls()),
        (0, 2),
        "the third provider is a bonus seat"
    );

    pr.push("Add another", &[("a.rs", "two();\n")]);
    let run = world.try_run(&pr).exits(1);
    assert_eq!(
        (&run.result()["pendingRequired"], run.state().as_str()),
        (&json!(["gemini"]), "PENDING")
    );
    assert!(reasons(&run).contains("OTHER_KEY"), "{run}");
}

#[test]
fn with_no_policy_and_no_key_nothing_passes() {
    let world = World::local();
    world.checkout.git(&["rm", "--quiet", ".rallygate.toml"]);
    world.commit_to_main("Drop the policy", &[]);
    let pr = world.open_pr("Add a step", &[("a.rs", "one();\n")]);

    let run = world
        .rallygate(&["run", "--json", &pr.branch])
        .env("PATH", "/nonexistent")
        .finish()
        .exits(1);

    assert_eq!(run.state(), "PENDING");
    assert!(reasons(&run).contains("ANTHROPIC_API_KEY"), "{run}");
}

#[test]
fn a_bonus_seat_adds_findings_but_its_failure_blocks_nothing() {
    let world = World::local();
    world.set_policy("[review]\nrequired = [\"claude\"]\nbonus = [\"gpt\"]\n");
    let pr = world.open_pr("Add a step", &[("a.rs", "one();\n")]);
    world.gpt.replies(Reply::Text("Looks fine!".into()));
    let run = world.run(&pr);
    assert_eq!(run.state(), "APPROVED");
    assert!(reasons(&run).contains("Bonus reviewer gpt gave no valid answer"), "{run}");

    pr.push("Add another", &[("a.rs", "two();\n")]);
    world.gpt.finds(&[finding("blocker", "a.rs", 1, "two();", "It skips one")]);
    assert_eq!(world.run(&pr).result()["changes"], json!(["gpt"]));
}

#[test]
fn a_change_to_restricted_paths_goes_to_the_permitted_fallback_which_also_judges() {
    let world = World::local();
    let rules = "[review]\nrequired = [\"claude\"]\nbonus = [\"gpt\"]\njudge = \"judge\"\nfallback = { claude = [\"gemini\"] }";
    world.set_policy(&restrict(rules));
    let pr = world.open_pr("Add a code", &[("Secrets/code.txt", SECRET), ("a.rs", "one();\n")]);
    world.gemini.finds(&[finding("blocker", "a.rs", 1, "one();", SECRET)]);

    let run = world.run(&pr);
    assert_eq!((run.state().as_str(), world.gemini.calls()), ("CHANGES", 3));
    assert!(reasons(&run).contains("gpt is left out"), "{run}");

    // The barred seats come back, but never hear of the finding.
    world.checkout.git(&["rm", "--quiet", "Secrets/code.txt"]);
    pr.push("Take it out", &[]);
    assert_eq!(world.run(&pr).state(), "CHANGES");
    assert!(world.claude.calls() > 0);
    assert_unseen_by_the_barred(&world);
}

#[test]
fn a_rename_out_of_a_restricted_folder_bars_a_seat_that_has_no_fallback() {
    let world = World::local();
    world.set_policy(&restrict("[review]\nrequired = [\"claude\"]"));
    world.commit_to_main("Add a code", &[("secrets/code.txt", SECRET)]);
    world.checkout.git(&["mv", "secrets/code.txt", "public.txt"]);
    let pr = world.open_pr("Move it", &[]);

    let run = world.run(&pr);

    assert_eq!((run.state().as_str(), world.model_calls()), ("PENDING", 0));
    assert!(reasons(&run).contains("claude may not see"), "{run}");
}

#[test]
fn restricted_paths_are_in_no_guidance_excerpt_or_exported_tree() {
    let world = World::local();
    let grep = "grep -rq launch_cod[e] . && exit 9; test -f a.rs && echo '{\\\"summary\\\": \\\"ok\\\", \\\"findings\\\": []}'";
    let rules = format!(
        "[agents.grep]\ncommand = [\"sh\", \"-c\", \"{grep}\"]\n[review]\nrequired = [\"claude\", \"grep\"]\njudge = \"judge\"\nguidance = [\"secrets/code.txt\"]"
    );
    world.set_policy(&restrict(&rules));
    world.commit_to_main("Add a code", &[("secrets/code.txt", SECRET)]);
    let pr = world.open_pr("Add a step", &[("a.rs", "one();\n")]);
    world.claude.finds(&[finding("nit", "secrets/code.txt", 1, "the_launch", "A guess")]);

    assert_eq!(world.run(&pr).state(), "APPROVED");
    assert_eq!(world.judge.calls(), 1);
    assert_unseen_by_the_barred(&world);
}

#[test]
fn a_key_that_a_model_repeats_is_in_no_output_and_no_record() {
    let world = World::local();
    let pr = world.open_pr("Add a step", &[("a.rs", "one();\n")]);
    world.claude.finds(&[finding("blocker", "a.rs", 1, "one();", "It leaks stub-model-key")]);
    world.gpt.replies(Reply::Raw(
        401,
        json!({"error": {"message": "Bad key stub-model-key"}}).to_string(),
    ));

    let run = world.try_run(&pr);

    let journal = world.checkout.git(&["log", "--patch", "rallygate/journal"]);
    assert!(journal.contains("It leaks [secret]"));
    assert!([journal, run.stdout, run.stderr].iter().all(|text| !text.contains("stub-model-key")));
}
