//! Comment commands that open the gate, reviewers that post for themselves, and `review`.

use super::change::{self, PATH};
use crate::support::forge::{State, User};
use crate::support::models::{Reply, finding, report};
use crate::support::pull::Pull;
use crate::support::world::World;

contract!(
    a_waiver_can_be_typed_in_the_findings_thread,
    an_override_needs_a_maintainer_and_belongs_to_the_code_that_was_seen,
    a_reviewer_that_posts_for_itself_counts_only_with_a_new_comment_of_its_own,
    a_suggestion_is_one_click_only_where_it_replaces_whole_lines,
    at_most_ten_threads_are_open_and_the_summary_has_every_finding,
    review_of_a_pull_request_posts_nothing,
);
contract!(
    on github:
    a_waiver_needs_a_reason_a_known_finding_and_someone_other_than_the_author,
);

fn last_answer(pr: &Pull<'_>) -> String {
    pr.bot_comments().into_iter().rfind(|note| note.body.contains("did nothing")).unwrap().body
}

fn a_waiver_needs_a_reason_a_known_finding_and_someone_other_than_the_author(world: &World) {
    let pr = change::faulty(world);
    world.run(&pr);
    pr.comment(User::Bob, "/rally waive F1 trust me");
    pr.comment(User::Outsider, "/rally waive F1 trust him");
    pr.comment(User::Alice, "/rally waive F1");
    pr.comment(User::Alice, "/rally waive F9 a slip");

    assert_eq!(world.run(&pr).state(), "CHANGES");
    let said: Vec<_> =
        pr.bot_comments().into_iter().filter(|note| note.body.contains("did nothing")).collect();
    assert_eq!(said.len(), 4);
    for (note, why) in
        said.iter().zip(["own change", "write access", "needs a reason", "Open now: F1"])
    {
        assert!(note.body.contains(why), "{note:?}");
    }

    let waiver = pr.comment(User::Alice, "/Rally waive f1 tax is a rebate here\r\n");
    assert_eq!(world.run(&pr).state(), "APPROVED");
    assert!(pr.summary().body.contains("Waived by alice: tax is a rebate here"));
    world.forge().delete_comment(pr.number, waiver, User::Alice);
    assert_eq!(world.run(&pr).wrote_nothing().state(), "APPROVED");
}

fn a_waiver_can_be_typed_in_the_findings_thread(world: &World) {
    let pr = change::faulty(world);
    world.run(&pr);
    let calls = world.model_calls();

    world.forge().reply(pr.number, &pr.threads()[0], User::Alice, "/rally waive F1 it is meant");

    assert_eq!((world.run(&pr).state().as_str(), world.model_calls()), ("APPROVED", calls));
    assert!(pr.threads()[0].notes[0].body.contains("Waived by alice"));
    world.run(&pr).wrote_nothing();
}

fn an_override_needs_a_maintainer_and_belongs_to_the_code_that_was_seen(world: &World) {
    let pr = change::faulty(world);
    world.run(&pr);
    pr.comment(User::Bob, "/rally override it is urgent");
    assert_eq!(world.run(&pr).state(), "CHANGES");

    pr.comment(User::Alice, "/rally override it is urgent");
    pr.push("Slip something in", &[("backdoor.rs", "open();\n")]);
    assert_eq!(world.run(&pr).state(), "CHANGES");
    assert!(last_answer(&pr).contains(&format!("/rally override {:.7} REASON", pr.head())));

    pr.comment(User::Alice, &format!("/rally override {:.7} I read that too", pr.head()));
    world.run(&pr);
    let status = pr.status().unwrap();
    assert_eq!(
        (status.state, status.description.as_str()),
        (State::Success, "Overridden by alice: I read that too")
    );

    pr.push("Slip more in", &[("backdoor.rs", "open_wider();\n")]);
    assert_eq!(world.run(&pr).state(), "CHANGES");
}

