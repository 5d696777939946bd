//! A run without a target: what it reads, in what order, when it stops, and what it archives.

use std::collections::BTreeSet;
use std::time::Duration;

use super::change;
use crate::support::branch::{ARCHIVE, Branch, JOURNAL};
use crate::support::forge::{Edit, State, User};
use crate::support::sweep::{ONE_CALL, next_second};
use crate::support::traffic::Fate;
use crate::support::world::World;

contract!(
    unchanged_pull_requests_are_skipped_but_each_is_read_in_its_turn,
    the_longest_waiting_comes_first_and_shards_split_the_list,
    an_archived_pull_request_is_still_read_and_comes_back_when_reopened,
);
contract!(
    on github:
    a_deadline_leaves_the_rest_to_the_next_sweep,
);
contract!(
    on gitlab:
    one_failure_stops_no_other_pull_request,
);

fn unchanged_pull_requests_are_skipped_but_each_is_read_in_its_turn(world: &World) {
    world.set_policy(ONE_CALL);
    let pulls = world.open_notes(5, true);

    let idle = world.settle();
    assert_eq!((idle.subjects("results").len(), idle.subjects("suppressed").len()), (3, 2));
    assert_eq!(idle.json()["suppressed"][0]["reason"], "unchanged");
    assert!(idle.api_requests() <= 20, "{} requests", idle.api_requests());
    let text = world.rallygate(&["run", "--dry-run"]).finish().exits(0).stdout;
    assert!(text.contains("Skipped as unchanged: "), "{text}");

    let mut read = BTreeSet::new();
    let has_come_round = (0..8).any(|_| {
        world.forge().traffic().advance_clock(Duration::from_secs(60));
        read.extend(world.sweep(&[]).exits(0).wrote_nothing().subjects("results"));
        read.len() == 5
    });
    assert!(has_come_round, "{read:?}");

    next_second();
    pulls[4].comment(User::Bob, "/rally review");
    let sweep = world.sweep(&[]).exits(0);
    assert_eq!((sweep.subjects("results")[0], sweep.subjects("results").len()), (5, 4));
    assert_eq!(pulls[4].markers(1).len(), 1);

    world.set_policy(&format!("{ONE_CALL}drafts = true"));
    assert_eq!(world.sweep(&["--dry-run"]).exits(0).subjects("suppressed"), [0; 0]);
}

fn the_longest_waiting_comes_first_and_shards_split_the_list(world: &World) {
    let pulls = world.open_notes(3, true);
    next_second();
    pulls[0].comment(User::Bob, "Nearly there.");

    let order = world.sweep(&["--dry-run"]).exits(0).wrote_nothing().subjects("results");
    assert_eq!(order, [2, 3, 1]);

    let served = || pulls.iter().map(|pr| pr.status().is_some()).collect::<Vec<_>>();
    assert_eq!(world.sweep(&["--shard", "1/2"]).exits(0).subjects("results"), [2]);
    assert_eq!(served(), [false, true, false]);
    assert_eq!(world.sweep(&["--shard", "2/2"]).exits(0).subjects("results"), [3, 1]);
    assert_eq!(served(), [true; 3]);
}

fn one_failure_stops_no_other_pull_request(world: &World) {
    world.set_policy(ONE_CALL);
    let pulls = world.open_notes(2, false);
    world.forge().traffic().before(|call| {
        let routes = ["/issues/1/", "/merge_requests/1/"];
        let is_first = routes.iter().any(|route| call.path.contains(route))
            || call.body.contains("\"number\":1");
        if is_first { Fate::Refuse(403, None) } else { Fate::Pass }
    });

    let sweep = world.sweep(&[]).exits(1);

    assert_eq!(sweep.result_of(1)["state"], "UNKNOWN");
    assert_eq!(sweep.result_of(1)["error"]["code"], "unauthorized");
    assert_ne!(pulls[0].state(), Some(State::Success));
    assert_eq!(pulls[1].state(), Some(State::Success));

    world.forge().traffic().calm();
    world.sweep(&[]).exits(0);
    assert_eq!(pulls[0].state(), Some(State::Success));
}

fn a_deadline_leaves_the_rest_to_the_next_sweep(world: &World) {
    world.set_policy(ONE_CALL);
    let pulls = world.open_notes(5, false);
    let hold = world.claude.hold();

    // The model never answers. A busy machine needs a later deadline to get as far as asking it.
    let mut sweeps =
        [4, 16, 64].into_iter().map(|time| world.sweep(&["--deadline", &format!("{time}s")]));
    let stopped = sweeps.find(|_| world.model_calls() > 0).expect("the model is asked").exits(0);

    for pr in &pulls {
        assert_eq!(stopped.result_of(pr.number)["suppressed"][0]["reason"], "stopped");
        assert_ne!(pr.state(), Some(State::Success));
    }
    let last = stopped.result_of(stopped.subjects("results")[4]);
    assert_eq!(last["actions"], serde_json::json!([]), "four are served at a time");

    drop(hold);
    world.sweep(&["--check"]).exits(0);
    assert!(pulls.iter().all(|pr| pr.bot_comments().len() == 2));
}

fn an_archived_pull_request_is_still_read_and_comes_back_when_reopened(world: &World) {
    world.set_policy(ONE_CALL);
    let pulls = [change::faulty(world)];
    let pr = &pulls[0];
    world.run(pr);
    pr.comment(User::Alice, "/rally reset to have a file set aside");
    world.close_long_ago(&pulls);
    let (files, paid) = (Branch::fetch(world, JOURNAL).files(1), world.model_calls());
    assert_eq!(files.len(), 2);
    let log = || world.rallygate(&["log"]).finish().exits(0).wrote_nothing().stdout;
    let history = log();

    assert_eq!(world.sweep(&["--dry-run"]).exits(0).wrote_nothing().subjects("archived"), [1]);
    assert_eq!(world.sweep(&[]).exits(0).subjects("archived"), [1]);

    assert_eq!(Branch::fetch(world, ARCHIVE).files(1), files);
    assert_eq!(Branch::fetch(world, JOURNAL).checkout.git(&["ls-files"]), "archived.txt");
    assert_eq!(log(), history);
    assert_eq!(world.run(pr).wrote_nothing().state(), "PENDING");

    pr.edit(Edit::Reopen);
    world.rallygate(&["status", "--check", "1"]).finish().exits(3).wrote_nothing();
    assert_eq!(world.sweep(&[]).exits(0).state(), "CHANGES");

    assert_eq!(world.model_calls(), paid);
    let journal = Branch::fetch(world, JOURNAL);
    assert!(journal.journal(1).starts_with(&files[0].1));
    assert_eq!((&journal.files(1)[1], journal.read("archived.txt").as_str()), (&files[1], ""));
}
