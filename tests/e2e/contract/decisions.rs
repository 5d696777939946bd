//! A person's decision covers only what they saw, up to the merge that the forge refuses.

use serde_json::json;

use super::change::{self, FAULTY, PATH};
use crate::support::forge::{Edit, State, User};
use crate::support::models::finding;
use crate::support::sweep::{ONE_CALL, next_second};
use crate::support::world::World;

contract!(
    an_override_for_a_sandbox_does_not_open_main,
    a_bare_approval_is_refused_if_the_head_moved_and_came_back,
    a_child_is_not_merged_into_its_open_parent,
    a_merge_waits_for_a_check_that_the_last_merged_pull_request_had,
);
contract!(
    on gitea:
    a_waiver_does_not_swallow_a_later_defect_on_its_line,
);

fn a_waiver_does_not_swallow_a_later_defect_on_its_line(world: &World) {
    let pr = change::faulty(world);
    world.forge().protect("main");
    world.run(&pr);
    pr.comment(User::Carol, "/rally waive F1 the tax is a rebate");
    assert_eq!(world.run(&pr).state(), "APPROVED");

    pr.push("Evaluate it", &[(PATH, &FAULTY.replace("price - tax", "eval(price - tax)"))]);
    world.claude.finds(&[finding("blocker", PATH, 2, "eval(price - tax)", "Code execution")]);
    let run = world.run(&pr);

    assert_eq!((run.state().as_str(), pr.state()), ("CHANGES", Some(State::Failure)));
    assert_eq!((&run.result()["findings"][1]["id"], world.judge.calls()), (&json!("F2"), 2));
    assert!(pr.merge().is_err());
}

fn an_override_for_a_sandbox_does_not_open_main(world: &World) {
    world.checkout.git(&["branch", "sandbox", "main"]);
    world.checkout.git(&["push", "--quiet", &world.forge().remote(User::Alice), "sandbox"]);
    world.forge().protect("main");
    world.claude.finds(&[change::blocker()]);
    let pr = world.propose("Add the total").targeting("sandbox").open(&[(PATH, FAULTY)]);
    world.run(&pr);
    pr.comment(User::Alice, "/rally override it is only a sandbox");
    assert_eq!(world.run(&pr).state(), "APPROVED");

    pr.edit(Edit::Target("main"));
    let run = world.run(&pr);

    assert_eq!((run.state().as_str(), pr.state()), ("CHANGES", Some(State::Failure)));
    assert!(pr.summary().body.contains("has lapsed"));
    assert!(pr.merge().is_err());
}

fn a_bare_approval_is_refused_if_the_head_moved_and_came_back(world: &World) {
    world.set_policy(&format!("{ONE_CALL}\n[roles.lead]\nusers = [\"carol\"]\nrequired = true\n"));
    let pr = world.open_pr("Add the total", &[(PATH, FAULTY)]);
    world.run(&pr);
    pr.push("Look harmless", &[(PATH, change::FIXED)]);
    pr.comment(User::Carol, "/rally approve");
    next_second();
    world.checkout.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    pr.force_push();

    assert_eq!(world.run(&pr).result()["pendingRequired"], json!(["lead"]));
    let again = format!("/rally approve {:.7}", pr.head());
    assert!(
        pr.bot_comments()
            .iter()
            .any(|it| it.body.contains("did nothing") && it.body.contains(&again))
    );
    pr.comment(User::Carol, &again);
    assert_eq!(world.run(&pr).state(), "APPROVED");
}

fn a_child_is_not_merged_into_its_open_parent(world: &World) {
    world.set_policy(&format!("{ONE_CALL}\n[merge]\non_pass = true\n"));
    world.open_pr("Parent", &[("parent.txt", "A parent\n")]);
    let child = world.propose("Child").targeting("parent").open(&[("child.txt", "A child\n")]);

    let run = world.run(&child);

    assert_eq!((run.state().as_str(), &run.result()["merged"]), ("APPROVED", &json!(false)));
    assert!(child.summary().body.contains("which is still open"));
}

fn a_merge_waits_for_a_check_that_the_last_merged_pull_request_had(world: &World) {
    world.set_policy(&format!("{ONE_CALL}\n[merge]\non_pass = true\n"));
    let first = world.open_pr("First", &[("first.txt", "One\n")]);
    first.set_check("cla", State::Success);
    first.set_check("slow", State::Success);
    assert_eq!(world.run(&first).result()["merged"], true);
    let pr = world.open_pr("Second", &[("second.txt", "Two\n")]);
    pr.set_check("cla", State::Success);

    assert_eq!(world.run(&pr).result()["merged"], false);
    assert!(pr.summary().body.contains("it waits for slow to start"));
    pr.set_check("slow", State::Success);
    assert_eq!(world.run(&pr).result()["merged"], true);
}
