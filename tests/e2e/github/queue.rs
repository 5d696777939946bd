//! A merge queue's commits get the status of the pull requests that they hold.

use super::{blocker, note, stage};
use crate::contract::rechecks::{CALLER, NEW_FORM, OLD_FORM};
use crate::support::forge::{CONTEXT, Forge as _, State};
use crate::support::github::{FULL, UNDEFINED};
use crate::support::sweep::ONE_CALL;
use crate::support::world::PANEL;

#[test]
fn a_queued_commit_passes_only_if_all_ahead_of_it_do_and_costs_no_model_call() {
    let (github, world) = stage();
    github.protect("main");
    let pulls = ["a", "b", "c"].map(|name| world.open_pr(name, &[(name, "one\n")]));
    world.run(&pulls[0]);
    world.run(&pulls[2]);
    world.claude.finds(&[blocker("b", "one")]);
    world.run(&pulls[1]);
    let (commits, paid) =
        (pulls.each_ref().map(|pr| github.enqueue(pr.number)), world.model_calls());
    assert!(github.drain_queue().is_empty());

    world.rallygate(&["run"]).finish().exits(0);

    let states = commits.map(|commit| github.commit_status(&commit, CONTEXT).map(|it| it.state));
    assert_eq!(states, [State::Success, State::Failure, State::Failure].map(Some));
    assert_eq!(world.model_calls(), paid);
    world.rallygate(&["run"]).finish().exits(0).wrote_nothing();
    assert_eq!(github.drain_queue(), [pulls[0].number]);
}

#[test]
fn a_server_without_merge_queues_is_swept_all_the_same() {
    let (github, world) = stage();
    let pr = note(&world);
    let commit = github.enqueue(pr.number);
    github.fail_field("Repository.mergeQueue", UNDEFINED);

    world.rallygate(&["run"]).finish().exits(0);

    assert_eq!(pr.state(), Some(State::Success));
    assert_eq!(github.commit_status(&commit, CONTEXT), None);
}

#[test]
fn the_workflows_own_token_joins_no_queue_and_doctor_warns_of_its_merges() {
    let (github, world) = stage();
    world.set_policy(&format!("{PANEL}[merge]\non_pass = true\n"));
    github.configure(|settings| settings.has_queue = true);
    let (pr, token) =
        (note(&world), github.actions_token(&[FULL, &["checks: read", "actions: read"]].concat()));
    let as_workflow = |args: &[&str]| world.rallygate(args).env("RALLYGATE_TOKEN", &token).finish();

    let outcome = as_workflow(&["run", &pr.target()]).exits(0);

    assert!(world.forge().queued().is_empty());
    assert!(outcome.stdout.contains("so add it by hand"), "{outcome}");
    assert!(
        as_workflow(&["doctor"]).stdout.contains("a merge with GITHUB_TOKEN starts no workflow")
    );
}

#[test]
fn two_changes_that_pass_alone_do_not_pass_together_in_the_queue() {
    let (github, world) = stage();
    world.set_policy(ONE_CALL);
    world.commit_to_main("Add payments", &[("pay.py", OLD_FORM)]);
    github.protect("main");
    let ahead = world.open_pr("Add a shop", &[("shop.py", CALLER)]);
    let behind = world.open_pr("Add a currency", &[("pay.py", NEW_FORM)]);
    let commits = [&ahead, &behind].map(|pr| (world.run(pr), github.enqueue(pr.number)).1);

    world.rallygate(&["run"]).finish().exits(0);

    let [first, second] = commits.each_ref().map(|it| github.commit_status(it, CONTEXT).unwrap());
    assert_eq!(
        (first.state, second.state, world.model_calls()),
        (State::Success, State::Failure, 2)
    );
    assert!(second.description.contains("Queue it again once they have merged"), "{second:?}");

    assert_eq!(github.drain_queue(), [ahead.number]);
    world.rallygate(&["run"]).finish().exits(0);

    assert!(world.claude.prompts()[2].contains("a new use of `pay`"));
    assert_eq!(github.commit_status(&commits[1], CONTEXT).unwrap().state, State::Success);
}
