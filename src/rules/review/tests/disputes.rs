//! Disputes: who is heard, how often, and what they are told.

use crate::domain::facts::State;
use crate::domain::finding::{Decision, Severity};
use crate::domain::record::Refusal;
use crate::rules::testing::{PANEL, PATH, Scene, claim, rejected, ruling};

const DISPUTE: &str = "/rally dispute F1 It is a rebate";

fn blocked(policy: &str) -> Scene {
    let mut scene = Scene::new(policy);
    scene.finds("claude", &[claim(Severity::Blocker, PATH, "price - tax", "Wrong sign")]).run();
    scene
}

fn posted(scene: &Scene, start: &str) -> usize {
    scene.snapshot.comments.iter().filter(|it| it.body.starts_with(start)).count()
}

#[test]
fn a_dispute_earns_one_ruling_which_can_open_the_gate() {
    let mut scene = blocked(PANEL);
    scene.judge_rules(|id| rejected(id, PATH, "fn total")).comment("bob", DISPUTE).run();
    assert_eq!((scene.calls(), scene.state()), ("judge".into(), State::Approved));
    assert_eq!((posted(scene.run(), "ruling F1 Rejected"), scene.done.len()), (1, 0));
    assert_eq!(scene.comment("bob", DISPUTE).run().refusal(), Some(Refusal::UnknownFinding));
}

#[test]
fn replies_and_disputes_share_one_ruling_for_each_version() {
    let mut scene = blocked(PANEL);
    assert_eq!(scene.comment("bob", DISPUTE).run().calls(), "judge");
    assert_eq!(scene.comment("carol", DISPUTE).run().refusal(), Some(Refusal::AlreadyDisputed));
    assert_eq!(scene.reply("bob", "Look again").run().calls(), "");

    scene.push(&[("other.rs", "one();\n")]).run();
    assert_eq!(scene.comment("bob", DISPUTE).run().refusal(), Some(Refusal::AlreadyDisputed));
    scene.push(&[("other.rs", "two();\n")]).run();
    assert_eq!(scene.comment("bob", DISPUTE).run().calls(), "judge");
    assert_eq!((posted(&scene, "ruling F1 Open"), scene.state()), (2, State::Changes));
}

#[test]
fn a_dispute_needs_its_standing_a_reason_and_a_judge() {
    let no_judge = PANEL.replace("\"judge\"", "false");
    for (policy, user, command, refusal) in [
        (PANEL, "eve", DISPUTE, Refusal::NotWriter),
        (PANEL, "bob", "/rally dispute F1", Refusal::NoReason),
        (PANEL, "bob", "/rally dispute F9 No", Refusal::UnknownFinding),
        (PANEL, "bob", "/rally dispute it is wrong", Refusal::UnknownFinding),
        (&no_judge, "bob", DISPUTE, Refusal::NotForTheJudge),
    ] {
        let mut scene = blocked(policy);
        scene.comment(user, command).run();
        assert_eq!((scene.refusal(), scene.calls()), (Some(refusal), String::new()), "{command}");
    }
}

#[test]
fn an_author_without_write_access_is_heard_and_a_weak_ruling_still_closes_nothing() {
    let mut scene = blocked(PANEL);
    scene.set_access("bob", crate::domain::facts::Access::Outsider);
    scene.judge_rules(|id| ruling(id, Decision::Rejected)).comment("bob", DISPUTE).run();
    assert_eq!(
        (scene.refusal(), scene.calls(), scene.state()),
        (None, "judge".into(), State::Changes)
    );
}

#[test]
fn plain_words_to_us_get_one_pointer() {
    for (words, pointer) in [
        ("F1 is wrong", "pointer Some(1)"),
        ("Hey @Bot, why?", "pointer None"),
        ("F12 and mail@bot and @bottle", ""),
        ("> @bot F1", ""),
    ] {
        let mut scene = blocked(PANEL);
        scene.comment("bob", words).run().comment("carol", words).run();
        let pointers = scene.snapshot.comments.iter().filter_map(|it| it.body.lines().next());
        assert_eq!(String::from_iter(pointers.filter(|it| it.starts_with("pointer"))), pointer);
    }
}
