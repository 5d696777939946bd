//! GitHub's replies are read whole, or not at all.

use super::{note, says, stage};
use crate::support::forge::{Forge as _, State, User};

#[test]
fn a_reply_with_status_200_an_error_and_partial_data_opens_no_gate() {
    let (github, world) = stage();
    let pr = note(&world);
    github.fail_field("PullRequest.comments", "SERVICE_UNAVAILABLE");

    let outcome = world.try_run(&pr).exits(1);

    says(&outcome, &["comments is unavailable"]);
    assert_ne!(pr.state(), Some(State::Success));
}

#[test]
fn commands_from_a_deleted_account_and_from_a_writers_namesake_bot_count_for_nothing() {
    let (github, world) = stage();
    let pr = world.propose("Add a note").forked(User::Outsider, "note").open(&[("note", "one\n")]);
    github.comment_as(pr.number, None, "/rally review");
    github.comment_as(pr.number, Some("bob[bot]"), "/rally review");

    assert_eq!((world.run(&pr).state().as_str(), world.model_calls()), ("PENDING", 0));

    pr.comment(User::Bob, "/rally review");
    assert_eq!(world.run(&pr).state(), "APPROVED");
}

#[test]
fn our_status_is_found_behind_a_hundred_newer_ones() {
    let (github, world) = stage();
    let pr = note(&world);
    world.run(&pr);
    let head = pr.head();
    (0..101).for_each(|n| github.set_status(&head, &format!("build/{n}"), "success"));

    world.run(&pr).wrote_nothing();
}

#[test]
fn a_status_that_someone_set_in_other_letter_case_is_put_right() {
    let (github, world) = stage();
    let pr = world.propose("Add a note").draft().open(&[("note", "one\n")]);
    world.run(&pr);
    github.set_status(&pr.head(), "RallyGate", "success");

    world.run(&pr);

    assert_eq!(pr.state(), Some(State::Pending));
}

#[test]
fn a_linked_issue_that_the_token_may_not_read_stops_no_review() {
    let (github, world) = stage();
    let issue = github.open_issue(User::Alice, "Notes", "Count in words.");
    github.fail_field("Repository.issue", "FORBIDDEN");
    let pr =
        world.propose("Add a note").described(&format!("Closes #{issue}")).open(&[("a", "1\n")]);

    assert_eq!(world.run(&pr).state(), "APPROVED");
}
