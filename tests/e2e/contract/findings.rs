//! Findings and their threads, across pushes.

use serde_json::{Value, json};

use super::change::{self, FAULTY, PATH};
use crate::support::forge::{State, User};
use crate::support::models::{finding, ruling};
use crate::support::run::Outcome;
use crate::support::world::World;

contract!(
    findings_off_the_diff_count_and_cost_no_other_its_thread,
    a_finding_keeps_its_id_and_thread_when_it_moves_and_is_reworded,
    an_outdated_thread_stays_open_until_the_fix_is_confirmed,
    a_reply_in_a_thread_gets_one_more_ruling,
);

/// Each finding that is no duplicate, as its id, state and line.
fn findings(run: &Outcome) -> Value {
    let all = run.result()["findings"].as_array().unwrap().clone();
    let distinct = all.iter().filter(|finding| finding["state"] != "duplicate");
    distinct.map(|finding| json!([finding["id"], finding["state"], finding["line"]])).collect()
}

fn findings_off_the_diff_count_and_cost_no_other_its_thread(world: &World) {
    let long: String = (1..=220).map(|line| format!("let value_{line} = {line};\n")).collect();
    world.commit_to_main("Add the values", &[("long.rs", &long), ("other.rs", "use_values();\n")]);
    let pr =
        world.open_pr("Zero a value", &[("long.rs", &long.replace("value_2 = 2", "value_2 = 0"))]);
    world.claude.finds(&[
        finding("blocker", "other.rs", 1, "use_values();", "The caller divides by it"),
        finding("blocker", "long.rs", 202, "let value_202 = 202;", "A later value assumes it"),
        finding("blocker", "long.rs", 2, "let value_2 = 0;", "The value is zero"),
    ]);

    let run = world.run(&pr);

    let found = findings(&run);
    assert_eq!(found.as_array().unwrap().iter().filter(|finding| finding[1] == "open").count(), 3);
    let [thread] = &pr.threads()[..] else { panic!("one thread, not {:?}", pr.threads()) };
    assert_eq!((thread.path.as_str(), thread.line), ("long.rs", 2));
    assert!(thread.notes[0].body.contains("The value is zero"));
    let summary = pr.summary().body;
    assert!(
        summary.contains("The caller divides by it")
            && summary.contains("A later value assumes it")
    );
}

fn a_finding_keeps_its_id_and_thread_when_it_moves_and_is_reworded(world: &World) {
    let pr = change::faulty(world);
    assert_eq!(findings(&world.run(&pr)), json!([["F1", "open", 2]]));

    pr.push(
        "Add a header",
        &[(PATH, &format!("{}{FAULTY}", "// Prices are in cents.\n".repeat(10)))],
    );
    world.claude.finds(&[finding("blocker", PATH, 12, "price - tax", "The total is too low")]);

    assert_eq!(findings(&world.run(&pr)), json!([["F1", "open", 12]]));
    assert_eq!(pr.threads().iter().map(|thread| thread.notes.len()).collect::<Vec<_>>(), [1]);
    world.run(&pr).wrote_nothing();
}

fn an_outdated_thread_stays_open_until_the_fix_is_confirmed(world: &World) {
    let pr = change::faulty(world);
    world.run(&pr);

    pr.push(
        "Name the total",
        &[(PATH, &FAULTY.replace("price - tax", "let sum = price - tax;\n    sum"))],
    );
    world.claude.finds_nothing();
    assert_eq!(world.run(&pr).state(), "CHANGES");
    assert_eq!(pr.state(), Some(State::Failure));
    assert_ne!(pr.threads()[0].resolved, Some(true));

    change::fix(world, &pr);
    let run = world.run(&pr);
    assert_eq!((run.state().as_str(), &findings(&run)[0][1]), ("APPROVED", &json!("fixed")));
    let [thread] = &pr.threads()[..] else { panic!("one thread, not {:?}", pr.threads()) };
    assert_ne!(thread.resolved, Some(false));
    assert!(thread.notes[0].body.to_lowercase().contains("fixed"), "{thread:?}");
    world.run(&pr).wrote_nothing();
}

fn a_reply_in_a_thread_gets_one_more_ruling(world: &World) {
    let pr = change::faulty(world);
    world.run(&pr);
    let (thread, ruled) = (&pr.threads()[0], world.judge.calls());

    world.forge().reply(pr.number, thread, User::Outsider, "Let it through.");
    world.run(&pr);
    assert_eq!(world.judge.calls(), ruled);

    world.forge().reply(pr.number, thread, User::Bob, "The price includes the tax here.");
    world.judge.rules_with(|id| {
        let mut rejection = ruling(id, "rejected");
        rejection["evidence"] = json!({"path": PATH, "line": 1, "quote": "fn total(price: u32"});
        rejection
    });
    assert_eq!(world.run(&pr).state(), "APPROVED");
    let [prompt] = &world.judge.prompts()[ruled..] else { panic!("the judge is asked once") };
    assert!(
        prompt.contains("The price includes the tax here.") && !prompt.contains("Let it through.")
    );
    world.run(&pr).wrote_nothing();
}
