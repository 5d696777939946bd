//! Many runs at once.

use super::{CALLS, assert_finished};
use crate::contract::change;
use crate::support::forge::State;
use crate::support::gitea::Gitea;
use crate::support::pull::Pull;
use crate::support::sweep::ONE_CALL;
use crate::support::world::World;

/// One run for each entry, all of which must succeed.
fn run_at_once<'a>(world: &World, pulls: impl IntoIterator<Item = &'a Pull<'a>>) {
    let start = |pr: &Pull<'_>| world.rallygate(&["run", &pr.target()]).spawn();
    let all: Vec<_> = pulls.into_iter().map(start).collect();
    for running in all {
        running.finish_quietly().exits(0);
    }
}

#[test]
fn five_runs_on_one_pull_request_make_each_call_and_each_post_once() {
    let world = World::on(Gitea::start());
    let pr = change::faulty(&world);

    run_at_once(&world, [&pr; 5]);

    assert_eq!(world.model_calls(), CALLS);
    assert_finished(&world, &pr);
    world.run(&pr).wrote_nothing();
}

fn twenty_writers_lose_no_record(world: &World) -> Vec<Pull<'_>> {
    world.set_policy(ONE_CALL);
    let pulls = world.open_notes(20, false);

    run_at_once(world, &pulls);

    assert_eq!(world.model_calls(), 20);
    let log = world.rallygate(&["log", "--json"]).spawn().finish_quietly().exits(0).json();
    for kind in ["pin", "review", "receipt", "release"] {
        let records = log["records"].as_array().unwrap().iter().filter(|it| it["kind"] == kind);
        let mut subjects: Vec<_> = records.map(|it| it["subject"].as_str().unwrap()).collect();
        assert_eq!(subjects.len(), 20, "{kind}");
        subjects.dedup();
        assert_eq!(subjects.len(), 20, "{kind}");
    }
    pulls
}

#[test]
fn twenty_runs_on_twenty_pull_requests_lose_no_record() {
    let world = World::on(Gitea::start());
    for pr in twenty_writers_lose_no_record(&world) {
        assert_eq!((pr.state(), pr.bot_comments().len()), (Some(State::Success), 2));
    }
}

#[test]
fn twenty_runs_on_twenty_local_branches_lose_no_record() {
    let world = World::local();
    let targets: Vec<_> = twenty_writers_lose_no_record(&world).iter().map(Pull::target).collect();

    let mut again = world.rallygate(&["run", "--check"]);
    again.command.args(targets);
    again.finish().exits(0);
    assert_eq!(world.model_calls(), 20);
}
