//! Journals that a release wrote open, whole, in every later one. Never edit or replace those files.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::states;
use crate::contract::change::{self, FAULTY, PATH};
use crate::support::forge::{Edit, User};
use crate::support::gitea::Gitea;
use crate::support::models::work::advice;
use crate::support::models::{Reply, finding, ruling};
use crate::support::pull::Pull;
use crate::support::sweep::next_second;
use crate::support::world::{PANEL, World};

fn frozen() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/journals")
}

fn versions() -> Vec<String> {
    let folders = std::fs::read_dir(frozen()).unwrap();
    let names: Vec<_> = folders.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    assert!(!names.is_empty());
    names
}

/// Puts one version's files on the journal branch, and gives their lines.
fn thaw(world: &World, version: &str) -> Vec<Value> {
    let (git, back) = (&world.checkout, world.checkout.git(&["branch", "--show-current"]));
    git.git(&["switch", "--quiet", "--orphan", "rallygate/journal"]);
    git.git(&["--work-tree", frozen().join(version).to_str().unwrap(), "add", "--all"]);
    git.git(&["commit", "--quiet", "--message", "Thaw"]);
    git.git(&["switch", "--quiet", "--force", &back]);
    let lines = git.git(&["grep", "-h", "", "rallygate/journal", "--", "*/journal.jsonl"]);
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Whether `read` has all that `stored` has.
fn holds(read: &Value, stored: &Value) -> bool {
    match (read, stored) {
        (Value::Object(read), Value::Object(stored)) => {
            stored.iter().all(|(key, value)| read.get(key).is_some_and(|it| holds(it, value)))
        }
        (Value::Array(read), Value::Array(stored)) => {
            read.len() == stored.len() && read.iter().zip(stored).all(|(a, b)| holds(a, b))
        }
        _ => read == stored,
    }
}

#[test]
fn every_field_of_every_frozen_record_is_read() {
    for version in versions() {
        let world = World::local();
        let stored = thaw(&world, &version);

        let log = world.rallygate(&["log", "--json"]).finish().exits(0).json();

        let read = log["records"].as_array().unwrap();
        assert_eq!(read.len(), stored.len());
        for record in &stored {
            assert!(read.iter().any(|it| holds(it, record)), "{record}");
        }
        let kinds: std::collections::BTreeSet<_> =
            stored.iter().map(|it| it["kind"].to_string()).collect();
        assert!(kinds.len() >= 29, "{kinds:?}");
    }
}

/// The change that the frozen branch's journal is about, before and after its second push.
fn frozen_change(world: &World, between: impl Fn(&Pull<'_>)) -> Pull<'_> {
    let pr = world
        .open_pr("Add the total", &[(PATH, FAULTY), ("caf\u{e9}.txt", "one\ntwo\nthree\nfour\n")]);
    between(&pr);
    pr.push("Add the tax", &[(PATH, change::FIXED)]);
    pr
}

#[test]
fn a_frozen_journal_still_gives_its_verdict_and_nothing_is_paid_for_again() {
    for version in versions() {
        still_gives_its_verdict(&version);
    }
}

fn still_gives_its_verdict(version: &str) {
    let world = World::local();
    let pr = frozen_change(&world, |_| {});
    let stored = thaw(&world, version);

    let run = world.run(&pr);

    let expected = json!([
        ["F1", "fixed"],
        ["F2", "rejected"],
        ["F3", "duplicate"],
        ["F4", "deferred"],
        ["F5", "waived"]
    ]);
    assert_eq!(
        (run.state().as_str(), states(&run), world.model_calls()),
        ("APPROVED", expected, 0)
    );
    // The commits here have other ids than the frozen ones, so the new head is recorded.
    let log = world.rallygate(&["log", "--json"]).finish().exits(0).json();
    let is_new = |record: &&Value| stored.iter().all(|it| it["id"] != record["id"]);
    for record in log["records"].as_array().unwrap().iter().filter(is_new) {
        assert!(record["kind"] == "pin" || record["kind"] == "gate", "{record}");
    }
}

/// Copies the journals from the clone's `reference` to the folder of a new version.
fn keep(world: &World, reference: &str) {
    let to = frozen().join("new");
    std::fs::create_dir_all(&to).unwrap();
    world.checkout.git(&[
        "--work-tree",
        to.to_str().unwrap(),
        "restore",
        "--overlay",
        "--source",
        reference,
        ".",
    ]);
}

/// Leaves the records of people, fixes, merges and watches.
fn from_an_issue_to_a_merge(world: &World) {
    world.set_policy(&format!(
        "{PANEL}[fix]\nagent = \"gemini\"\n[merge]\non_pass = true\n[triage]\nagent = \"gemini\"\n\
         [roles.lead]\nusers = [\"carol\"]\nrequired = true\n\
         [targets.team]\nkind = \"slack\"\nurl_env = \"TEAM_URL\"\n"
    ));
    let rallygate = |user, args: &[&str]| world.rallygate_as(user, args).finish().exits(0);
    rallygate(User::Bob, &["request", "The plan", "--of", "plan.md", "--reviewer", "lead"]);
    rallygate(User::Carol, &["verdict", "the-plan", "approve"]);

    world.claude.finds_nothing();
    world.gemini.edits(&[("rates.txt", "19\n")]).triages(advice(
        "answer",
        "rejected",
        "It is the law.",
    ));
    let issue = world.forge().open_issue(User::Bob, "Add the rates", "The tax is 19%.");
    world.forge().label_issue(issue, User::Bob, "rally");
    world.sweep(&[]);
    let pr = world.pull_of(&format!("rally/issue-{issue}")).unwrap();
    rallygate(User::Alice, &["watch", "start", &pr.target(), "--to", "team", "--label", "tax"]);
    world.forge().request_review(pr.number, User::Dave);
    pr.note(User::Carol, "rates.txt", 1, "Why 19?");
    pr.comment(User::Carol, "blocking: cite the source");
    pr.comment(User::Dave, "/rally request @carol\n/rally changes not yet\n/rally fix");
    world.try_run(&pr).exits(1);
    rallygate(User::Alice, &["watch", "pause", &pr.target(), "--to", "team"]);
    next_second();
    pr.approve(User::Carol);
    pr.comment(User::Dave, "/rally approve");
    assert_eq!(world.run(&pr).result()["merged"], true);
}

#[test]
#[ignore = "writes tests/journals/new, to be renamed when the format gets a new version"]
fn freeze_the_journals_that_this_binary_writes() {
    let world = World::local();
    let note = |line, quote| finding("should", "caf\u{e9}.txt", line, quote, quote);
    let mut suggesting = change::blocker();
    suggesting["suggestion"] = "    price + tax".into();
    world.claude.finds(&[
        suggesting,
        note(1, "one"),
        note(2, "two"),
        note(3, "three"),
        note(4, "four"),
    ]);
    let judge = |first: &'static str| {
        world.judge.rules_with(move |id| {
            let decision = match id {
                "F1" => first,
                "F2" => "rejected",
                "F3" => "duplicate",
                "F4" => "deferred",
                _ => "accepted",
            };
            let mut ruled = ruling(id, decision);
            match id {
                "F2" => ruled["evidence"] = json!({"path": PATH, "line": 1, "quote": "fn total"}),
                "F3" => ruled["duplicateOf"] = "F2".into(),
                _ => {}
            }
            ruled
        });
    };
    judge("accepted");
    let pr = frozen_change(&world, |pr| {
        world.gpt.replies(Reply::Text("Looks good!".into()));
        world.try_run(pr).exits(1);
        world.gpt.finds_nothing();
        world.rallygate(&["run", "--command", "waive F5 it is meant"]).finish().exits(0);
    });
    world.claude.finds_nothing();
    judge("fixed");
    assert_eq!(world.run(&pr).state(), "APPROVED");
    keep(&world, "rallygate/journal");

    let world = World::on(Gitea::start());
    let pr = change::faulty(&world);
    world.run(&pr);
    pr.comment(User::Alice, "/rally reset to start anew");
    world.run(&pr);
    pr.comment(User::Outsider, "/rally retry\n/rally dance\n/rally help");
    pr.comment(
        User::Alice,
        &format!("/rally review\n/rally override {:.7} it is urgent", pr.head()),
    );
    world.run(&pr);
    pr.edit(Edit::Close);
    world.run(&pr);
    from_an_issue_to_a_merge(&world);
    world.checkout.git(&[
        "fetch",
        "--quiet",
        &world.forge().remote(User::Alice),
        "rallygate/journal",
    ]);
    keep(&world, "FETCH_HEAD");
}
