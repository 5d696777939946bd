//! The command `watch`.

use serde_json::json;

use super::receiver::TARGETS;
use super::{TRIAGE, ask, attempt, column, events, on_github, open, refusal};
use crate::support::forge::{Edit, User};
use crate::support::world::World;

#[test]
fn watches_are_started_selected_and_listed() {
    let world = on_github();
    let n = open(&world, TARGETS).number;
    let other = world.open_pr("Add a note", &[("note.txt", "one\n")]).number;
    for (words, code) in [
        (format!("watch start {n} --events ,"), "invalidInput"),
        (format!("watch start {n} --events="), "invalidInput"),
        (format!("watch start {n} --events merge,push"), "invalidInput"),
        (format!("watch start {n} --to nowhere"), "invalidInput"),
        (format!("watch start {n} --notify <!channel>"), "invalidInput"),
        ("watch start 999".into(), "notFound"),
        (format!("watch pause {n}"), "notFound"),
        ("watch stop w_000000000000".into(), "notFound"),
        ("watch list --cursor next".into(), "invalidInput"),
        ("watch list --limit 0".into(), "invalidInput"),
        ("watch list --status asleep".into(), "invalidInput"),
    ] {
        assert_eq!(refusal(&world, &words), code, "{words}");
    }

    let inbox = ask(&world, &format!("watch start {n}"));
    let fields: Vec<&str> = inbox.as_object().unwrap().keys().map(AsRef::as_ref).collect();
    assert_eq!(
        fields.join(" "),
        "watchId provider target pullRequest resource status events createdAt updatedAt"
    );
    assert_eq!([&inbox["provider"], &inbox["target"]], ["github", "inbox"]);
    assert_eq!((&inbox["pullRequest"], inbox["events"].as_array().unwrap().len()), (&json!(n), 7));
    assert_eq!(attempt(&world, &format!("watch start {n}")).wrote_nothing().json(), inbox);

    // A run knows the forge's clock only to the second, and the list is in the order of that clock.
    let later = || world.forge().traffic().advance_clock(std::time::Duration::from_secs(5));
    later();
    let options = "--to team --events close,MERGE,close --note Ship --label a,b --notify @carol";
    let team = ask(&world, &format!("watch start {n} {options}"));
    assert_eq!(
        json!([team["events"], team["note"], team["labels"], team["notify"]]),
        json!([["merge", "close"], "Ship", ["a", "b"], ["carol"]])
    );
    assert!(!team.to_string().contains("TEAM_URL"));
    later();
    let (id, last) =
        (team["watchId"].as_str().unwrap(), ask(&world, &format!("watch start {other}")));

    assert_eq!(refusal(&world, &format!("watch pause {n}")), "conflict");
    assert_eq!(ask(&world, &format!("watch pause {n} --to team"))["status"], "paused");
    attempt(&world, &format!("watch pause {id}")).exits(0).wrote_nothing();
    let listed =
        |filter| column(&ask(&world, &format!("watch list {filter}"))["watches"], "target");
    assert_eq!(listed("--status paused"), ["team"]);
    assert_eq!(listed("--to inbox"), ["inbox", "inbox"]);
    assert_eq!(listed(inbox["resource"].as_str().unwrap()), ["inbox", "team"]);
    assert_eq!(ask(&world, &format!("watch resume {id}"))["status"], "active");

    let page = ask(&world, "watch list --limit 2");
    assert_eq!((page["watches"].as_array().unwrap().len(), &page["hasMore"]), (2, &json!(true)));
    assert_eq!(ask(&world, &format!("watch stop {id}"))["stopReason"], "manual");
    let cursor = page["nextCursor"].as_str().unwrap();
    assert_eq!(
        ask(&world, &format!("watch list --limit 2 --cursor {cursor}")),
        json!({"watches": [last], "hasMore": false, "nextCursor": null})
    );
    assert_eq!(refusal(&world, &format!("watch resume {id}")), "conflict");
    assert_ne!(ask(&world, &format!("watch start {n} --to team"))["watchId"], id);

    let elsewhere = on_github();
    assert_eq!(ask(&elsewhere, "watch list")["watches"], json!([]));
    assert_eq!(refusal(&elsewhere, &format!("watch stop {id}")), "notFound");
}

#[test]
fn a_watch_stops_with_its_pull_request_and_stays_stopped() {
    let world = on_github();
    let pr = open(&world, TRIAGE);
    world.sweep(&[]).exits(0);
    let key = format!("issue_comment:{}", pr.comment(User::Carol, "Is this still wanted?"));
    pr.edit(Edit::Close);
    let closed = world.sweep(&[]).exits(0);
    assert!(closed.result()["reasons"].to_string().contains(&key));
    let watches = ask(&world, "watch list")["watches"].take();
    assert_eq!(column(&watches, "stopReason"), ["closed"]);
    assert_eq!(watches[0]["pending"], json!([key]));
    assert_eq!(refusal(&world, &format!("watch start {}", pr.number)), "conflict");

    pr.edit(Edit::Reopen);
    pr.comment(User::Carol, "question: and now?");
    world.run(&pr);
    assert_eq!(ask(&world, "watch list")["watches"], watches);
    assert_eq!(world.gemini.triage_calls(), 0);
    ask(&world, &format!("events resolve {} {key} deferred --reason Later", pr.number));
    assert_eq!(column(&events(&world, &pr), "decision"), ["deferred", "-"]);
}

#[test]
fn a_local_branch_can_be_watched() {
    let world = World::local();
    let branch = open(&world, "").branch;
    let watch = ask(&world, &format!("watch start {branch}"));
    assert_eq!([&watch["provider"], &watch["pullRequest"]], ["local", &branch]);
    assert_eq!(ask(&world, &format!("events pull {branch}"))["events"], json!([]));
    let id = watch["watchId"].as_str().unwrap();
    assert_eq!(refusal(&world, &format!("watch stop {id} --to team")), "notFound");
    let again = attempt(&world, &format!("watch start {branch} --label new")).exits(0);
    assert!(again.stderr.contains("keeps its own options"), "{again}");
    let stopped = ask(&world, &format!("watch stop {branch}"));
    assert_eq!(
        [&stopped["status"], &stopped["createdAt"]],
        [&json!("stopped"), &watch["createdAt"]]
    );
    assert_ne!(stopped["updatedAt"], watch["updatedAt"]);
    let listed = world.rallygate(&["watch", "list"]).finish().exits(0).stdout;
    assert!(listed.contains("-> inbox  stopped (manual)"), "{listed}");
}
