//! What reviews cost, the budgets that limit it, and the statistics that weigh it.

use std::time::Duration;

use serde_json::{Value, json};

use crate::contract::change::{self, FAULTY, PATH};
use crate::support::forge::User;
use crate::support::github::GitHub;
use crate::support::models::{Reply, finding};
use crate::support::world::World;

const PANEL: &str =
    "[review]\njudge = \"claude\"\nrequired = [\"claude\", \"gpt\"]\naxes = [\"standards\"]\n";

/// Each stub call takes 1,000 tokens in and 100 out, and so costs 2 cents.
fn priced(world: &World, rules: &str) {
    let agents =
        world.models().map(|model| model.policy() + "price = { input = 10, output = 100 }\n");
    let policy = format!("{rules}\n{PANEL}{}", agents.concat());
    world.commit_to_main("Set the policy", &[(".rallygate.toml", &policy)]);
}

fn reasons(result: &Value) -> String {
    result["reasons"].to_string()
}

#[test]
fn cost_is_shown_by_seat_and_rally_and_a_dry_run_estimates_it() {
    let world = World::on(GitHub::start());
    priced(&world, "");
    let pr = change::faulty(&world);

    let dry =
        world.rallygate(&["run", "--dry-run", &pr.target()]).finish().exits(0).wrote_nothing();
    assert!(dry.stdout.contains("tokens, for about $0.2"), "{}", dry.stdout);
    assert_eq!(world.model_calls(), 0);

    world.run(&pr);
    pr.push("Add more", &[("more.rs", "fn more() {}\n")]);
    let cost = world.run(&pr).result()["cost"].clone();

    assert_eq!(cost["calls"], world.model_calls());
    assert_eq!((&cost["usd"], &cost["rallies"]["1"]["usd"]), (&json!(0.12), &json!(0.06)));
    assert_eq!(
        (&cost["agents"]["claude"]["calls"], &cost["agents"]["gpt"]["usd"]),
        (&json!(4), &json!(0.04))
    );
    let summary = pr.summary().body;
    for row in ["| gpt | 2 | 2000 | 0 | 200 | $0.040 |", "| rally 2 | 3 |", "600 out, $0.12"] {
        assert!(summary.contains(row), "{row} in {summary}");
    }
}

#[test]
fn a_price_that_is_not_known_is_never_shown_as_a_number() {
    let world = World::local();
    world.set_policy(PANEL);
    let pr = change::faulty(&world);

    assert_eq!(world.run(&pr).result()["cost"]["usd"], Value::Null);
    assert!(world.rallygate(&["status", &pr.target()]).finish().stdout.contains("price unknown"));

    world.set_policy(&format!("{PANEL}[budget]\nusd_per_month = 5"));
    let run = world.try_run(&pr).exits(2);
    assert!(
        reasons(&run.result())
            .contains("a budget in dollars needs every price, and `claude` has none")
    );
}

#[test]
fn a_spent_budget_holds_across_runs_until_a_maintainer_renews_it() {
    let world = World::on(GitHub::start());
    priced(&world, "[budget]\ntokens_per_change = 1000");
    let pr = world.open_pr("Add a note", &[("note.txt", "one\n")]);

    let first = world.run(&pr);
    assert_eq!((first.state().as_str(), world.model_calls()), ("PENDING", 1));
    assert_eq!(first.result()["pendingRequired"], json!(["gpt"]));
    assert!(pr.summary().body.contains("The budget of 1000 tokens for this change is spent"));
    assert!(pr.summary().body.contains("`/rally retry`"));
    world.run(&pr).wrote_nothing();

    pr.comment(User::Bob, "/rally retry");
    assert_eq!((world.run(&pr).state().as_str(), world.model_calls()), ("PENDING", 1));

    pr.comment(User::Alice, "/rally retry");
    assert_eq!((world.run(&pr).state().as_str(), world.model_calls()), ("APPROVED", 2));
}

