//! Rate limits are waited out or reported, and a run asks GitHub for little.

use super::{blocker, note, says, stage};
use crate::support::forge::{CONTEXT, Forge as _, State};
use crate::support::github::Limit;

#[test]
fn each_kind_of_rate_limit_is_waited_out_without_asking_again_early() {
    for (limit, at) in [
        (Limit::Primary(403), "POST /repos/alice/app/statuses"),
        (Limit::Primary(429), "/graphql"),
        (Limit::Secondary(403), "/issues/1/comments"),
        (Limit::Secondary(429), "/graphql"),
    ] {
        let (github, world) = stage();
        let pr = note(&world);
        github.throttle(limit, 1, at);

        let outcome = world.run(&pr);

        says(&outcome, &["rate-limiting"]);
        assert_eq!(github.throttled_requests(), 1, "{limit:?} at {at}");
        assert_eq!((pr.state(), pr.bot_comments().len()), (Some(State::Success), 3));
    }
}

#[test]
fn a_rate_limit_that_outlasts_the_deadline_leaves_the_gate_shut_and_says_why() {
    let (github, world) = stage();
    let pr = note(&world);
    github.throttle(Limit::Primary(403), 3000, "/issues/1/comments");

    let outcome = world.rallygate(&["run", "--deadline", "20m", &pr.target()]).finish().exits(1);

    says(&outcome, &["rate-limiting", "--deadline"]);
    assert_eq!(pr.state(), Some(State::Pending));
}

#[test]
fn a_first_review_with_a_finding_takes_25_requests_at_most_and_an_idle_run_8() {
    let (_, world) = stage();
    let paths: Vec<_> = (1..=10).map(|n| format!("note-{n}.txt")).collect();
    let files: Vec<_> = paths.iter().map(|path| (path.as_str(), "one\n")).collect();
    let pr = world.open_pr("Add notes", &files);
    world.claude.finds(&[blocker("note-1.txt", "one")]);

    let (first, idle) = (world.run(&pr), world.run(&pr).wrote_nothing());

    assert_eq!(pr.threads().len(), 1);
    assert!(first.api_requests() <= 25, "{}", first.api_requests());
    assert!(idle.api_requests() <= 8, "{}", idle.api_requests());
}

#[test]
fn a_sweep_lists_500_pull_requests_in_five_requests_and_reaches_the_last() {
    let (github, world) = stage();
    let last = *github.seed_pulls(500, false).last().unwrap();

    let outcome = world.rallygate(&["run", "--shard", "1/500"]).finish().exits(0);

    assert_eq!(outcome.calls.iter().filter(|call| call.body.contains("OpenPulls")).count(), 5);
    assert_eq!(github.status(last, CONTEXT).unwrap().state, State::Success);
}
