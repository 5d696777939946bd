//! What a run may spend: model calls, writes and requests.

use super::change::{self, FIXED, PATH};
use crate::support::forge::{Edit, State, User};
use crate::support::world::World;

contract!(
    a_first_review_and_the_run_that_its_comments_start_stay_within_budget,
    a_run_after_a_blocker_writes_nothing_and_calls_no_model,
    status_and_a_dry_run_write_nothing,
    the_last_of_101_files_and_of_101_comments_counts,
);
contract!(
    on github:
    a_clean_rebase_is_free_and_a_change_of_indentation_is_not,
);

fn a_first_review_and_the_run_that_its_comments_start_stay_within_budget(world: &World) {
    let pr = change::of_files(world, 10);

    let first = world.run(&pr);
    assert_eq!(first.state(), "APPROVED");
    assert!(first.api_requests() <= 25, "{} requests", first.api_requests());
    assert!(first.calls.len() <= 34, "{} requests with git's", first.calls.len());
    assert!((1..=4).contains(&first.pushes()), "{} pushes", first.pushes());

    let paid = world.model_calls();
    let idle = world.run(&pr).wrote_nothing();
    assert_eq!(idle.state(), "APPROVED");
    assert!(idle.api_requests() <= 8, "{} requests", idle.api_requests());
    assert_eq!(world.model_calls(), paid);
}

fn a_run_after_a_blocker_writes_nothing_and_calls_no_model(world: &World) {
    let pr = change::faulty(world);
    let first = world.run(&pr);
    assert!(first.api_requests() <= 25, "{} requests", first.api_requests());
    assert!(first.pushes() <= 4, "{} pushes", first.pushes());
    let paid = world.model_calls();

    let idle = world.run(&pr).wrote_nothing();

    assert_eq!(idle.result()["findings"], first.result()["findings"]);
    assert!(idle.api_requests() <= 8, "{} requests", idle.api_requests());
    assert_eq!(world.model_calls(), paid);
}

fn a_clean_rebase_is_free_and_a_change_of_indentation_is_not(world: &World) {
    let pr = change::sound(world);
    world.run(&pr);
    let (paid, old_head) = (world.model_calls(), pr.head());

    world.commit_to_main("Add a changelog", &[("CHANGES.md", "Nothing yet.\n")]);
    pr.rebase();
    assert_ne!(pr.head(), old_head);
    assert_eq!(world.run(&pr).result()["rally"], 1);
    assert_eq!(pr.state(), Some(State::Success));
    assert_eq!(world.model_calls(), paid);

    pr.push("Indent with a tab", &[(PATH, &FIXED.replace("    ", "\t"))]);
    assert_eq!(world.run(&pr).result()["rally"], 2);
    assert!(world.model_calls() > paid);
}

fn status_and_a_dry_run_write_nothing(world: &World) {
    let pr = change::sound(world);
    let target = pr.target();

    let status = world.rallygate(&["status", "--json", "--check", &target]).finish();
    assert_eq!(status.exits(4).wrote_nothing().state(), "PENDING");
    let dry_run = world.rallygate(&["run", "--dry-run", &target]).finish().exits(0).wrote_nothing();
    assert!(dry_run.stdout.contains("claude"), "{}", dry_run.stdout);

    assert_eq!(world.model_calls(), 0);
}

fn the_last_of_101_files_and_of_101_comments_counts(world: &World) {
    let pr = change::of_files(world, 101);
    pr.edit(Edit::Draft(true));
    for count in 1..=100 {
        pr.comment(User::Alice, &format!("Thought {count}."));
    }
    pr.comment(User::Alice, "/rally review");

    world.run(&pr);

    for model in [&world.claude, &world.gpt] {
        let prompts = model.prompts().concat();
        assert!((1..=101).all(|file| prompts.contains(&format!("file_{file}_line_39"))));
    }
    assert_eq!(pr.markers(1).len(), 2);
    world.run(&pr).wrote_nothing();
}