#[test]
fn a_server_that_reports_no_tokens_is_charged_the_estimate() {
    let world = World::local();
    let one_seat = "[review]\nrequired = [\"gpt\"]\naxes = [\"standards\"]\n";
    world.set_policy(&format!("{one_seat}[budget]\ntokens_per_change = 1000"));
    let message =
        json!({"role": "assistant", "content": r#"{"summary": "Fine.", "findings": []}"#});
    let reply = json!({"choices": [{"index": 0, "finish_reason": "stop", "message": message}]});
    world.gpt.replies(Reply::Raw(200, reply.to_string()));
    let pr = world.open_pr("Add a note", &[("note.txt", "one\n")]);

    let first = world.run(&pr).result();
    assert_eq!(
        (&first["state"], &first["cost"]["outputTokens"]),
        (&json!("APPROVED"), &json!(1000))
    );

    pr.push("Add more", &[("note.txt", "two\n")]);
    assert_eq!((world.run(&pr).state().as_str(), world.model_calls()), ("PENDING", 1));
}

#[test]
fn a_months_budget_counts_closed_pull_requests_and_ends_with_the_month() {
    let world = World::on(GitHub::start());
    priced(&world, "[budget]\nusd_per_month = 0.04\n[journal]\narchive_after = \"1s\"");
    let (clock, day) = (world.forge().traffic(), Duration::from_secs(24 * 3600));
    let until_next_month = || {
        let today = jiff::tz::Offset::UTC.to_datetime(clock.now()).date();
        day * u32::try_from(today.days_in_month() - today.day() + 1).unwrap()
    };
    clock.advance_clock(until_next_month());
    let first = world.open_pr("Add one", &[("one.txt", "one\n")]);
    assert_eq!(world.run(&first).state(), "APPROVED");
    first.merge().unwrap();
    world.run(&first);
    clock.advance_clock(day * 2);
    assert_eq!(world.sweep(&[]).json()["archived"], json!([]));

    let second = world.open_pr("Add two", &[("two.txt", "two\n")]);
    let run = world.run(&second);
    assert_eq!((run.state().as_str(), world.model_calls()), ("PENDING", 2));
    assert!(reasons(&run.result()).contains("The budget of $0.040 for this month is spent"));

    clock.advance_clock(until_next_month());
    let sweep = world.sweep(&[]);
    assert_eq!(sweep.result_of(second.number)["state"], "APPROVED");
    assert_eq!(sweep.subjects("archived"), [first.number]);
    assert_eq!(world.rallygate(&["stats", "--json"]).finish().exits(0).json()["cost"]["usd"], 0.08);
}

#[test]
fn stats_tell_what_each_seat_is_worth() {
    let world = World::local();
    assert_eq!(
        world.rallygate(&["stats"]).finish().exits(0).stdout,
        "The journal holds no change yet.\n"
    );
    priced(&world, "");
    let pr =
        world.open_pr("Add the total", &[(PATH, &format!("{FAULTY}let a = 1;\nlet b = 2;\n"))]);
    let lines = FAULTY.lines().count() as u32;
    let shared = finding("blocker", PATH, lines + 1, "let a = 1;", "a is never used");
    world.claude.finds(&[
        shared.clone(),
        finding("blocker", PATH, lines + 2, "let b = 2;", "b shadows a constant"),
    ]);
    world.gpt.finds(&[shared]);
    assert_eq!(world.run(&pr).state(), "CHANGES");
    pr.push("Drop them", &[(PATH, FAULTY)]);
    world.claude.finds_nothing().rules("fixed");
    world.gpt.finds_nothing();
    assert_eq!(world.run(&pr).state(), "APPROVED");
    let other = world.open_pr("Add a note", &[("note.txt", "one\n")]);
    world
        .rallygate(&["run", &other.target(), "--command", "override it is urgent"])
        .finish()
        .exits(0);

    let stats = world.rallygate(&["stats", "--json"]).finish().exits(0).json();

    let row = |at: usize| {
        ["name", "raised", "accepted", "fixed", "alone", "usdPerAccepted"]
            .map(|key| stats["reviewers"][at][key].clone())
    };
    assert_eq!(
        json!([row(0), row(1)]),
        json!([["claude", 2, 2, 2, 1, 0.02], ["gpt", 1, 1, 1, 0, 0.04]])
    );
    assert_eq!(
        json!([stats["changes"], stats["approved"], stats["overrides"], stats["cost"]["usd"]]),
        json!([2, 2, 1, 0.12])
    );
    let table = world.rallygate(&["stats"]).finish().exits(0).stdout;
    assert!(
        table.starts_with("reviewer  raised  accepted  fixed  alone")
            && table.contains("1 override,"),
        "{table}"
    );
    let markdown = world.rallygate(&["stats", "--markdown"]).finish().exits(0).stdout;
    assert!(
        markdown.contains("| claude | 2 | 2 | 2 | 1 | 0 |") && markdown.contains("  bar [1, 0]\n"),
        "{markdown}"
    );
}
