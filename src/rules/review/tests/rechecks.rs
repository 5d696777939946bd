//! When a seat is asked again because the grounds of its review have changed.

use crate::domain::brief::Guidance;
use crate::domain::digest::Digest;
use crate::domain::facts::State;
use crate::domain::finding::{FailureKind, Severity};
use crate::domain::path::RepoPath;
use crate::domain::record::Entry;
use crate::rules::testing::{PANEL, PATH, Scene, claim};

fn passed(rules: &str) -> Scene {
    let mut scene = Scene::new(&format!("{PANEL}{rules}"));
    assert_eq!(scene.move_target(0).run().calls(), "claude gpt");
    scene
}

#[test]
fn each_seat_is_asked_once_about_a_difference_and_never_about_a_mere_move() {
    let mut scene = passed("");
    assert_eq!(scene.move_target(0).run().done, [""; 0]);

    assert_eq!(scene.move_target(1).run().calls(), "claude gpt");
    let statuses: Vec<_> = scene.done.iter().filter(|it| it.starts_with("status")).collect();
    assert!(!scene.done.iter().any(|it| it.contains("/ rally")), "{:?}", scene.done);
    assert_eq!(statuses, ["status Pending", "status Approved"]);
    assert_eq!(scene.run().done, [""; 0]);
    assert_eq!(scene.move_target(1).push(&[]).run().calls(), "");
}

#[test]
fn a_review_on_a_target_that_has_moved_already_is_rechecked_before_it_passes() {
    let mut scene = Scene::new(PANEL);
    assert_eq!(scene.move_target(1).run().calls(), "claude gpt claude gpt");
    assert_eq!(scene.done.iter().filter(|it| *it == "status Approved").count(), 1);
}

#[test]
fn an_approval_stays_through_a_recheck() {
    let mut scene = passed("[roles.lead]\nusers = [\"carol\"]\nrequired = true\n");
    scene.comment("carol", "/rally approve").run();
    assert_eq!(scene.move_target(1).run().state(), State::Approved);
}

#[test]
fn the_policy_can_turn_it_off_and_an_override_needs_none() {
    assert_eq!(passed("recheck = false\n").move_target(1).run().done, [""; 0]);
    let mut scene = passed("");
    scene.comment("alice", "/rally override urgent").run();
    assert_eq!(scene.move_target(1).run().done, [""; 0]);
}

#[test]
fn while_a_finding_blocks_the_recheck_waits() {
    let mut scene = Scene::new(PANEL);
    let wrong_sign = claim(Severity::Blocker, PATH, "price - tax", "Wrong sign");
    scene.move_target(0).finds("gpt", &[wrong_sign]).run();
    assert_eq!(scene.move_target(1).run().calls(), "");
    assert_eq!(scene.blockers(), "Findings");

    scene.finds("gpt", &[]).comment("alice", "/rally waive F1 known").run();
    assert_eq!((scene.calls().as_str(), scene.state()), ("claude gpt", State::Approved));
}

#[test]
fn a_recheck_that_fails_is_no_pass_and_a_fallback_reads_everything() {
    let mut scene = passed("");
    assert_eq!(
        scene.fails("gpt", FailureKind::Timeout).move_target(1).run().blockers(),
        "SeatFailed"
    );

    let mut scene = passed("fallback = { gpt = [\"gemini\"] }\n");
    scene.fails("gpt", FailureKind::Timeout).move_target(1).run();
    assert_eq!(
        (scene.calls().as_str(), scene.state()),
        ("claude gpt gemini gemini", State::Approved)
    );
}

#[test]
fn what_a_recheck_finds_on_lines_that_had_passed_blocks_like_a_new_finding() {
    let mut scene = passed("block_on = \"should\"\n");
    scene.push(&[("other.rs", "x\n")]).run();
    let breaks = claim(Severity::Should, PATH, "price - tax", "The new caller breaks");
    assert_eq!(scene.finds("gpt", &[breaks]).move_target(1).run().blockers(), "Findings");
}

#[test]
fn only_a_review_by_the_first_release_outlives_guidance_that_it_could_not_find() {
    for (is_old, calls) in [(true, ""), (false, "claude gpt")] {
        let mut scene = passed("");
        for record in &mut scene.snapshot.journal.records {
            if let Entry::Review(review) = &mut record.entry {
                review.grounds.take_if(|_| is_old);
            }
        }
        let (path, scope) = (RepoPath::parse(".cursorrules"), "all".into());
        scene.edit_pinned(|it| {
            it.guidance.push(Guidance { path, scope, text: "No floats.".into() });
            it.former_guidance = Some(Digest::of([""; 0]));
        });
        assert_eq!(scene.run().calls(), calls);
    }
}
