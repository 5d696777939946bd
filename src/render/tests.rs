//! Snapshots of what people read. After a change of wording, review them with `cargo insta review`.

use insta::assert_snapshot;

use super::audience::Audience;
use super::english::English;
use super::terminal;
use crate::domain::facts::PullState;
use crate::domain::finding::{Claim, Decision, FailureKind, Severity};
use crate::rules::publish::Wording;
use crate::rules::testing::{FIXED, PANEL, PATH, Scene, claim, ruling};

/// A blocker stands, a lesser finding is deferred, and a role has yet to approve.
fn reviewed() -> Scene {
    let mut scene =
        Scene::new(&format!("{PANEL}[roles.lead]\nusers = [\"carol\"]\nrequired = true\n"));
    let blocker = Claim {
        suggestion: Some("    price + tax".into()),
        ..claim(Severity::Blocker, PATH, "price - tax", "The tax is subtracted")
    };
    scene.finds("claude", &[blocker]);
    scene.finds("gpt", &[claim(Severity::Should, PATH, "fn total", "The sum can overflow")]);
    scene.judge_rules(|id| {
        ruling(id, if id.0 == 1 { Decision::Accepted } else { Decision::Deferred })
    });
    scene.run();
    scene
}

fn summary(scene: &Scene) -> String {
    English.summary(&scene.snapshot, &scene.gate(), 65_000)
}

#[test]
fn summary_of_a_change_that_is_blocked() {
    assert_snapshot!(summary(&reviewed()));
}

#[test]
fn summary_of_an_override_that_has_lapsed() {
    let mut scene = Scene::new(PANEL);
    scene.fails("gpt", FailureKind::Timeout).retarget("sandbox").run();
    scene.comment("alice", "/rally override it is a sandbox").run().retarget("main").run();
    assert_snapshot!(summary(&scene));
}

#[test]
fn summary_after_the_merge_of_an_unreviewed_head() {
    let mut scene = Scene::new(PANEL);
    assert_snapshot!(summary(scene.run().push(&[(PATH, FIXED)]).end(PullState::Merged)));
}

#[test]
fn thread_of_a_finding() {
    let scene = reviewed();
    assert_snapshot!(English.thread(&scene.snapshot, &scene.gate().findings[0], Some(0)));
}

#[test]
fn terminal_output_of_a_change_that_is_blocked() {
    let scene = reviewed();
    assert_snapshot!(terminal::gate(&Audience::of(&scene.snapshot), &scene.gate(), Some(80)));
}
