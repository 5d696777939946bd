//! In doubt an objection stands, and outsiders get a bounded number of answers.

use crate::domain::facts::{Access, Stance, State};
use crate::rules::input::JournalView;
use crate::rules::people::outsiders::{MOST_EACH, MOST_IN_ALL};
use crate::rules::publish::Notice;
use crate::rules::testing::{PANEL, Scene};

#[test]
fn an_edited_objection_stands_until_its_giver_or_a_maintainer_settles_it() {
    for (user, command) in [("carol", "/rally approve"), ("alice", "/rally override settled")] {
        let mut scene = Scene::new(PANEL);
        scene.run().comment("carol", "/rally changes a typo").edit_last_comment();
        // The edit may have come after this approval.
        assert_eq!(scene.comment("carol", "/rally approve").run().blockers(), "Objected");
        assert_eq!(scene.comment(user, command).run().state(), State::Approved);
    }
}

#[test]
fn an_objection_in_a_reviews_text_counts_whatever_button_was_pressed() {
    for stance in [None, Some(Stance::Approve)] {
        let mut scene = Scene::new(PANEL);
        let review = &mut scene.run().review("carol", Stance::Approve).snapshot.reviews[0];
        (review.stance, review.body) = (stance, "/rally changes not yet".into());
        assert_eq!(scene.run().blockers(), "Objected");
    }
}

#[test]
fn an_objection_to_an_override_stands_under_a_broken_policy() {
    let mut scene = Scene::new("broken =");
    assert_eq!(
        scene.run().comment("alice", "/rally override repair").run().state(),
        State::Approved
    );
    assert_eq!(scene.comment("carol", "/rally changes no").run().blockers(), "Objected");
}

#[test]
fn outsiders_get_a_few_records_and_answers_and_the_summary_says_so() {
    let mut scene = Scene::new(PANEL);
    let intents = |scene: &Scene| JournalView::of(&scene.snapshot.journal).intents().count();
    let flood = |scene: &mut Scene, user: &str| {
        scene.set_access(user, Access::Outsider);
        (0..12).for_each(|_| _ = scene.comment(user, &"/rally x\n".repeat(50)));
        scene.run().done.iter().filter(|it| it.starts_with("comment answer")).count()
    };
    assert_eq!((flood(&mut scene, "eve"), intents(&scene)), (MOST_EACH, MOST_EACH));
    assert!(scene.gate().notices.iter().any(|it| matches!(it, Notice::OutsidersPassedOver)));
    assert_eq!(flood(&mut scene, "eve"), 0);

    (0..5).for_each(|number| _ = flood(&mut scene, &format!("eve{number}")));
    assert_eq!(intents(&scene), MOST_IN_ALL);
    assert_eq!(scene.comment("carol", "/rally changes").run().blockers(), "Objected");
}
