//! A pass lasts while the target leaves its grounds alone, and no longer.

use std::time::Duration;

use serde_json::json;

use crate::support::forge::{State, User};
use crate::support::models::{finding, report};
use crate::support::pull::Pull;
use crate::support::sweep::ONE_CALL;
use crate::support::world::World;

contract!(a_sweep_notices_a_new_caller_of_the_old_form_and_nothing_else);
contract!(
    on gitea:
    a_caller_that_the_target_gains_is_shown_judged_and_blocks_the_merge,
    a_killed_recheck_leaves_the_gate_shut_and_nothing_is_merged_before_it_is_answered,
);

pub const OLD_FORM: &str = "def pay(amount):\n    return amount\n";
pub const NEW_FORM: &str = "def pay(amount, currency):\n    return amount\n";
pub const CALLER: &str = "from pay import pay\n\n\ndef buy():\n    pay(100)\n";

fn with_new_parameter<'a>(world: &'a World, rules: &str) -> Pull<'a> {
    world.set_policy(rules);
    world.commit_to_main("Add payments", &[("pay.py", OLD_FORM)]);
    world.open_pr("Add a currency", &[("pay.py", NEW_FORM)])
}

fn a_sweep_notices_a_new_caller_of_the_old_form_and_nothing_else(world: &World) {
    let pr = with_new_parameter(world, ONE_CALL);
    // A sweep reads three settled pull requests in any case, and a fourth only for a reason.
    let others = ["a", "b", "c"]
        .map(|name| world.open_pr(name, &[("pay.py", &NEW_FORM.replace("currency", name))]));
    let sweep = || world.rallygate(&["run", "--json"]).finish().exits(0);
    sweep();
    sweep();
    assert_eq!(world.model_calls(), 4);

    world.commit_to_main("Add notes", &[("notes.py", "x = 1\n")]);
    let idle = sweep();
    assert_eq!(idle.json()["results"].as_array().unwrap().len(), 3, "{idle}");
    idle.wrote_nothing();

    world.commit_to_main("Add a shop", &[("shop.py", CALLER)]);
    sweep();
    assert_eq!(world.model_calls(), 8);
    assert!(others.iter().chain([&pr]).all(|it| it.state() == Some(State::Success)));
}

fn a_caller_that_the_target_gains_is_shown_judged_and_blocks_the_merge(world: &World) {
    let rules = "[review]\nrequired = [\"claude\"]\njudge = \"judge\"\naxes = [\"standards\"]\n\
                 [roles.lead]\nusers = [\"carol\"]\nrequired = true\n";
    let pr = with_new_parameter(world, rules);
    world.claude.reviews_with(|prompt| {
        let breaks = finding("blocker", "shop.py", 5, "pay(100)", "The currency is missing");
        report(&Vec::from_iter(prompt.contains("5 >     pay(100)").then_some(breaks)))
    });
    world.run(&pr);
    pr.comment(User::Carol, "/rally approve");
    assert_eq!(world.run(&pr).state(), "APPROVED");
    assert!(world.claude.prompts()[0].contains("`pay`, declared differently in pay.py: no uses"));

    world.commit_to_main("Add notes", &[("notes.py", "x = 1\n")]);
    world.run(&pr).wrote_nothing();
    assert_eq!(world.model_calls(), 1);

    world.commit_to_main("Add a shop", &[("shop.py", CALLER)]);
    let status = world.rallygate(&["status", &pr.target()]).finish();
    assert!(status.stdout.contains("has changed: a new use of pay in shop.py"), "{status}");
    let run = world.run(&pr);
    assert_eq!((run.state().as_str(), pr.state()), ("CHANGES", Some(State::Failure)));
    assert!(world.claude.prompts()[1].contains("+ def pay(amount, currency):"));
    assert!(world.judge.prompts()[0].contains("    5       pay(100)"));
    assert!(pr.summary().body.contains("this code is on the target"));
    assert_eq!(run.result()["roles"][0]["approvedBy"], json!(["carol"]));

    world.commit_to_main("Drop the call", &[("shop.py", "def buy():\n    pass\n")]);
    assert_eq!((world.run(&pr).state().as_str(), world.model_calls()), ("APPROVED", 3));
    world.commit_to_main("Call it again", &[("shop.py", CALLER)]);
    world.forge().protect("main");
    assert_eq!(world.run(&pr).state(), "CHANGES");
    assert!(pr.merge().is_err());
}

fn a_killed_recheck_leaves_the_gate_shut_and_nothing_is_merged_before_it_is_answered(
    world: &World,
) {
    let pr = with_new_parameter(world, ONE_CALL);
    world.run(&pr);
    world.commit_to_main("Add a shop", &[("shop.py", CALLER)]);
    let hold = world.claude.hold();
    let running = world.rallygate(&["run", "--merge", &pr.target()]).spawn();
    world.claude.wait_for_calls(2);
    drop(running);

    let status = pr.status().unwrap();
    assert_eq!(status.state, State::Pending);
    assert!(status.description.contains("a new use of pay in shop.py"), "{status:?}");
    world.claude.stop_holding();
    drop(hold);
    world.forge().traffic().advance_clock(Duration::from_secs(6 * 60));
    let resumed = world.rallygate(&["run", "--json", "--merge", &pr.target()]).finish();
    assert_eq!(resumed.result()["merged"], true, "{resumed}");
    assert_eq!(world.model_calls(), 3);
}
