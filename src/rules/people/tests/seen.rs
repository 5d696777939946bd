//! A decision covers only the version and the target that its giver saw.

use crate::domain::facts::{Stance, State};
use crate::domain::finding::Severity;
use crate::domain::ids::{Login, Oid};
use crate::domain::record::Refusal;
use crate::rules::publish::Notice;
use crate::rules::testing::{FAULTY, FIXED, PANEL, PATH, Scene, claim};

const LEAD: &str = "[roles.lead]\nusers = [\"carol\"]\nrequired = true\n";
const UNSEEN: Option<Refusal> = Some(Refusal::UnseenHead);

fn faulty() -> Scene {
    let mut scene = Scene::new(PANEL);
    scene.finds("claude", &[claim(Severity::Blocker, PATH, "price - tax", "Wrong sign")]);
    scene
}

fn has_lapsed(scene: &Scene) -> bool {
    scene.gate().notices.iter().any(|it| matches!(it, Notice::Lapsed(_)))
}

/// Shows another version while `between` happens, and then puts the announced head back.
fn there_and_back(scene: &mut Scene, between: impl FnOnce(&mut Scene)) -> &mut Scene {
    let head = scene.snapshot.pull.head.clone();
    between(scene.push(&[(PATH, FIXED)]));
    scene.push(&[(PATH, FAULTY)]).force_push(&head)
}

#[test]
fn an_override_and_a_waiver_lapse_in_another_target() {
    for command in ["/rally override it is a sandbox", "/rally waive F1 it is a sandbox"] {
        let mut scene = faulty();
        scene.retarget("sandbox").run().comment("alice", command).run();
        assert_eq!((scene.state(), has_lapsed(&scene)), (State::Approved, false));

        scene.retarget("main").run();
        assert_eq!((scene.state(), has_lapsed(&scene)), (State::Changes, true), "{command}");
        assert_eq!(scene.comment("alice", command).run().state(), State::Approved);
    }
}

#[test]
fn a_decision_is_refused_if_the_target_moved_before_a_run_saw_it() {
    for words in ["override fine", "waive F1 fine", "approve", "approve 0101010"] {
        for targets in [&["release"][..], &["sandbox", "main"]] {
            let mut scene = faulty();
            scene.run().comment("alice", &format!("/rally {words}"));
            for target in targets {
                scene.retarget(target);
            }
            assert_eq!(scene.run().refusal(), UNSEEN, "{words}, then {targets:?}");
        }
    }
}

#[test]
fn a_bare_command_is_refused_if_the_head_moved_and_came_back() {
    for (words, refusal) in
        [("approve", UNSEEN), ("override fine", UNSEEN), ("approve 0101010", None)]
    {
        let mut scene = faulty();
        there_and_back(scene.run(), |it| _ = it.comment("alice", &format!("/rally {words}")));
        assert_eq!(scene.run().refusal(), refusal, "{words}");
    }
}

#[test]
fn a_bare_command_is_refused_if_a_push_was_reverted_unseen() {
    let mut scene = faulty();
    scene.run().push(&[(PATH, FIXED)]).comment("carol", "/rally approve").push(&[(PATH, FAULTY)]);
    assert_eq!(scene.run().refusal(), UNSEEN);
}

#[test]
fn a_review_that_names_no_commit_counts_for_nothing_if_the_head_came_back() {
    let mut scene = Scene::new(LEAD);
    there_and_back(scene.run(), |it| {
        it.review("carol", Stance::Approve).snapshot.reviews[0].commit = None;
    });
    assert_eq!((scene.run().refusal(), scene.state()), (UNSEEN, State::Pending));
}

#[test]
fn a_short_id_that_fits_two_heads_is_refused() {
    let mut scene = Scene::new(LEAD);
    let mut imitation = [1; 20];
    imitation[19] = 2;
    let imitation = Oid::from_bytes(&imitation);
    scene.run().comment("carol", "/rally approve 0101010").push(&[(PATH, FIXED)]);
    assert_eq!(scene.force_push(&imitation).run().refusal(), UNSEEN);
    assert_eq!(
        scene.comment("carol", &format!("/rally approve {imitation}")).run().state(),
        State::Approved
    );
}

#[test]
fn a_request_to_review_an_outsiders_change_covers_no_later_push() {
    for verb in ["review", "retry"] {
        let mut scene = Scene::new(PANEL);
        (scene.snapshot.pull.author, scene.snapshot.pull.branch) = (Login::new("eve"), None);
        scene.run().comment("carol", &format!("/rally {verb}")).push(&[(PATH, FIXED)]).run();
        assert_eq!((scene.refusal(), scene.calls().as_str()), (UNSEEN, ""), "{verb}");

        let head = scene.snapshot.pull.head.clone();
        assert_eq!(
            scene.comment("carol", &format!("/rally {verb} {head}")).run().calls(),
            "claude gpt"
        );
    }
}

#[test]
fn a_writers_change_may_be_reviewed_whatever_was_pushed_since() {
    let mut scene = Scene::new(PANEL);
    scene.run().comment("carol", "/rally review").push(&[(PATH, FIXED)]);
    assert_eq!(scene.run().refusal(), None);
}

#[test]
fn where_no_seat_reads_a_push_outside_every_roles_files_needs_an_approval() {
    let mut scene = Scene::new("[roles.pay]\nusers = [\"carol\"]\npaths = [\"pay.rs\"]\n");
    scene.push(&[("a.rs", "a();\n")]).run().comment("carol", "/rally approve");
    assert_eq!(scene.run().state(), State::Approved);

    assert_eq!(scene.push(&[("a.rs", "evil();\n")]).run().blockers(), "Owed");
    assert_eq!(scene.comment("dave", "/rally approve").run().state(), State::Approved);
}