/// The command waits on a stub that the test holds, and meanwhile the test posts in its name.
fn a_reviewer_that_posts_for_itself_counts_only_with_a_new_comment_of_its_own(world: &World) {
    let relay = world.gemini.url();
    let script = format!(
        "#!/usr/bin/env bash\ncurl -sS {relay} -d '{{}}' >/dev/null\necho '{{\"summary\": \"ok\", \"findings\": []}}'\n"
    );
    let agent = |name| {
        format!(
            "[agents.{name}]\ncommand = [\"bash\", \"-c\", '''{script}''']\nmodel = \"outside\"\npublish = \"self\"\nauthor = \"alice\"\n"
        )
    };
    world.set_policy(&format!(
        "{}{}[review]\nrequired = [\"one\", \"two\"]\naxes = [\"standards\"]\n",
        agent("one"),
        agent("two")
    ));
    let pr = world.open_pr("Add a step", &[("a.rs", "one();\n")]);
    let marker = format!("outside / rally 1 / {}\n\nFine.", pr.head());
    world.gemini.replies(Reply::Text(String::new()));

    // An old comment, and a new one by somebody else, count for nothing.
    pr.comment(User::Alice, &marker);
    let hold = world.gemini.hold();
    let running = world.rallygate(&["run", "--json", &pr.target()]).spawn();
    world.gemini.wait_for_calls(1);
    pr.comment(User::Bob, &marker);
    drop(hold);
    let run = running.finish().exits(1);
    assert_eq!((run.state().as_str(), world.gemini.calls()), ("PENDING", 2));
    assert!(pr.summary().body.contains("did not post its comment"));

    // Two seats of one model go one after the other, so one comment cannot count for both.
    pr.comment(User::Alice, "/rally retry");
    let hold = world.gemini.hold();
    let running = world.rallygate(&["run", "--json", &pr.target()]).spawn();
    world.gemini.wait_for_calls(3);
    pr.comment(User::Alice, &marker);
    drop(hold);
    assert_eq!(running.finish().exits(1).result()["approvals"], serde_json::json!(["one"]));
}

fn a_suggestion_is_one_click_only_where_it_replaces_whole_lines(world: &World) {
    let pr = world.open_pr("Add steps", &[("a.rs", "one();\ntwo();\nthree(x);\n")]);
    let suggesting = |quote: &str, line| {
        let mut found = finding("should", "a.rs", line, quote, quote);
        found["suggestion"] = "better();".into();
        found
    };
    world.claude.finds(&[suggesting("one();\ntwo();", 1), suggesting("three", 3)]);

    world.run(&pr);

    let body = |line| {
        pr.threads().into_iter().find(|thread| thread.line == line).unwrap().notes.remove(0).body
    };
    let is_gitea = world.forge().variables().contains(&("RALLYGATE_FORGE", "gitea".into()));
    let fence = match (is_gitea, world.forge().has_pipelines()) {
        (true, _) => "Suggested:\n\n```rs\nbetter();",
        (_, true) => "```suggestion:-1+0\nbetter();",
        _ => "```suggestion\nbetter();",
    };
    assert!(body(2).contains(fence), "{}", body(2));
    assert!(body(3).contains("better();") && !body(3).contains("```suggestion"), "{}", body(3));
}

fn at_most_ten_threads_are_open_and_the_summary_has_every_finding(world: &World) {
    let lines: Vec<String> = (1..=13).map(|line| format!("step_{line}();")).collect();
    let pr = world.open_pr("Add steps", &[("a.rs", &lines.join("\n"))]);
    let severity = |line| match line {
        1 => "nit",
        13 => "blocker",
        _ => "should",
    };
    let found: Vec<_> = (1..)
        .zip(&lines)
        .map(|(line, quote)| {
            finding(severity(line), "a.rs", line, quote, &format!("Step {line} fails"))
        })
        .collect();
    world.claude.replies(report(&found));

    world.run(&pr);

    let threaded: Vec<u32> = pr.threads().iter().map(|thread| thread.line).collect();
    assert!(
        threaded.len() == 10 && threaded.contains(&13) && !threaded.contains(&1),
        "{threaded:?}"
    );
    let summary = pr.summary().body;
    assert!((1..=13).all(|line| summary.contains(&format!("Step {line} fails"))));
    world.run(&pr).wrote_nothing();
}

fn review_of_a_pull_request_posts_nothing(world: &World) {
    let pr = change::faulty(world);

    let run =
        world.rallygate(&["review", "--check", &pr.target()]).finish().exits(3).wrote_nothing();
    assert!(run.stdout.contains(&format!("--> {PATH}:2")), "{run}");

    pr.comment(User::Alice, &format!("/rally override {} to merge it", pr.head()));
    world.run(&pr);
    pr.merge().unwrap();
    let run =
        world.rallygate(&["review", "--check", "--last", "5"]).finish().exits(3).wrote_nothing();
    assert!(run.stdout.contains(&format!("--> {PATH}:2")), "{run}");
}
