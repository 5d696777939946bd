//! Fixes and merges in a repository on this disk.

use serde_json::json;

use super::{reasons, states};
use crate::contract::change::{FAULTY, FIXED, PATH, TITLE, blocker, sound};
use crate::contract::fix::{FIXER, faulty, has, stage};
use crate::support::models::work::{FIX_SUMMARY, Fix};
use crate::support::models::{finding, report};
use crate::support::pull::Pull;
use crate::support::run::Outcome;
use crate::support::world::World;

pub fn run(world: &World, pr: &Pull<'_>, flags: &[&str]) -> Outcome {
    world.rallygate(&[&["run", "--json", &pr.branch], flags].concat()).finish()
}

fn on_disk(world: &World, path: &str) -> String {
    std::fs::read_to_string(world.checkout.path().join(path)).unwrap()
}

/// Each line `wrong_*` that the diff adds to `list.txt` is a finding of the severity that ends it.
fn finds_wrong_lines(world: &World) {
    world.claude.reviews_with(|prompt| {
        let added =
            prompt.lines().filter_map(|line| line.split_once('+')?.1.trim().strip_prefix("wrong_"));
        let found = added.map(|name| {
            let severity = name.rsplit('_').next().unwrap();
            finding(severity, "list.txt", 1, &format!("wrong_{name}"), &format!("Bad {name}"))
        });
        report(&found.collect::<Vec<_>>())
    });
}

fn lists(text: &str) -> Fix {
    Fix::writes(&[("list.txt", text)])
}

#[test]
fn one_conversation_spans_a_runs_rallies_and_its_replacement_gets_the_earlier_findings() {
    let world = &World::local();
    stage(world, &[FIXER]);
    // Quotes that are alike would be one finding.
    const LINES: [&str; 4] = ["let x = 1;", "panic!(\"soon\")", "while true {}", "done"];
    world.claude.reviews_with(|prompt| {
        let is_added =
            |at: &usize| prompt.lines().any(|it| it.contains('+') && it.ends_with(LINES[*at]));
        let found =
            |at: usize| finding("blocker", "list.txt", 1, LINES[at], &format!("Fault {at}"));
        report(&(0..3).filter(is_added).map(found).collect::<Vec<_>>())
    });
    world.gemini.fixes(&[1, 2, 3].map(|at| lists(&format!("{}\n", LINES[at]))));
    let pr = world.open_pr("Add a list", &[("list.txt", &format!("{}\n", LINES[0]))]);

    let first = run(world, &pr, &["--fix", "--max-rallies", "2"]).exits(0);

    assert_eq!(first.result()["fix"]["stop"], "budget");
    has(&world.gemini.fix_conversations()[1], &[&world.gemini.fix_prompts()[0], "Fault 1"]);
    assert!(
        world.claude.prompts().iter().all(|prompt| !prompt.contains("You are the implementer"))
    );

    let second = world.rallygate(&["run", &pr.branch, "--fix", "--check"]).finish().exits(0);
    has(&world.gemini.fix_prompts()[2], &["Fault 0", "Fault 1", "Fault 2"]);
    has(&second.stdout, &[&format!("for F3: {FIX_SUMMARY}. It started a new conversation")]);
    assert_eq!(second.stdout.matches("new conversation").count(), 1);
    has(
        &world.rallygate(&["status", &pr.branch]).finish().stdout,
        &["what it was given, in 3 commits"],
    );
}

#[test]
fn a_request_may_name_its_findings_and_one_that_does_not_block_is_tried_once() {
    let world = &World::local();
    stage(world, &[FIXER]);
    finds_wrong_lines(world);
    let (two, one) = ("wrong_a_blocker\nwrong_b_should\n", "wrong_b_should\n");
    let pr = world.open_pr("Add a list", &[("list.txt", &format!("{two}wrong_c_nit\n"))]);
    world.gemini.fixes(&[lists(two), lists(one)]);
    has(&reasons(&world.run(&pr)), &["To have gemini fix F1 and F2"]);
    run(world, &pr, &["--command", "fix F9"]).exits(2);
    assert_eq!(world.gemini.calls(), 0);

    let named = run(world, &pr, &["--command", "fix F3"]).exits(0);

    assert_eq!(states(&named), json!([["F1", "open"], ["F2", "open"], ["F3", "fixed"]]));
    let task = &world.gemini.fix_prompts()[0];
    assert!(task.contains("Bad c_nit") && !task.contains("Bad a_blocker"), "{task}");
    has(&reasons(&named), &["has nothing more to fix", "Still open: F1.", "--command 'fix F1'"]);

    let rest = run(world, &pr, &["--command", "fix"]).exits(0);
    assert_eq!(states(&rest), json!([["F1", "fixed"], ["F2", "open"], ["F3", "fixed"]]));
    assert_eq!((rest.state().as_str(), world.gemini.fix_calls()), ("APPROVED", 2));
}

