//! What the judge is told, and how its rulings reach the gate. `src/rules/review/tests/` has the rules.

use serde_json::{Value, json};

use super::states;
use crate::contract::change::{self, FAULTY, PATH};
use crate::support::models::{finding, ruling};
use crate::support::world::{PANEL, World};

fn rejection(id: &str, quote: &str) -> Value {
    let mut rejection = ruling(id, "rejected");
    rejection["evidence"] = json!({"path": PATH, "line": 1, "quote": quote});
    rejection
}

fn duplicate(id: &str, of: &str) -> Value {
    let mut duplicate = ruling(id, "duplicate");
    duplicate["duplicateOf"] = of.into();
    duplicate
}

fn at_the_sum(severity: &str, title: &str) -> Value {
    finding(severity, PATH, 2, "price - tax", title)
}

#[test]
fn a_rejection_counts_only_if_the_code_that_it_cites_exists() {
    for (quote, state) in
        [("fn total(price: u32", "APPROVED"), ("assert!(tax == 0)", "CHANGES"), ("}", "CHANGES")]
    {
        let world = World::local();
        let pr = change::faulty(&world);
        world.judge.rules_with(move |id| rejection(id, quote));
        assert_eq!(world.run(&pr).state(), state, "citing {quote}");
    }
}

#[test]
fn a_blocker_from_two_providers_survives_its_rejection_until_it_is_waived() {
    let world = World::local();
    let pr = change::faulty(&world);
    world.claude.finds(&[at_the_sum("blocker", "Wrong sign")]);
    world.gpt.finds(&[at_the_sum("blocker", "Tax is subtracted")]);
    world
        .judge
        .rules_with(|id| if id == "F1" { rejection(id, "fn total") } else { duplicate(id, "F1") });

    let run = world.run(&pr);
    assert_eq!(
        (run.state().as_str(), &run.result()["findings"][0]["needsHuman"]),
        ("CHANGES", &json!(true))
    );

    let waived =
        world.rallygate(&["run", "--json", "--command", "waive F1 tax is a rebate"]).finish();
    assert_eq!(
        (waived.state().as_str(), states(&waived)),
        ("APPROVED", json!([["F1", "waived"], ["F2", "duplicate"]]))
    );
}

#[test]
fn the_judge_hears_of_a_waiver_on_another_change_unless_restricted_code_was_in_sight() {
    let world = World::local();
    let allowed = "allow = [\"claude\", \"gpt\", \"judge\"]";
    world.set_policy(&format!("{PANEL}[[restrict]]\npaths = [\"vault/**\"]\n{allowed}\n"));
    let waive = |title: &str, more: &str, reason: &str| {
        let pr = world.open_pr(title, &[(PATH, FAULTY), (more, "text\n")]);
        world.claude.finds(&[at_the_sum("blocker", title)]);
        assert_eq!(world.run(&pr).state(), "CHANGES");
        let command = format!("waive F1 {reason}");
        let waived = world.rallygate(&["run", "--json", &pr.target(), "--command", &command]);
        assert_eq!(waived.finish().state(), "APPROVED");
    };
    waive("Wrong sign", "note.txt", "tax is a rebate");
    waive("Against the vault", "vault/rates", "the rates are negative");

    let pr = world.open_pr("Add the total again", &[(PATH, FAULTY)]);
    world.claude.finds(&[at_the_sum("blocker", "Tax is subtracted")]);

    assert_eq!(world.run(&pr).state(), "CHANGES");
    let prompt = world.judge.prompts().pop().unwrap();
    assert!(prompt.contains(&format!("In {PATH}: Wrong sign\nWaived because: tax is a rebate")));
    assert!(!prompt.contains("Against the vault") && !prompt.contains("rates are"), "{prompt}");
}

#[test]
fn a_judge_that_fails_holds_the_gate_and_the_reviews_are_not_paid_for_again() {
    let world = World::local();
    let pr = change::faulty(&world);
    world.judge.rules_with(|_| ruling("F99", "accepted"));
    assert_eq!(world.try_run(&pr).exits(1).state(), "PENDING");

    let reviews = world.claude.calls();
    world.judge.rules("accepted");
    assert_eq!((world.run(&pr).state().as_str(), world.claude.calls()), ("CHANGES", reviews));
}

#[test]
fn the_judge_is_told_of_a_quote_that_is_not_in_the_file() {
    let world = World::local();
    let pr = change::faulty(&world);
    world.run(&pr);
    let genuine = world.judge.prompts().concat();

    let world = World::local();
    let pr = change::faulty(&world);
    world.claude.finds(&[finding("blocker", PATH, 2, "launch_missiles()", "It launches")]);
    let shown = world.rallygate(&["run", &pr.branch]).finish();

    let count = |prompt: &str| prompt.to_lowercase().matches("not in the file").count();
    assert!(count(&world.judge.prompts().concat()) > count(&genuine));
    assert!(shown.stdout.contains("the quote is not in the file"));
}

#[test]
fn a_quote_that_the_cited_file_lacks_is_placed_in_the_changed_file_of_that_name() {
    let world = World::local();
    world.commit_to_main("Add prices", &[("price.py", "RATE = 2\n")]);
    let pr = world.open_pr("Price the shop", &[("shop/price.py", "x = 1\nreturn eval(x)\n")]);
    world.claude.finds(&[finding("blocker", "price.py", 1, "eval(x)", "Code execution")]);

    let found = world.run(&pr).result()["findings"][0].take();

    assert_eq!((&found["path"], &found["line"]), (&json!("shop/price.py"), &json!(2)));
}
