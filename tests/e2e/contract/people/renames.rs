//! A verdict stays with the account that gave it, whatever that account is called by now.

use reqwest::Method;
use serde_json::Value;

use super::{LOGIN, assert_gate, assert_summary, set_roles};
use crate::support::branch::{Branch, JOURNAL};
use crate::support::forge::{Forge as _, User};
use crate::support::gitea::Gitea;
use crate::support::github::GitHub;
use crate::support::sweep::{ONE_CALL, next_second};
use crate::support::world::World;

#[test]
fn on_gitea_an_objection_survives_a_rename_and_the_deletion_of_its_comment() {
    let gitea = Gitea::start();
    let world = World::on(gitea.clone());
    world.set_policy(ONE_CALL);
    gitea.protect("main");
    let pr = world.open_pr("Check passwords", &LOGIN);
    let old_login = gitea.unused_login();
    gitea.add_writer(&old_login);
    let objection = gitea.comment_as(pr.number, &old_login, "/rally changes too weak");
    assert_eq!(world.run(&pr).state(), "CHANGES");
    assert!(Branch::fetch(&world, JOURNAL).journal(pr.number).contains("\"actorId\":"));

    let new_login = gitea.rename(&old_login);
    assert_eq!(world.run(&pr).state(), "CHANGES");

    gitea.delete_comment(pr.number, objection, User::Alice);
    gitea.add_writer(&old_login);
    gitea.comment_as(pr.number, &old_login, &format!("/rally approve {}", pr.head()));
    assert_eq!(world.run(&pr).state(), "CHANGES");
    assert_summary(&pr, &[&new_login]);
    assert!(pr.merge().is_err());

    gitea.call(User::Alice, Method::DELETE, &format!("/collaborators/{new_login}"), Value::Null);
    assert_eq!(world.run(&pr).state(), "APPROVED");
    pr.merge().unwrap();
}

#[test]
fn on_gitea_whoever_takes_a_freed_login_inherits_no_approval() {
    let gitea = Gitea::start();
    let world = World::on(gitea.clone());
    let login = gitea.unused_login();
    gitea.add_writer(&login);
    set_roles(&world, &format!("[roles.security]\nusers = [\"{login}\"]\nrequired = true\n"));
    gitea.protect("main");
    let pr = world.open_pr("Check passwords", &LOGIN);
    let approval = gitea.comment_as(pr.number, &login, &format!("/rally approve {}", pr.head()));
    assert_gate(&world.run(&pr), "APPROVED", &[]);

    gitea.delete_comment(pr.number, approval, User::Alice);
    gitea.rename(&login);
    gitea.add_writer(&login);

    assert_gate(&world.run(&pr), "PENDING", &["security"]);
    assert!(pr.merge().is_err());
}

#[test]
fn on_github_a_renamed_writer_keeps_their_objections_and_can_withdraw_them() {
    let github = GitHub::start();
    let world = World::on(github.clone());
    world.set_policy(&format!("{ONE_CALL}[triage]\nagent = \"gemini\"\n"));
    let pr = world.open_pr("Check passwords", &LOGIN);
    let comments =
        ["/rally changes", "blocking: too weak"].map(|body| pr.comment(User::Carol, body));
    assert_eq!(world.try_run(&pr).state(), "CHANGES");

    github.rename(User::Carol, "caroline");
    for id in comments {
        github.delete_comment(pr.number, id, User::Alice);
    }
    assert_eq!(world.try_run(&pr).state(), "CHANGES");
    assert_summary(&pr, &["caroline"]);

    next_second();
    pr.comment(User::Carol, &format!("/rally approve {}", pr.head()));
    assert_eq!(world.try_run(&pr).state(), "APPROVED");
}