#[test]
fn flags_add_an_implementer_a_reviewer_and_a_merge_for_one_run() {
    let world = &World::local();
    stage(world, &[FIXER.split("[fix]").next().unwrap()]);
    let pr = faulty(world);
    for (flags, says) in [
        (&["--fix"][..], "--fix needs an implementer"),
        (&["--fix", "--implementer", "gemni"], "did you mean `gemini`?"),
        (&["--reviewer", "nobody"], "no agent is named `nobody`"),
        (&["--max-rallies", "0"], "--max-rallies"),
    ] {
        has(&run(world, &pr, flags).exits(2).stderr, &[says]);
    }
    assert_eq!(world.model_calls(), 0);

    let held = run(world, &pr, &["--merge", "--reviewer", "gpt"]).exits(0);
    assert_eq!((held.state().as_str(), world.gpt.calls()), ("CHANGES", 1));
    assert_eq!(held.result()["required"], json!(["claude"]));

    let flags = ["--fix", "--implementer", "gemini", "--merge"];
    let rehearsal = run(world, &pr, &[&flags[..], &["--dry-run"]].concat()).exits(0);
    has(&rehearsal.stdout, &["ask gemini: fixing F1"]);
    assert_eq!(world.gemini.calls(), 0);

    assert_eq!(run(world, &pr, &flags).exits(0).result()["merged"], true);
    assert_eq!(world.checkout.git(&["show", &format!("main:{PATH}")]), FIXED.trim());
    run(world, &pr, &flags).exits(0);
    assert_eq!(world.checkout.git(&["rev-list", "--count", "main"]), "3");
}

#[test]
fn uncommitted_work_is_neither_read_nor_committed_nor_overwritten() {
    let world = &World::local();
    stage(world, &[FIXER]);
    let pr = faulty(world);
    let (before, mine) = (pr.head(), format!("{FAULTY}// Private thought.\n"));
    world.checkout.write("README.md", "Private and staged.\n");
    world.checkout.git(&["add", "README.md"]);
    world.checkout.write("scratch.txt", "Private and untracked.\n");
    world.checkout.write(PATH, &mine);

    let refused = world.rallygate(&["run", &pr.branch, "--fix"]).finish().exits(0);

    has(&refused.stdout, &["uncommitted", PATH, "+    price + tax"]);
    assert_eq!((pr.head(), on_disk(world, PATH)), (before, mine));

    world.checkout.git(&["restore", PATH]);
    assert_eq!(run(world, &pr, &["--fix"]).exits(0).state(), "APPROVED");
    assert_eq!(on_disk(world, PATH), FIXED);
    assert_eq!(world.checkout.git(&["status", "--porcelain"]), "M  README.md\n?? scratch.txt");
    assert_eq!(world.checkout.git(&["show", "--name-only", "--format="]), PATH);
    assert!(world.gemini.prompts().iter().all(|prompt| !prompt.contains("Private")));
}

#[test]
fn a_commit_made_while_the_implementer_works_wins() {
    let world = &World::local();
    stage(world, &[FIXER]);
    world.gemini.fixes(&[Fix::deletes(PATH)]);
    let (pr, hold) = (faulty(world), world.gemini.hold_fixes());
    let running = world.rallygate(&["run", "--check", "--fix", &pr.branch]).spawn();
    world.gemini.wait_for_fix_calls(1);

    pr.push("Add the tax", &[(PATH, FIXED)]);
    let theirs = pr.head();
    world.gemini.stop_holding_fixes();
    drop(hold);

    running.finish().exits(0);
    assert_eq!((pr.head(), on_disk(world, PATH)), (theirs, FIXED.into()));
    assert_eq!(world.gemini.fix_calls(), 1);
}

#[test]
fn the_policys_method_shapes_the_merge() {
    for (method, history) in [("squash", "4"), ("rebase", "5"), ("merge", "6")] {
        let world = &World::local();
        stage(world, &[FIXER, &format!("[merge]\non_pass = true\nmethod = \"{method}\"\n")]);
        let pr = sound(world);
        pr.push("Explain the total", &[("NOTES.md", "In cents.\n")]);
        world.commit_to_main("Move on", &[("other.txt", "one\n")]);

        assert_eq!(world.run(&pr).result()["merged"], true);

        assert_eq!(world.checkout.git(&["rev-list", "--count", "main"]), history, "{method}");
        assert_eq!(on_disk(world, PATH), FIXED);
    }
}

#[test]
fn a_finding_that_the_judge_leaves_to_a_person_starts_no_fix() {
    let world = &World::local();
    stage(world, &[&FIXER.replace("false", "\"judge\"")]);
    world.claude.finds(&[blocker()]);
    world.judge.rules("deferred");

    let stopped = run(world, &faulty(world), &["--fix"]).exits(0);

    assert_eq!(stopped.result()["findings"][0]["title"], TITLE);
    has(&reasons(&stopped), &["Still open: F1.", "--command 'fix F1'"]);
    assert_eq!(world.gemini.calls(), 0);
}

#[test]
fn the_fix_example_goes_from_changes_to_approved_with_clippy_and_cargo() {
    let said = super::example("fix-rally");

    let (before, after) = said.split_once("statements: APPROVED").unwrap();
    has(before, &["statements: CHANGES", "length comparison to zero", "To have clippy-fix fix"]);
    has(after, &["F1 fixed", "F2 fixed", "has fixed what it was given", "+    cents.is_empty()"]);
}
