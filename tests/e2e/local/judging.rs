//! What the judge can and cannot do to a finding.

use serde_json::{Value, json};

use super::{reasons, states};
use crate::contract::change::{self, FAULTY, PATH};
use crate::support::forge::User;
use crate::support::github::GitHub;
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
fn the_judge_cannot_call_a_finding_fixed_on_the_version_that_raised_it() {
    let world = World::local();
    let pr = change::faulty(&world);
    world.judge.rules("fixed");

    let run = world.try_run(&pr).exits(1);

    assert!(reasons(&run).contains("so it cannot be `fixed`"), "{}", reasons(&run));
    assert_eq!(states(&run), json!([["F1", "open"]]));
}

/// On a hosted forge, since only a reply earns a second ruling on the same code.
#[test]
fn the_judge_cannot_call_fixed_what_it_has_accepted_on_the_same_code() {
    let world = World::on(GitHub::start());
    let pr = change::faulty(&world);
    world.run(&pr);
    world.claude.finds_nothing();
    pr.push("Add a note", &[("notes.txt", "later\n")]);
    assert_eq!((world.run(&pr).state().as_str(), world.judge.calls()), ("CHANGES", 2));

    world.judge.rules("fixed");
    world.forge().reply(pr.number, &pr.threads()[0], User::Bob, "That is mended now.");
    let run = world.run(&pr);

    assert_eq!((run.state().as_str(), world.judge.calls()), ("CHANGES", 3));
    assert_eq!(states(&run), json!([["F1", "open"]]));
    change::fix(&world, &pr);
    assert_eq!(states(&world.run(&pr)), json!([["F1", "fixed"]]));
}

#[test]
fn a_deferred_blocker_needs_a_person_and_a_deferred_nit_does_not() {
    let world = World::local();
    let pr = change::faulty(&world);
    world.claude.finds(&[
        at_the_sum("blocker", "Wrong sign"),
        finding("nit", PATH, 1, "fn total", "Vague name"),
    ]);
    world.judge.rules("deferred");

    let run = world.run(&pr);

    assert_eq!(states(&run), json!([["F1", "open"], ["F2", "deferred"]]));
    assert_eq!(
        (run.state().as_str(), &run.result()["findings"][0]["needsHuman"]),
        ("CHANGES", &json!(true))
    );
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
fn a_duplicate_hands_its_severity_to_the_finding_that_stays() {
    let world = World::local();
    let pr = change::faulty(&world);
    world
        .claude
        .finds(&[at_the_sum("nit", "Odd sign"), at_the_sum("blocker", "Tax is subtracted")]);
    world
        .judge
        .rules_with(|id| if id == "F1" { ruling(id, "accepted") } else { duplicate(id, "F1") });

    let run = world.run(&pr);

    assert_eq!(
        (run.state().as_str(), &run.result()["findings"][0]["severity"]),
        ("CHANGES", &json!("blocker"))
    );
}

#[test]
fn findings_that_are_duplicates_of_each_other_do_not_vanish() {
    let world = World::local();
    let pr = change::faulty(&world);
    world
        .claude
        .finds(&[at_the_sum("blocker", "Wrong sign"), at_the_sum("blocker", "Tax is subtracted")]);
    world.judge.rules_with(|id| duplicate(id, if id == "F1" { "F2" } else { "F1" }));

    assert_ne!(world.try_run(&pr).state(), "APPROVED");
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
fn a_rejected_finding_that_comes_back_on_new_grounds_needs_a_person() {
    let world = World::local();
    let pr = change::faulty(&world);
    world.judge.rules_with(|id| rejection(id, "fn total"));
    assert_eq!(world.run(&pr).state(), "APPROVED");

    pr.push("Add a caller", &[(PATH, &format!("{FAULTY}fn bill() {{ total(1, 2); }}\n"))]);
    world.claude.finds(&[at_the_sum("blocker", "The new caller underflows")]);
    world.judge.rules("accepted");

    let run = world.run(&pr);
    assert_eq!(
        (states(&run), &run.result()["findings"][0]["needsHuman"]),
        (json!([["F1", "open"]]), &json!(true))
    );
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
fn with_no_judge_silence_closes_a_finding_only_once_its_file_has_changed() {
    let world = World::local();
    world.set_policy(&PANEL.replace("\"judge\"", "false"));
    let pr = change::faulty(&world);
    assert_eq!(world.run(&pr).state(), "CHANGES");

    world.claude.finds_nothing();
    pr.push("Touch another file", &[("notes.txt", "later\n")]);
    assert_eq!(world.run(&pr).state(), "CHANGES");

    change::fix(&world, &pr);
    assert_eq!(states(&world.run(&pr)), json!([["F1", "fixed"]]));

    pr.push("Go back, with another note", &[(PATH, FAULTY), ("notes.txt", "sooner\n")]);
    assert_eq!((world.run(&pr).state().as_str(), world.judge.calls()), ("CHANGES", 0));
}

#[test]
fn a_fixed_finding_is_judged_again_when_its_code_comes_back() {
    let world = World::local();
    let pr = change::faulty(&world);
    world.run(&pr);
    change::fix(&world, &pr);
    assert_eq!(world.run(&pr).state(), "APPROVED");

    pr.push("Go back, with a note", &[(PATH, FAULTY), ("notes.txt", "later\n")]);
    world.judge.rules("accepted");

    assert_eq!(states(&world.run(&pr)), json!([["F1", "open"]]));
}
