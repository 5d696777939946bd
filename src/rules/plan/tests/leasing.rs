//! Who may call agents and post, when runs meet. A lease lasts five minutes.

use jiff::SignedDuration;

use crate::domain::facts::PullState;
use crate::rules::input::{JournalView, Snapshot};
use crate::rules::plan::lease;
use crate::rules::plan::next::Plan;
use crate::rules::publish::Effect;
use crate::rules::testing::{FIXED, PANEL, PATH, Scene};

/// A run has taken the lease, and nothing more is heard of it.
fn leased() -> Scene {
    let mut scene = Scene::new(PANEL);
    assert!(matches!(scene.start_run().plan(), Plan::Leased { .. }));
    scene
}

#[test]
fn a_run_that_meets_a_lease_records_commands_and_may_only_shut_the_gate() {
    let mut scene = leased();
    scene.comment("carol", "/rally changes").run();
    assert_eq!(scene.done, ["record intent", "record gate", "status Changes"]);

    scene.comment("alice", "/rally override urgent").run();
    assert_eq!(scene.done, ["record intent", "record gate"]);
}

#[test]
fn a_lease_is_taken_over_once_it_has_ended_or_the_change_is_another() {
    assert_eq!(leased().wait(230).run().calls(), "");
    assert_eq!(leased().wait(240).run().calls(), "claude gpt");
    assert_eq!(leased().push(&[(PATH, FIXED)]).run().calls(), "claude gpt");
}

#[test]
fn a_lease_is_renewed_after_a_third_of_its_time() {
    for (seconds, leases) in [(99, 1), (100, 2)] {
        let mut scene = leased();
        scene.wait(seconds).plan();
        assert_eq!(JournalView::of(&scene.snapshot.journal).leases().count(), leases);
    }
}

#[test]
fn after_a_takeover_no_post_is_made_that_the_old_run_may_have_made() {
    let mut scene = leased();
    let is_comment = |effect: &Effect| matches!(effect, Effect::Comment { .. });

    let plan = scene.push(&[(PATH, FIXED)]).start_run().plan();
    assert!(!plan.effects().iter().any(is_comment) && plan.jobs().len() == 2);
    assert_eq!(plan.wake_at(), Some(scene.snapshot.now + SignedDuration::from_secs(98)));

    assert!(scene.wait(98).plan().effects().iter().any(is_comment));
}

#[test]
fn a_run_leaves_its_release_and_after_a_failure_keeps_sweeps_from_skipping() {
    let kinds = |scene: &Scene, has_failed| -> Vec<_> {
        let Snapshot { journal, run, now, .. } = &scene.snapshot;
        lease::leaving_records(journal, &[], &run.id, *now, has_failed)
            .iter()
            .map(|it| it.entry.kind())
            .collect()
    };
    assert_eq!(kinds(&leased(), false), ["release"]);
    assert_eq!(kinds(Scene::new(PANEL).run(), false), [""; 0]);
    assert_eq!(kinds(Scene::new(PANEL).run(), true), ["release"]);
}

#[test]
fn records_from_a_clock_that_ran_an_hour_fast_hold_nobody_up() {
    for state in [PullState::Open, PullState::Closed] {
        let mut scene = Scene::new(PANEL);
        scene.wait(3600).run().wait(-3600).comment("eve", "/rally help");
        if state == PullState::Closed {
            scene.end(state);
        }
        let before = scene.snapshot.now;
        assert!(!scene.run().done.is_empty());
        assert!(scene.snapshot.now.duration_since(before).as_secs() < 120, "{:?}", scene.done);
    }
}
