//! The command line: exit codes, errors, `log`, and the README's example.

use serde_json::json;

use super::reasons;
use crate::contract::change;
use crate::support::world::World;

#[test]
fn check_exits_by_the_state_of_the_gate() {
    let world = World::local();
    let pr = change::faulty(&world);
    let exits = |args: &[&str], code| drop(world.rallygate(args).finish().exits(code));

    exits(&["status", "--check"], 4);
    exits(&["run"], 0);
    exits(&["status", "--check"], 3);
    change::fix(&world, &pr);
    exits(&["run", "--check"], 0);
}

#[test]
fn a_run_leaves_the_checkout_alone_and_a_second_one_writes_nothing() {
    let world = World::local();
    let pr = change::faulty(&world);
    world.checkout.write("unsaved.txt", "work in progress");
    world.run(&pr);
    let (journal, calls) =
        (world.checkout.git(&["rev-parse", "rallygate/journal"]), world.model_calls());

    assert_eq!(world.run(&pr).result()["actions"], json!([]));

    assert_eq!(
        (world.checkout.git(&["rev-parse", "rallygate/journal"]), world.model_calls()),
        (journal, calls)
    );
    assert_eq!(world.checkout.git(&["status", "--porcelain"]), "?? unsaved.txt");
}

#[test]
fn bad_usage_is_one_json_error_with_a_hint() {
    let world = World::local();
    change::faulty(&world);
    for (args, exit, code) in [
        (&["status", "no-such-branch"][..], 1, "notFound"),
        (&["log", "no-such-branch"], 1, "notFound"),
        (&["run", "main"], 2, "invalidInput"),
        (&["run", "--shard", "3/2"], 2, "invalidInput"),
        (&["run", "--command", "dance"], 2, "invalidInput"),
        (&["run", "--policy", "missing.toml"], 2, "invalidInput"),
        (&["run", "--repo", "/"], 2, "invalidInput"),
    ] {
        let error =
            world.rallygate(&[args, &["--json"]].concat()).finish().exits(exit).json()["error"]
                .clone();
        assert_eq!(error["code"], code, "{args:?}");
        assert!(
            error["hint"].as_str().unwrap().len() > 5
                && error["message"].as_str().unwrap().len() > 5
        );
    }
}

#[test]
fn a_refused_command_says_why_and_changes_nothing() {
    let world = World::local();
    let pr = change::faulty(&world);
    world.run(&pr);

    let run =
        world.rallygate(&["run", "--json", "--command", "waive F7 why not"]).finish().exits(2);

    assert_eq!(run.state(), "CHANGES");
    assert!(run.stderr.contains("Open now: F1"), "{run}");
}

#[test]
fn a_change_that_breaks_the_policy_is_blocked_and_a_broken_policy_is_unknown() {
    let world = World::local();
    let broken = [(".rallygate.toml", "\n[review]\nrequierd = []\n")];
    let pr = world.open_pr("Edit the policy", &broken);
    let run = world.run(&pr);
    assert_eq!(run.state(), "CHANGES");
    assert!(
        reasons(&run).contains("line 3: unknown key `requierd` (did you mean `required`?"),
        "{run}"
    );

    world.commit_to_main("Break it anyway", &broken);
    let repair = world.open_pr("Repair the policy", &[(".rallygate.toml", "")]);
    assert_eq!(world.try_run(&repair).exits(2).state(), "UNKNOWN");
    let overridden =
        world.rallygate(&["run", "--json", "--command", "override it mends the policy"]).finish();
    assert_eq!(overridden.exits(0).state(), "APPROVED");
}

#[test]
fn log_filters_by_kind_and_text() {
    let world = World::local();
    let pr = change::faulty(&world);
    world.run(&pr);

    let records = world
        .rallygate(&["log", "--json", "--kind", "review", "--grep", "PRICE - TAX"])
        .finish()
        .json();
    let agents: Vec<_> = records["records"]
        .as_array()
        .unwrap()
        .iter()
        .map(|record| &record["by"]["agent"])
        .collect();
    assert_eq!(agents, ["claude", "claude"]);

    let text = world.rallygate(&["log", &pr.branch, "--kind", "judgement"]).finish().stdout;
    assert!(text.ends_with("judgement judge: F1 accepted\n"), "{text}");
}

#[test]
fn the_first_example_goes_from_changes_to_approved_with_real_compilers() {
    let said = super::example("first-rally");

    let (before, after) = said.split_once("transfers: APPROVED").unwrap();
    assert!(
        before.contains("transfers: CHANGES")
            && before.contains("equal expressions")
            && before.contains("unused `Result`"),
        "{said}"
    );
    assert!(after.contains("F1 fixed") && after.contains("F2 fixed"), "{said}");
}
