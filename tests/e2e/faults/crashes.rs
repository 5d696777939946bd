//! A run that is ended from outside.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::{CALLS, answers, assert_finished};
use crate::contract::change::{self, FAULTY, PATH};
use crate::support::branch::{Branch, JOURNAL};
use crate::support::forge::State;
use crate::support::gitea::Gitea;
use crate::support::run::wait_until;
use crate::support::world::World;

#[test]
fn killed_after_any_write_the_next_run_finishes_the_rally() {
    let world = World::on(Gitea::start());
    world.claude.finds(&[change::blocker()]);
    for writes in 1.. {
        let pr = world.open_pr(&format!("Add total {writes}"), &[(PATH, FAULTY)]);
        if !world.rallygate(&["run", &pr.target()]).kill_after_write(writes) {
            assert!(writes > 10, "a rally has more than {writes} writes");
            return assert_finished(&world, &pr);
        }
        assert_ne!(pr.state(), Some(State::Success));
        let left = Branch::fetch(&world, JOURNAL);
        let paid = world.model_calls();
        world.forge().traffic().advance_clock(Duration::from_secs(6 * 60));

        assert_eq!(world.run(&pr).state(), "CHANGES");

        assert_eq!(world.model_calls() - paid, CALLS - answers(&left, &pr), "write {writes}");
        assert_finished(&world, &pr);
    }
}

#[test]
fn a_terminated_run_keeps_its_answers_and_releases_the_lease() {
    let world = World::on(Gitea::start());
    let pr = change::faulty(&world);
    let hold = world.gpt.hold();
    let running = world.rallygate(&["run", "--json", &pr.target()]).spawn();
    world.gpt.wait_for_calls(2);
    wait_until("one seat has posted", || pr.markers(1).len() == 1);
    assert_eq!(world.run(&pr).result()["suppressed"][0]["reason"], "leased");

    kill_process(Pid::from_child(&running.child), Signal::TERM).unwrap();

    assert_eq!(running.finish().exits(1).result()["suppressed"][0]["reason"], "stopped");
    assert_eq!(pr.state(), Some(State::Pending));
    drop(hold);
    assert_eq!(world.run(&pr).state(), "CHANGES");
    assert_eq!(world.claude.calls(), 2);
    assert_finished(&world, &pr);
}
