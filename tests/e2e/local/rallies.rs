//! Later rallies: what is sent again, and what can still block.

use serde_json::json;

use super::states;
use crate::contract::change::{self, FAULTY, PATH};
use crate::support::models::finding;
use crate::support::world::{PANEL, World};

#[test]
fn a_follow_up_sends_the_changed_files_and_the_open_findings_even_after_a_rewrite_of_history() {
    let world = World::local();
    let pr = change::faulty(&world);
    pr.push("Add two more", &[("kept.rs", "kept_as_is();\n"), ("edited.rs", "first_try();\n")]);
    world.run(&pr);
    let before = world.gpt.calls();

    world.checkout.git(&["reset", "--quiet", "--soft", "HEAD~1"]);
    pr.push("Add two more", &[("edited.rs", "second_try();\n")]);
    let run = world.run(&pr);

    assert_eq!(run.result()["rally"], 2);
    let prompts = &world.gpt.prompts()[before..];
    assert_eq!(prompts.len(), 2);
    for prompt in prompts {
        assert!(prompt.contains("second_try();") && !prompt.contains("kept_as_is();"), "{prompt}");
        assert!(prompt.contains("kept.rs (reviewed before)") && prompt.contains("F1"), "{prompt}");
    }
}

#[test]
fn a_change_that_only_loses_a_file_is_read_again_whole() {
    let world = World::local();
    let pr =
        world.open_pr("Add an endpoint", &[("api.rs", "serve();\n"), ("auth.rs", "check();\n")]);
    world.run(&pr);

    world.checkout.git(&["rm", "--quiet", "auth.rs"]);
    pr.push("Drop the check", &[]);
    world.run(&pr);

    let prompt = world.gpt.prompts().pop().unwrap();
    assert!(
        prompt.contains("+ serve();") && prompt.contains("auth.rs (no longer part of the change)"),
        "{prompt}"
    );
}

#[test]
fn after_the_first_rally_only_blockers_and_new_lines_block() {
    let world = World::local();
    world.set_policy(&format!("{PANEL}block_on = \"should\"\naxes = [\"standards\"]\n"));
    let pr = world.open_pr("Add steps", &[("a.rs", "old_line();\nolder_line();\n")]);
    assert_eq!(world.run(&pr).state(), "APPROVED");

    pr.push("Add a step", &[("a.rs", "old_line();\nolder_line();\nnew_line();\n")]);
    world.claude.finds(&[
        finding("should", "a.rs", 1, "old_line();", "A second thought"),
        finding("blocker", "a.rs", 2, "older_line();", "A grave second thought"),
        finding("should", "a.rs", 3, "new_line();", "A new problem"),
    ]);

    let findings = world.run(&pr).result()["findings"].clone();
    assert_eq!(
        [0, 1, 2].map(|at| findings[at]["blocking"].clone()),
        [false, true, true].map(|it| json!(it))
    );
}

#[test]
fn a_waived_finding_stays_waived_through_a_rename_a_shift_and_new_words() {
    let world = World::local();
    let pr = change::faulty(&world);
    world.run(&pr);
    world.rallygate(&["run", "--command", "waive F1 tax is a rebate"]).finish().exits(0);

    world.checkout.git(&["rm", "--quiet", PATH]);
    pr.push("Move it", &[("billing.rs", &format!("{}{FAULTY}", "// In cents.\n".repeat(10)))]);
    world.gpt.finds(&[finding(
        "blocker",
        "billing.rs",
        12,
        "price - tax",
        "The sum comes out low",
    )]);
    world.claude.finds_nothing();

    let run = world.run(&pr);
    assert_eq!((run.state().as_str(), states(&run)), ("APPROVED", json!([["F1", "waived"]])));
    assert_eq!(run.result()["findings"][0]["path"], "billing.rs");
}

#[test]
fn asking_for_a_review_starts_a_rally_and_a_retry_does_not() {
    let world = World::local();
    let pr = change::faulty(&world);
    world.run(&pr);
    let calls = world.gpt.calls();
    world.claude.finds_nothing();

    let retried = world.rallygate(&["run", "--json", "--command", "retry"]).finish();
    assert_eq!((&retried.result()["rally"], world.gpt.calls()), (&json!(1), calls));

    let again = world.rallygate(&["run", "--json", "--command", "review"]).finish();
    assert_eq!((&again.result()["rally"], world.gpt.calls()), (&json!(2), 2 * calls));
    assert_eq!(again.state(), "CHANGES", "a reviewer's silence is no proof");
}

#[test]
fn guidance_comes_from_the_default_branch_and_only_from_above_the_change() {
    let world = World::local();
    let guides = [
        ("AGENTS.md", "root_rule\n"),
        ("api/AGENTS.md", "api_rule\n"),
        ("web/AGENTS.md", "web_rule\n"),
    ];
    world.commit_to_main("Add guidance", &guides);
    let pr = world.open_pr("Add a route", &[("api/v1/route.rs", "route();\n")]);
    world.run(&pr);
    let (prompt, calls) = (world.gpt.prompts().remove(0), world.gpt.calls());
    assert!(
        prompt.contains("root_rule") && prompt.contains("api_rule") && !prompt.contains("web_rule")
    );

    world.commit_to_main("Change a rule elsewhere", &[("web/AGENTS.md", "other_rule\n")]);
    world.run(&pr);
    assert_eq!(world.gpt.calls(), calls);

    world.commit_to_main("Change our rule", &[("api/AGENTS.md", "stricter_rule\n")]);
    world.run(&pr);
    assert!(world.gpt.prompts().pop().unwrap().contains("stricter_rule"));
}

#[test]
fn a_one_file_follow_up_on_sixty_files_sends_at_most_a_fifth_of_the_bytes() {
    let world = World::local();
    let sent = || world.models().iter().map(|model| model.bytes_after(0)).sum::<usize>();
    let pr = change::of_files(&world, 60);
    world.run(&pr);
    let first = sent();

    let edited = std::fs::read_to_string(world.checkout.path().join("src/file_030.rs"))
        .unwrap()
        .replace("{ 7 }", "{ 8 }");
    pr.push("Correct a value", &[("src/file_030.rs", &edited)]);
    assert_eq!(world.run(&pr).state(), "APPROVED");

    let follow_up = sent() - first;
    println!("first review: {first} bytes; follow-up: {follow_up} bytes");
    assert!(follow_up * 5 <= first);
}
