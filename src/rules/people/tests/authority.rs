//! Who may give which command.

use jiff::SignedDuration;

use crate::domain::facts::State;
use crate::domain::finding::Severity;
use crate::domain::record::Refusal;
use crate::rules::testing::{PANEL, PATH, Scene, claim};

fn faulty(rules: &str) -> Scene {
    let mut scene = Scene::new(&format!("{rules}[roles.lead]\nusers = [\"carol\"]\n"));
    scene.finds("claude", &[claim(Severity::Blocker, PATH, "price - tax", "Wrong sign")]).run();
    scene
}

#[test]
fn each_command_is_granted_only_to_those_who_may_give_it() {
    use Refusal::*;
    for (user, words, refusal) in [
        ("eve", "help", None),
        ("eve", "dance", Some(UnknownCommand)),
        ("eve", "review", Some(NotWriter)),
        ("eve", "changes", Some(NotWriter)),
        ("bob", "review", None),
        ("bob", "retry", None),
        ("bob", "approve", Some(OwnChange)),
        ("bob", "changes", Some(OwnChange)),
        ("bob", "waive F1 trust me", Some(OwnChange)),
        ("bob", "request @bob", Some(OwnChange)),
        ("bob", "request lead @dave", None),
        ("bob", "request @eve", Some(UnknownRole)),
        ("bob", "request", Some(UnknownRole)),
        ("bob", "fix", Some(NoImplementer)),
        ("bob", "resume", Some(NotPaused)),
        ("dave", "approve", None),
        ("dave", "approve lead", Some(NotHolder)),
        ("dave", "approve chief", Some(UnknownRole)),
        ("dave", "approve fffffff", Some(UnseenHead)),
        ("dave", "changes lead is only a word here", None),
        ("carol", "approve LEAD", None),
        ("carol", "waive F1 it is meant", None),
        ("carol", "waive F1", Some(NoReason)),
        ("carol", "waive F9 a slip", Some(UnknownFinding)),
        ("carol", "override urgent", Some(NotMaintainer)),
        ("carol", "reset a mess", Some(NotMaintainer)),
        ("alice", "override", Some(NoReason)),
        ("alice", "reset", Some(NoReason)),
        ("alice", "override urgent", None),
    ] {
        let mut scene = faulty(PANEL);
        scene.comment(user, &format!("/rally {words}")).run();
        assert_eq!(scene.refusal(), refusal, "{user}: {words}");
    }
}

#[test]
fn the_policys_maintainers_replace_the_admins_and_need_write_access() {
    for (user, words, refusal) in [
        ("alice", "override urgent", Some(Refusal::NotMaintainer)),
        ("eve", "override urgent", Some(Refusal::NotWriter)),
        ("bob", "override urgent", None),
        ("bob", "waive F1 my own", None),
    ] {
        let mut scene = faulty(&format!("maintainers = [\"bob\", \"eve\"]\n{PANEL}"));
        assert_eq!(
            scene.comment(user, &format!("/rally {words}")).run().refusal(),
            refusal,
            "{user}"
        );
    }
}

#[test]
fn an_edited_comment_opens_nothing() {
    let mut scene = faulty(PANEL);
    scene.comment("alice", "/rally override urgent").edit_last_comment().run();
    assert_eq!((scene.refusal(), scene.state()), (Some(Refusal::Edited), State::Changes));
}

#[test]
fn a_finding_cannot_be_waived_before_it_exists() {
    let mut scene = faulty(PANEL);
    scene.comment("carol", "/rally waive F1 whatever it is");
    scene.snapshot.comments.last_mut().unwrap().created_at -= SignedDuration::from_secs(30);
    assert_eq!(scene.run().refusal(), Some(Refusal::UnknownFinding));
}

#[test]
fn someone_whose_access_was_not_looked_up_may_give_nothing() {
    assert_eq!(
        faulty(PANEL).comment("frank", "/rally retry").run().refusal(),
        Some(Refusal::NotWriter)
    );
}
