//! The ways through beside the models: skip rules, files that none could read, and overrides.

use serde_json::json;

use super::{LOGIN, SECURITY, act, assert_gate, assert_says, assert_summary, said, status};
use crate::contract::change;
use crate::support::branch::{Branch, JOURNAL};
use crate::support::forge::{State, User};
use crate::support::github::GitHub;
use crate::support::sweep::ONE_CALL;
use crate::support::world::World;

contract!(
    on github:
    a_skip_lifts_only_the_seats_and_a_person_reads_what_no_model_could,
);

fn a_skip_lifts_only_the_seats_and_a_person_reads_what_no_model_could(world: &World) {
    let skip = "[[skip]]\nauthors = [\"bob\"]\npaths = [\"*.lock\"]\n";
    world.set_policy(&format!(
        "{ONE_CALL}{skip}[roles.deps]\nusers = [\"carol\"]\npaths = [\"*.lock\"]\n"
    ));
    let pr = world.open_pr("Bump serde", &[("Cargo.lock", "serde 2\n")]);
    assert_gate(&world.run(&pr), "PENDING", &["deps"]);

    pr.approve(User::Carol);
    assert_gate(&world.run(&pr), "APPROVED", &[]);
    assert_says(&pr.status().unwrap().description, &["skipped", "author bob, paths"]);
    assert_eq!(world.model_calls(), 0);

    pr.push("Add a tool", &[("tool.bin", "\0\u{1}\u{2}\0"), LOGIN[0]]);
    assert_gate(&world.run(&pr), "PENDING", &["unread files"]);
    assert_summary(&pr, &["No reviewer could read 1 file", "`tool.bin`"]);

    pr.comment(User::Bob, "/rally approve");
    pr.comment(User::Outsider, "/rally approve");
    pr.comment(User::Dave, "/rally approve dpes");
    pr.comment(User::Dave, "/rally approve");
    let run = world.run(&pr);
    let answers = said(world, pr.number, "did nothing");
    assert_eq!(answers.len(), 3);
    assert_says(&answers.concat(), &["what they wrote", "write access", "The roles are `deps`"]);
    assert_eq!(run.result()["approvals"], json!(["claude", "deps", "unread files"]));
    assert_summary(&pr, &["dave approved 1 file that no reviewer could read"]);
    assert_eq!(pr.state(), Some(State::Success));
}

#[test]
fn an_approval_of_unread_files_lasts_until_one_of_them_changes() {
    let world = World::local();
    world.set_policy(&format!("{ONE_CALL}[[skip]]\npaths = [\"docs/**\"]\n"));
    let pr = world.open_pr("Add a tool", &[("docs/tool.md", "A tool.\n")]);
    assert_eq!((world.run(&pr).state().as_str(), world.model_calls()), ("APPROVED", 0));

    pr.push("Add it", &[("tool.bin", "\0\u{1}\0")]);
    assert_gate(&world.run(&pr), "PENDING", &["unread files"]);
    act(&world, User::Dave, &["verdict", &pr.target(), "approve", "--check"]).exits(0);
    pr.push("Say more", &[("docs/tool.md", "A fine tool.\n")]);
    assert_gate(&world.run(&pr), "APPROVED", &[]);
    pr.push("Swap it", &[("tool.bin", "\0\u{2}\0")]);
    assert_gate(&world.run(&pr), "PENDING", &["unread files"]);
}

#[test]
fn one_status_covers_findings_and_people_and_an_override_lifts_what_came_before() {
    let world = World::on(GitHub::start());
    world.set_policy(&format!("{ONE_CALL}judge = \"judge\"\n{SECURITY}"));
    let pr = change::faulty(&world);
    pr.approve(User::Carol);
    assert_eq!(world.run(&pr).state(), "CHANGES");

    pr.comment(User::Dave, "/rally waive F1 tax is a rebate here");
    assert_gate(&world.run(&pr), "APPROVED", &[]);
    // A person's token sees what the bot's does.
    act(&world, User::Carol, &["status", &pr.target(), "--check"]).exits(0);

    pr.comment(User::Dave, "/rally changes name the rebate");
    pr.comment(User::Alice, "/rally override the shop is down");
    assert_gate(&world.run(&pr), "APPROVED", &[]);
    assert_eq!(pr.status().unwrap().description, "Overridden by alice: the shop is down");
    let journal = Branch::fetch(&world, JOURNAL).journal(pr.number);
    assert_says(&journal, &["tax is a rebate here", "name the rebate", "the shop is down"]);

    pr.request_changes(User::Carol, "This makes it worse.");
    assert_eq!(status(&world, &pr.target()).state(), "CHANGES");
}
