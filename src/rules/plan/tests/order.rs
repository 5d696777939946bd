//! What a run does, and in which order.

use crate::domain::facts::{PullState, State};
use crate::domain::finding::FailureKind;
use crate::rules::testing::{FIXED, PANEL, PATH, Scene};

/// What the last run did, without the records and the seats' comments.
fn writes(scene: &Scene) -> Vec<&str> {
    let done = scene.done.iter().map(String::as_str);
    done.filter(|it| !it.starts_with("record") && !it.contains(" / rally ")).collect()
}

#[test]
fn the_gate_shuts_before_any_call_and_opens_after_all_else() {
    let mut scene = Scene::new(PANEL);
    scene.run();
    assert_eq!(scene.done[..3], ["record pin", "record gate", "record lease"]);
    assert_eq!(
        writes(&scene),
        [
            "status Pending",
            "comment summary Pending Open",
            "call claude",
            "call gpt",
            "comment summary Approved Open",
            "status Approved"
        ]
    );
    assert_eq!(scene.done[scene.done.len() - 2..], ["record release", "record settled"]);
}

#[test]
fn with_nothing_owed_a_run_does_nothing() {
    assert_eq!(Scene::new(PANEL).run().run().done, [""; 0]);
}

#[test]
fn a_status_that_someone_else_has_set_is_put_right() {
    let mut scene = Scene::new(PANEL);
    scene.comment("carol", "/rally changes").run();
    scene.snapshot.statuses[0].status.state = State::Approved;
    assert_eq!(scene.run().done, ["status Changes"]);
}

#[test]
fn a_close_or_a_retarget_withdraws_a_success() {
    let states = |scene: &Scene| -> Vec<_> {
        scene
            .snapshot
            .statuses
            .iter()
            .map(|it| (it.status.context.to_string(), it.status.state))
            .collect()
    };
    let mut scene = Scene::new(PANEL);
    assert_eq!(scene.run().end(PullState::Closed).run().done, ["status Pending", "record gate"]);

    let mut scene = Scene::new(PANEL);
    scene.run().retarget("sandbox").run();
    assert_eq!(
        states(&scene),
        [("rallygate".into(), State::Pending), ("rallygate/sandbox".into(), State::Approved)]
    );
}

#[test]
fn a_closed_pull_request_gets_no_journal() {
    assert_eq!(Scene::new(PANEL).end(PullState::Closed).run().done, [""; 0]);
}

#[test]
fn a_rewound_journal_shuts_the_gate_and_takes_no_record_until_a_reset() {
    let mut scene = Scene::new(PANEL);
    scene.run().snapshot.journal.records.clear();
    assert_eq!(
        scene.push(&[(PATH, FIXED)]).run().done,
        ["status Unknown", "comment summary Unknown Open"]
    );

    scene.comment("alice", "/rally reset it was rewound").run();
    assert_eq!((scene.done[0].as_str(), scene.state()), ("reset", State::Approved));
}

#[test]
fn a_write_that_was_given_up_on_is_not_planned_again() {
    let mut scene = Scene::new(PANEL);
    let status = scene.start_run().plan().effects()[0].key();
    scene.snapshot.abandoned.insert(status.clone());
    assert!(scene.plan().effects().iter().all(|effect| effect.key() != status));
}

#[test]
fn sweeps_may_skip_a_pull_request_only_if_time_alone_brings_no_work() {
    let is_settled = |scene: &Scene| scene.done.last().unwrap() == "record settled";
    assert!(is_settled(Scene::new(PANEL).comment("carol", "/rally changes").run()));
    assert!(!is_settled(Scene::new(PANEL).fails("gpt", FailureKind::Timeout).run()));
}
