//! How long approvals and objections count.

use crate::domain::facts::{Access, Stance, State};
use crate::domain::ids::{Branch, Login, RoleName};
use crate::rules::people::approvals::Lapse;
use crate::rules::testing::{FIXED, PATH, Scene};

const LEAD: &str = "[roles.lead]\nusers = [\"carol\", \"dave\"]\nrequired = true\n";

type Story = fn(&mut Scene) -> &mut Scene;

fn dismiss(scene: &mut Scene) -> &mut Scene {
    scene.snapshot.reviews[0].dismissed = true;
    scene
}

#[test]
fn an_approval_lasts_while_the_change_the_target_and_its_giver_stay() {
    let rows: [(Story, Option<Lapse>); 6] = [
        (|it| it.on_main(&[("other.rs", "other();\n")]), None),
        (|it| it.push(&[(PATH, FIXED)]), Some(Lapse::Changed)),
        (|it| it.retarget("release"), Some(Lapse::Retargeted(Branch::new("main")))),
        (dismiss, Some(Lapse::Dismissed)),
        (|it| it.set_access("carol", Access::Outsider), Some(Lapse::NotWriter)),
        (|it| it.set_policy(&LEAD.replace("carol", "alice")), Some(Lapse::NotHolder)),
    ];
    for (story, lapse) in rows {
        let mut scene = Scene::new(LEAD);
        assert_eq!(scene.run().review("carol", Stance::Approve).run().state(), State::Approved);

        let tally = story(&mut scene).run().assessment().tally;
        assert_eq!(tally.stale.first().map(|it| it.why.clone()), lapse);
        assert_eq!(tally.roles[0].is_met(), lapse.is_none(), "{lapse:?}");
    }
}

#[test]
fn a_role_by_path_keeps_its_approval_while_its_own_files_stay() {
    let mut scene = Scene::new("[roles.money]\nusers = [\"carol\"]\npaths = [\"pay.rs\"]");
    let is_met = |scene: &Scene| scene.assessment().tally.roles[0].is_met();
    assert!(is_met(scene.run().comment("carol", "/rally approve").run()));
    assert!(is_met(scene.push(&[("other.rs", "other();\n")]).run()));
    assert!(!is_met(scene.push(&[(PATH, FIXED)]).run()));
}

#[test]
fn an_objection_stands_until_its_giver_or_another_holder_lifts_it() {
    let rows: [(&str, Story, bool); 9] = [
        ("a push", |it| it.push(&[(PATH, FIXED)]), true),
        ("another's bare approval", |it| it.comment("dave", "/rally approve"), true),
        (
            "an approval by one who does not hold it",
            |it| it.comment("alice", "/rally approve lead"),
            true,
        ),
        (
            "its giver was not looked up",
            |it| {
                it.snapshot.lookups.access.retain(|(user, _)| user.as_ref() != "carol");
                it
            },
            true,
        ),
        (
            "another holder's approval for the role",
            |it| it.comment("dave", "/rally approve lead"),
            false,
        ),
        ("its giver's approval", |it| it.comment("carol", "/rally approve"), false),
        ("its giver's loss of access", |it| it.set_access("carol", Access::Outsider), false),
        ("a dismissal", dismiss, false),
        ("an override", |it| it.comment("alice", "/rally override urgent"), false),
    ];
    for (name, story, stands) in rows {
        let mut scene = Scene::new(LEAD);
        scene.run().review("carol", Stance::Changes).run();
        assert_eq!(story(&mut scene).run().blockers() == "Objected", stands, "{name}");
    }
}

#[test]
fn an_objection_takes_back_its_givers_earlier_approval() {
    let mut scene = Scene::new(LEAD);
    scene.run().comment("carol", "/rally approve").comment("carol", "/rally changes").run();
    assert_eq!(scene.assessment().tally.approvers(), []);
}

#[test]
fn a_requested_user_must_approve_too() {
    let mut scene = Scene::new(LEAD);
    scene.run().comment("bob", "/rally request @alice").comment("carol", "/rally approve").run();
    assert_eq!(
        scene.gate().owed_by(&scene.snapshot, &Login::new("alice")),
        [RoleName::new("@alice")]
    );
    assert_eq!(scene.comment("alice", "/rally approve").run().state(), State::Approved);
}

#[test]
fn a_role_that_only_the_author_holds_is_stuck() {
    let mut scene = Scene::new("[roles.lead]\nusers = [\"bob\"]\nrequired = true");
    assert!(scene.run().assessment().tally.roles[0].is_stuck());
}
