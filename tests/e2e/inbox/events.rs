//! The command `events`.

use serde_json::json;

use super::{PATH, TRIAGE, ask, attempt, column, event, events, on_github, open, refusal, reply};
use crate::support::branch::{Branch, JOURNAL};
use crate::support::forge::{State, User};
use crate::support::github::GitHub;
use crate::support::models::work::advice;
use crate::support::reviewing::Verdict;
use crate::support::world::World;

#[test]
fn each_event_is_recorded_once_and_resolved_once() {
    let github = GitHub::start();
    let world = World::on(github.clone());
    let pr = open(&world, TRIAGE);
    let (n, pull) = (pr.number, format!("events pull {}", pr.number));
    assert_eq!(refusal(&world, &pull), "conflict");
    assert_eq!(refusal(&world, "events list 999"), "notFound");
    ask(&world, &format!("watch start {n}"));

    let comment = pr.comment(User::Carol, &format!("Too long. {} THE END", "word ".repeat(40)));
    pr.review(User::Carol, Verdict::Comment, "Nearly.", &[(PATH, 3, "Off by one?")]);
    pr.set_check("build", State::Failure);
    pr.set_check("slow", State::Pending);
    github.set_status(&pr.head(), "deploy", "success");
    let mut types = column(&ask(&world, &pull)["events"], "type");
    types.sort();
    assert_eq!(types, ["check_run", "issue_comment", "pr_review", "pr_review_comment", "status"]);
    assert_eq!(attempt(&world, &pull).wrote_nothing().json(), json!({"events": []}));
    assert!(!Branch::fetch(&world, JOURNAL).journal(n).contains("THE END"));

    world.forge().edit_comment(n, comment, User::Carol, "Shorter.");
    let edited = ask(&world, &pull)["events"].take();
    assert_eq!(column(&edited, "key"), [format!("issue_comment:{comment}")]);
    assert_eq!(edited[0]["revision"], 2);

    let all = events(&world, &pr);
    let note = event(&all, "Off by one?");
    let key = note["key"].as_str().unwrap();
    world.gemini.triages_on("Off by one", advice("fix", "accepted", "Make it 4."));
    for (which, count) in [(key.to_owned(), 1), (note["index"].to_string(), 1), ("all".into(), 5)] {
        let checked = attempt(&world, &format!("events validate {n} {which}")).wrote_nothing();
        let replies = column(&checked.exits(0).json()["validations"], "reply");
        assert!(replies.len() == count && replies.contains(&"Make it 4.".into()), "{replies:?}");
    }
    assert_eq!((world.gemini.fix_calls(), events(&world, &pr)), (0, all.clone()));

    let resolve = |key: &str, rest: &str| format!("events resolve {n} {key} {rest}");
    for (words, code) in [
        (resolve("issue_comment:1234567", "accepted --reason Fine --reply Hello"), "notFound"),
        (resolve("0", "accepted --reason Fine"), "notFound"),
        (resolve(key, "accepted --reason="), "invalidInput"),
        (resolve(key, "ignored --reason Fine"), "invalidInput"),
        (format!("events validate {n} 6"), "notFound"),
    ] {
        assert_eq!(refusal(&world, &words), code, "{words}");
    }
    let done = ask(&world, &resolve(key, "rejected --reason Inclusive --reply Intended."));
    assert!(reply(&pr, 3).starts_with("Intended."));
    let done = &done["events"][0];
    assert_eq!([&done["decision"], &done["reason"]], ["rejected", "Inclusive"]);
    assert_eq!(done["replyId"], pr.threads()[0].notes[1].id);
    assert_eq!(refusal(&world, &resolve(key, "accepted --reason Again --reply Hi")), "conflict");

    let validations = world.gemini.triage_calls();
    world.run(&pr);
    assert_eq!(world.gemini.triage_calls(), validations, "a person has closed the note");
    ask(&world, &format!("watch pause {n}"));
    assert_eq!(refusal(&world, &pull), "conflict");
    pr.merge().unwrap();
    world.run(&pr);
    assert_eq!(column(&events(&world, &pr), "type")[5..], ["merge"]);
    assert_eq!(column(&ask(&world, "watch list")["watches"], "stopReason"), ["merged"]);
    let history = ask(&world, &format!("log --grep {key}"));
    assert_eq!(column(&history["records"], "kind"), ["pr_event_inbound", "pr_event_resolved"]);
}

#[test]
fn a_filter_leaves_other_events_out() {
    let world = on_github();
    let pr = open(&world, "");
    ask(&world, &format!("watch start {} --events pr_review_comment", pr.number));
    pr.comment(User::Carol, "At the top.");
    pr.note(User::Carol, PATH, 1, "On the code.");
    world.run(&pr);
    assert_eq!(column(&events(&world, &pr), "summary"), ["On the code."]);
    assert_eq!(refusal(&world, &format!("events validate {} 1", pr.number)), "invalidInput");
}

#[test]
fn an_event_can_be_accepted_by_its_place_in_the_list() {
    let world = on_github();
    let pr = open(&world, "");
    ask(&world, &format!("watch start {}", pr.number));
    pr.comment(User::Carol, "Ship it.");
    ask(&world, &format!("events pull {}", pr.number));
    ask(&world, &format!("events resolve {} 1 accepted --reason Done", pr.number));
    assert_eq!(column(&events(&world, &pr), "decision"), ["accepted"]);
}
