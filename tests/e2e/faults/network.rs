//! A forge that loses replies or refuses requests.

use std::collections::HashSet;
use std::sync::Mutex;

use super::{CALLS, assert_finished};
use crate::contract::change;
use crate::support::forge::State;
use crate::support::gitea::Gitea;
use crate::support::traffic::{Call, Fate, Kind};
use crate::support::world::World;

/// One run gets through a whole rally, though its requests meet these fates.
#[track_caller]
fn one_run_survives(fate: impl Fn(&Call) -> Fate + Send + Sync + 'static) {
    let world = World::on(Gitea::start());
    let pr = change::faulty(&world);
    world.forge().traffic().before(fate);

    assert_eq!(world.run(&pr).state(), "CHANGES");

    assert_eq!(world.model_calls(), CALLS);
    assert_finished(&world, &pr);
    world.forge().traffic().calm();
    world.run(&pr).wrote_nothing();
}

/// For the first request to each address, git's too.
fn at_first(fate: Fate) -> impl Fn(&Call) -> Fate {
    let seen = Mutex::new(HashSet::new());
    move |call| {
        let is_first = seen.lock().unwrap().insert((call.method.clone(), call.path.clone()));
        if is_first { fate.clone() } else { Fate::Pass }
    }
}

#[test]
fn nothing_is_posted_twice_when_every_post_loses_its_reply() {
    one_run_survives(|call| {
        let posts = call.kind == Kind::ApiWrite && call.method == "POST";
        if posts { Fate::LoseReply } else { Fate::Pass }
    });
}

#[test]
fn nothing_is_recorded_twice_when_every_push_loses_its_reply() {
    one_run_survives(|call| if call.kind == Kind::GitPush { Fate::LoseReply } else { Fate::Pass });
}

#[test]
fn a_passing_server_error_is_outlasted_on_every_route() {
    one_run_survives(at_first(Fate::Refuse(502, None)));
}

#[test]
fn a_passing_rate_limit_is_waited_out_on_every_route() {
    one_run_survives(at_first(Fate::Refuse(429, Some(0))));
}

#[test]
fn answers_are_kept_when_the_api_goes_down_during_a_review() {
    let world = World::on(Gitea::start());
    let pr = change::faulty(&world);
    world.set_policy("[review]\nrequired = [\"claude\"]\naxes = [\"standards\"]");
    let hold = world.claude.hold();
    let running = world.rallygate(&["run", &pr.target()]).spawn();
    world.claude.wait_for_calls(1);

    let traffic = world.forge().traffic();
    traffic.before(|call| if call.is_api() { Fate::Refuse(503, None) } else { Fate::Pass });
    drop(hold);

    assert!(running.finish().exits(1).stderr.contains("503"));
    assert_eq!(pr.state(), Some(State::Pending));
    traffic.calm();
    assert_eq!(world.run(&pr).state(), "CHANGES");
    assert_eq!(world.claude.calls(), 2, "one review and one judgement");
}
