//! A skip rule depends on who pushed, and on what reviewers have found.

use crate::domain::facts::State;
use crate::domain::finding::Severity;
use crate::domain::ids::Login;
use crate::rules::input::{Input, skips};
use crate::rules::testing::{FIXED, PANEL, PATH, Scene, claim};

fn scene() -> Scene {
    Scene::new(&format!("{PANEL}[[skip]]\nauthors = [\"bob\", \"dave\"]\n"))
}

fn last_push_is_by(scene: &mut Scene, user: Option<&str>) {
    scene.snapshot.lookups.pushes.last_mut().unwrap().by = user.map(Login::new);
}

#[test]
fn a_skip_holds_only_for_pushes_by_the_rules_authors() {
    for (pusher, calls) in [(Some("dave"), ""), (Some("carol"), "claude gpt"), (None, "claude gpt")]
    {
        let mut scene = scene();
        last_push_is_by(scene.run().push(&[(PATH, FIXED)]), pusher);

        assert_eq!(scene.push(&[("more.rs", "more()\n")]).run().calls(), calls, "{pusher:?}");
    }
}

#[test]
fn a_push_that_the_forge_does_not_show_yet_is_reviewed() {
    let mut scene = scene();
    scene.run().push(&[(PATH, FIXED)]).snapshot.lookups.pushes.pop();

    assert_eq!(scene.run().calls(), "claude gpt");
}

#[test]
fn a_change_that_was_skipped_stays_so_without_a_lookup() {
    let mut scene = scene();
    scene.run().on_main(&[("NOTES", "Elsewhere.\n")]).snapshot.lookups.pushes.clear();
    assert!(!skips::needs_pushes(&Input::of(&scene.snapshot)));
    assert_eq!(scene.run().calls(), "");

    scene.push(&[(PATH, FIXED)]).snapshot.lookups.pushes.clear();
    assert!(skips::needs_pushes(&Input::of(&scene.snapshot)));
}

#[test]
fn a_rule_without_authors_applies_whoever_pushed() {
    let rules = "[[skip]]\nauthors = [\"bob\"]\n[[skip]]\npaths = [\"*.rs\"]\n";
    let mut scene = Scene::new(&format!("{PANEL}{rules}"));
    last_push_is_by(&mut scene, Some("carol"));

    assert_eq!(scene.run().calls(), "");
}

#[test]
fn a_push_does_not_skip_past_a_finding_of_a_review_that_was_asked_for() {
    let mut scene = scene();
    scene.finds("claude", &[claim(Severity::Blocker, PATH, "price - tax", "Wrong sign")]);
    assert_eq!(scene.run().comment("carol", "/rally review").run().state(), State::Changes);

    scene.push(&[("more.rs", "more()\n")]).run();
    assert_eq!((scene.state(), scene.findings().as_str()), (State::Changes, "Open"));
}
