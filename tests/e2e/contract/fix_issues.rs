//! An issue becomes a pull request, which is reviewed, fixed and merged.

use super::change::{FAULTY, FIXED, PATH};
use super::fix::{FIXER, MERGE, has, stage};
use crate::support::forge::{State, User};
use crate::support::github::GitHub;
use crate::support::models::work::Fix;
use crate::support::run::Outcome;
use crate::support::world::World;

contract!(
    a_labelled_issue_is_merged_once_someone_but_its_asker_approves,
    an_issue_on_the_command_line_is_merged_in_one_run,
    a_sweep_serves_a_command_on_an_issue_whose_event_was_lost,
);

const WISH: &str = "The total is the price with its tax.";

fn comments(world: &World, issue: u64) -> String {
    world.forge().comments(issue).into_iter().map(|note| note.body).collect()
}

/// `#` tells an issue from a merge request on GitLab.
fn implement(world: &World, issue: u64, flags: &[&str]) -> Outcome {
    world.rallygate(&[&["run", &format!("#{issue}"), "--fix"], flags].concat()).finish()
}

fn a_labelled_issue_is_merged_once_someone_but_its_asker_approves(world: &World) {
    let role = "[roles.lead]\nusers = [\"bob\", \"carol\"]\nrequired = true\n";
    stage(world, &[&FIXER.replace("standards", "spec"), MERGE, role]);
    world.gemini.fixes(&[Fix::writes(&[(PATH, FAULTY)]), Fix::writes(&[(PATH, FIXED)])]);
    let issue = world.forge().open_issue(User::Outsider, "Add the total", WISH);
    world.forge().label_issue(issue, User::Bob, "rally");

    world.sweep(&[]).exits(0);

    let pr = world.pull_of(&format!("rally/issue-{issue}")).expect("it has a pull request");
    let view = pr.view();
    assert_eq!((view.title.as_str(), view.draft, view.open), ("Add the total", false, true));
    has(&view.description, &[&format!("Closes #{issue}.")]);
    has(&comments(world, issue), &["The work goes on in", &pr.target()]);
    has(&world.claude.prompts()[0], &[WISH]);
    // One conversation wrote it and fixed it.
    has(&world.gemini.fix_conversations()[1], &[&world.gemini.fix_prompts()[0]]);
    assert!(!pr.summary().body.contains("new conversation"));

    pr.comment(User::Bob, &format!("/rally approve {}", pr.head()));
    assert_eq!(world.run(&pr).state(), "PENDING");
    assert_eq!(pr.state(), Some(State::Pending));

    pr.comment(User::Carol, &format!("/rally approve {}", pr.head()));
    world.run(&pr);
    assert!(pr.view().merged && !world.forge().issue(issue).open);
    assert_eq!(world.file_on("main", PATH).as_deref(), Some(FIXED));
    assert_eq!((world.claude.calls(), world.gemini.fix_calls()), (2, 2));
}

fn an_issue_on_the_command_line_is_merged_in_one_run(world: &World) {
    stage(world, &[FIXER]);
    let issue = world.forge().open_issue(User::Bob, "Add the total", WISH);

    let run = implement(world, issue, &["--merge", "--check"]).exits(0);

    has(&run.stdout, &["The work goes on in", "APPROVED", "It is merged."]);
    assert_eq!(world.file_on("main", PATH).as_deref(), Some(FIXED));
    world.settle();
    assert!(!world.forge().issue(issue).open);
    assert_eq!((world.claude.calls(), world.gemini.fix_calls()), (1, 1));
}

fn a_sweep_serves_a_command_on_an_issue_whose_event_was_lost(world: &World) {
    stage(world, &[FIXER]);
    let forge = world.forge();
    let (asked, other) =
        (forge.open_issue(User::Bob, "Add it", WISH), forge.open_issue(User::Bob, "Later", WISH));
    forge.comment(asked, User::Bob, "/rally fix");
    forge.comment(other, User::Bob, "We could say `/rally fix` here.");

    world.sweep(&[]).exits(0);

    assert!(forge.pull_of(&format!("rally/issue-{asked}")).is_some());
    world.settle();
    assert_eq!((world.gemini.fix_calls(), forge.comments(other).len()), (1, 1));
}

#[test]
fn looking_for_lost_commands_costs_few_requests_and_none_without_an_implementer() {
    let world = &World::on(GitHub::start());
    let without_issues = world.sweep(&[]).api_requests();
    for _ in 0..20 {
        world.forge().open_issue(User::Bob, "Later", WISH);
    }
    assert_eq!(world.sweep(&[]).api_requests(), without_issues);

    stage(world, &[FIXER]);

    // One list of the labelled issues, one of the recent ones, and the comments of eight.
    assert_eq!(world.sweep(&[]).wrote_nothing().api_requests(), without_issues + 10);
}

#[test]
fn an_issue_that_cannot_be_implemented_says_why_and_goes_on_when_asked() {
    let world = &World::on(GitHub::start());
    stage(world, &[FIXER]);
    let (forge, issue) = (world.forge(), world.forge().open_issue(User::Bob, "Add it", WISH));
    let branch = format!("rally/issue-{issue}");
    forge.label_issue(issue, User::Outsider, "rally");
    let closed = forge.open_issue(User::Bob, "Add it twice", WISH);
    forge.label_issue(closed, User::Bob, "rally");
    forge.close_issue(closed, User::Bob);
    world.sweep(&[]).exits(0);
    assert_eq!(world.model_calls(), 0);

    let push =
        |refspec: &str| world.checkout.git(&["push", "-q", &forge.remote(User::Bob), refspec]);
    push(&format!("main:refs/heads/{branch}"));
    forge.comment(issue, User::Bob, "/rally fix");
    world.sweep(&[]).exits(0);
    has(&comments(world, issue), &["its branch exists already"]);

    push(&format!(":refs/heads/{branch}"));
    world.gemini.edits_nothing();
    has(&implement(world, issue, &[]).exits(1).stdout, &["gemini changed nothing"]);
    world.sweep(&[]);
    assert_eq!((forge.pull_of(&branch), world.gemini.fix_calls()), (None, 1));

    world.gemini.edits(&[(PATH, FAULTY)]);
    forge.comment(issue, User::Bob, "/rally retry");
    world.sweep(&[]).exits(1);
    let pr = world.pull_of(&branch).unwrap();
    assert!(pr.view().draft, "it has not passed");
    assert_eq!(pr.state(), Some(State::Failure));
}
