//! The audit says of each commit on a gated branch whether it had passed.

use serde_json::{Value, json};

use super::change::faulty;
use super::fix::has;
use crate::support::branch::{Branch, JOURNAL};
use crate::support::forge::User;
use crate::support::pull::Pull;
use crate::support::run::Outcome;
use crate::support::sweep::ONE_CALL;
use crate::support::world::World;

contract!(each_commit_gets_its_verdict_and_its_people);
contract!(on github: ranges_formats_the_archive_and_a_damaged_journal);

pub fn audit(world: &World, args: &[&str]) -> Outcome {
    world.rallygate(&[&["audit"], args].concat()).finish().wrote_nothing()
}

/// Each commit's verdict and title, oldest first.
pub fn verdicts(audit: &Outcome) -> Vec<String> {
    let line = |it: &Value| {
        format!("{} {}", it["verdict"].as_str().unwrap(), it["title"].as_str().unwrap())
    };
    audit.json()["commits"].as_array().unwrap().iter().rev().map(line).collect()
}

fn note<'a>(world: &'a World, title: &str) -> Pull<'a> {
    world.open_pr(title, &[(&format!("{}.txt", title.len()), &format!("{title}\n"))])
}

fn land(world: &World, pr: &Pull<'_>) {
    world.run(pr);
    pr.merge().unwrap();
    world.sync("main");
}

fn each_commit_gets_its_verdict_and_its_people(world: &World) {
    let role = "[roles.pay]\nusers = [\"carol\"]\npaths = [\"src\"]\n";
    world.set_policy(&format!("{ONE_CALL}{role}[[skip]]\npaths = [\"*.txt\"]\n"));
    let waived = faulty(world);
    world.run(&waived);
    waived.comment(
        User::Carol,
        &format!("/rally waive F1 It is a refund\n/rally approve {}", waived.head()),
    );
    land(world, &waived);
    land(world, &note(world, "Add a note"));
    let urgent = world.open_pr("Stop the leak", &[("src/leak.rs", "close();\n")]);
    urgent.comment(User::Alice, &format!("/rally override {} Production is down", urgent.head()));
    land(world, &urgent);
    world.commit_to_main(&format!("Mend the total\n\nFixes: {:.12}", waived.head()), &[]);

    let all = audit(world, &["--json", "--check"]).exits(3);
    let expected = [
        "direct Set the policy",
        "approved Add the total",
        "skipped Add a note",
        "overridden Stop the leak",
        "direct Mend the total",
    ];
    assert_eq!(verdicts(&all), expected);
    let json = all.json();
    let (fix, leak, total) = (&json["commits"][0], &json["commits"][1], &json["commits"][3]);
    assert_eq!([&total["reviewers"], &total["approvers"]], [&json!(["claude"]), &json!(["carol"])]);
    assert_eq!(
        total["waivers"],
        json!([{"finding": "F1", "by": "carol", "reason": "It is a refund"}])
    );
    assert_eq!(total["fixedBy"], json!([fix["commit"]]));
    assert_eq!(leak["override"], json!({"by": "alice", "reason": "Production is down"}));
    assert_eq!(
        (&json["v"], &json["beforeGate"][0]["commits"], &fix["subject"]),
        (&json!(1), &json!(1), &Value::Null)
    );

    let one = world.rallygate(&["status", "--check", &waived.head()[..10]]).finish().exits(0);
    has(&one.stdout, &["approved", "F1 waived by carol: It is a refund", "1 commit: 1 approved."]);
}

fn ranges_formats_the_archive_and_a_damaged_journal(world: &World) {
    const FORMULA: &str = "=HYPERLINK(\"x\");@cmd | `a|b` @alice";
    world.set_policy(ONE_CALL);
    let (first, second) = (world.propose("First"), world.propose("Second"));
    let first = first.open(&[("a.rs", "a();\n")]);
    land(world, &first);
    world.close_long_ago(&[]);
    assert_eq!(world.sweep(&[]).exits(0).subjects("archived"), [first.number]);
    let second = second.open(&[("b.rs", "b();\n")]);
    land(world, &second);
    world.commit_to_main(FORMULA, &[]);

    let passed = audit(world, &["--json", "--check", "main~3..main~1"]).exits(0);
    assert_eq!(verdicts(&passed), ["approved First", "approved Second"]);
    let day =
        (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(48)).strftime("%F").to_string();
    assert_eq!(verdicts(&audit(world, &["--json", "--since", &day]))[0], "approved Second");
    has(&audit(world, &["--csv"]).exits(0).stdout, &[",direct,,\"'=HYPERLINK(\"\"x\"\");'@cmd"]);
    let markdown = audit(world, &["--markdown"]).exits(0).stdout;
    has(&markdown, &["4 commits: 2 approved and 2 direct.", "\\| `a\\|b` @\u{2060}alice |"]);
    has(&audit(world, &["v9..main"]).exits(2).stderr, &["`v9` is no branch, no tag and no commit"]);
    has(&audit(world, &["main..main~2"]).exits(2).stderr, &["`main` is newer than `main~2`"]);

    Branch::fetch(world, JOURNAL).rewrite(second.number, "{\n");
    let damaged = audit(world, &["--json", "--check", "main~2..main~1"]).exits(1);
    assert_eq!(verdicts(&damaged), ["unknown Second"]);
}
