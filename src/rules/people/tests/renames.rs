//! A recorded decision follows its giver's account, not their name.

use crate::domain::facts::{Access, Stance, State};
use crate::domain::ids::{AccountId, Login, Number};
use crate::rules::input::{Origin, accounts};
use crate::rules::testing::{PANEL, Scene};

const CAROL: u64 = 7;

fn account(name: &str, id: u64) -> Login {
    Login::new(name).with_account(Some(AccountId(id)))
}

/// Carol becomes Caro, and the forge shows that on all that she has written.
fn rename_carol(scene: &mut Scene) {
    let snapshot = &mut scene.snapshot;
    let commenters = snapshot.comments.iter_mut().map(|it| &mut it.author);
    for author in commenters.chain(snapshot.reviews.iter_mut().map(|it| &mut it.author)) {
        if author.as_ref() == "carol" {
            *author = account("caro", CAROL);
        }
    }
    scene.set_access("caro", Access::Writer);
    accounts::update_logins(&mut scene.snapshot, &[]);
}

#[test]
fn an_objection_recorded_without_an_id_follows_the_comment_or_review_that_caused_it() {
    for is_review in [false, true] {
        let mut scene = Scene::new(PANEL);
        scene.run();
        if is_review {
            scene.review("carol", Stance::Changes).run();
        } else {
            scene.comment("carol", "/rally changes").run();
        }

        rename_carol(scene.set_access("carol", Access::Outsider));

        assert_eq!(scene.state(), State::Changes);
        assert_eq!(scene.comment("caro", "/rally approve").run().state(), State::Approved);
    }
}

#[test]
fn an_objection_with_neither_id_nor_comment_stands_although_its_name_has_no_access() {
    let mut scene = Scene::new(PANEL);
    scene.run().comment("carol", "/rally changes").run().set_access("carol", Access::Outsider);
    assert_eq!(scene.state(), State::Approved);

    scene.snapshot.comments.retain(|it| it.author.as_ref() != "carol");

    assert_eq!(scene.state(), State::Changes);
}

#[test]
fn a_record_whose_comment_is_gone_follows_another_record_under_the_same_name() {
    let mut scene = Scene::new(PANEL);
    scene.run().comment("carol", "/rally changes").comment("carol", "/rally retry").run();
    scene.snapshot.comments.retain(|it| it.body != "/rally changes");

    rename_carol(&mut scene);

    assert_eq!(scene.assessment().tally.objections[0].by.as_ref(), "caro");
}

#[test]
fn an_approval_recorded_without_an_id_does_not_pass_to_the_names_next_owner() {
    let mut scene = Scene::new("[roles.security]\nusers = [\"carol\"]\nrequired = true\n");
    assert_eq!(scene.run().comment("carol", "/rally approve").run().state(), State::Approved);

    rename_carol(&mut scene);

    assert_eq!(scene.state(), State::Pending);
}

#[test]
fn the_forge_is_asked_for_a_login_only_when_all_that_its_owner_wrote_is_gone() {
    let mut scene = Scene::new(PANEL);
    scene.run().comment("carol", "/rally changes");
    scene.snapshot.comments.last_mut().unwrap().author = account("carol", CAROL);
    assert_eq!(accounts::unnamed(&scene.run().snapshot), []);

    scene.snapshot.comments.retain(|it| it.author.as_ref() != "carol");
    assert_eq!(accounts::unnamed(&scene.snapshot), [account("carol", CAROL)]);

    accounts::update_logins(&mut scene.snapshot, &[account("caro", CAROL)]);
    assert_eq!(scene.assessment().tally.objections[0].by.as_ref(), "caro");
}

#[test]
fn whoever_asked_for_the_work_is_its_author_under_any_name() {
    let mut scene = Scene::new(PANEL);
    let askers = vec![account("carol", CAROL)];
    scene.snapshot.origin = Some(Origin { issue: Number(9), askers });

    assert!(scene.snapshot.is_author(&account("caro", CAROL)));
    assert!(!scene.snapshot.is_author(&account("carol", CAROL + 1)));
}
