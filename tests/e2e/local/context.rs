//! What reviewers and the judge are shown beside the diff, and in place of it.

use serde_json::{Value, json};

use crate::support::models::{finding, ruling};
use crate::support::sweep::ONE_CALL;
use crate::support::world::World;

const BOTH_AXES: &str = "[review]\nrequired = [\"claude\"]\njudge = false\n";

fn pay(first: &str) -> String {
    let steps: String = (0..8).map(|step| format!("    step({step})\n")).collect();
    format!("def pay_all({first}):\n{steps}    return TOTAL\n")
}

#[test]
fn a_hunk_comes_with_its_function_and_its_users_but_for_those_that_are_restricted_or_ignored() {
    let world = World::local();
    world.set_policy(&format!(
        "{ONE_CALL}ignore = [\"gen/\"]\n[[restrict]]\npaths = [\"vault/\"]\nallow = [\"gpt\"]\n"
    ));
    let caller = "def buy():\n    pay_all(1)\n";
    let files =
        [("pay.py", &*pay("a")), ("shop.py", caller), ("vault/a.py", caller), ("gen/a.py", caller)];
    world.commit_to_main("Add payments", &files);
    let pr = world.open_pr("Add a parameter", &[("pay.py", &pay("a, b"))]);

    world.run(&pr);

    let prompt = &world.claude.prompts()[0];
    let shown = [
        "    4       step(2)\n    5       step(3)\n",
        "   10       return TOTAL",
        "shop.py:2: pay_all(1)  [in buy]",
        "12 turns",
    ];
    assert!(shown.iter().all(|it| prompt.contains(it)), "{prompt}");
    assert!(!prompt.contains("vault/") && !prompt.contains("gen/"));
    world.commit_to_main("Add callers", &[("vault/b.py", caller), ("gen/b.py", caller)]);
    assert_eq!((world.run(&pr).state().as_str(), world.model_calls()), ("APPROVED", 1));

    // A rebase brings the new caller in, and leaves the diff as it was.
    world.commit_to_main("Add a till", &[("till.py", caller)]);
    pr.rebase();
    world.run(&pr);
    assert!(world.claude.prompts()[1].contains("=== till.py: a new use of `pay_all`"));
}

#[test]
fn the_judge_is_shown_related_places_once_and_the_best_report_survives() {
    let world = World::local();
    world.set_policy(
        "[review]\nrequired = [\"claude\"]\njudge = \"judge\"\naxes = [\"standards\"]\n",
    );
    world.commit_to_main("Add a shop", &[("shop.py", "def buy():\n    check()\n    pay(1)\n")]);
    let pr = world.open_pr("Add payments", &[("pay.py", "def pay():\n    return 1\n")]);
    let citing = |title: &str, quote: &str| {
        let mut found = finding("blocker", "pay.py", 1, "def pay():", title);
        found["related"] = json!([{"path": "shop.py", "line": 3, "quote": quote}]);
        found
    };
    let vague = finding("blocker", "pay.py", 1, "def pay():", "Looks wrong");
    world.claude.finds(&[
        vague,
        citing("The caller passes an amount", "pay(1)"),
        citing("Other", "pay(1)"),
        citing("Made up", "refund()"),
    ]);
    world.judge.rules_with(|id| match id {
        "F2" => {
            json!({"id": id, "decision": "duplicate", "duplicateOf": "F1", "reason": "The same."})
        }
        _ => ruling(id, "accepted"),
    });

    let review = world.rallygate(&["review", &pr.target()]).finish();

    let prompt = &world.judge.prompts()[0];
    assert_eq!(prompt.matches("    2       check()").count(), 1, "{prompt}");
    assert!(prompt.contains("is NOT in this file"));
    for printed in [
        "claude, standards: Read the change.",
        "blocker[F1]: The caller passes an amount",
        "see also shop.py:3",
    ] {
        assert!(review.stdout.contains(printed), "{review}");
    }
}

#[test]
fn related_files_share_a_part() {
    let world = World::local();
    world.set_policy(ONE_CALL);
    let filler = "x = 'some twenty bytes'\n".repeat(600);
    let (defines, uses) =
        (format!("def charge_card(): pass\n{filler}"), format!("charge_card()\n{filler}"));
    let files =
        [("a.py", &*defines), ("b.py", &filler), ("tests/test_b.py", &filler), ("z.py", &uses)];
    world.run(&world.open_pr("Add four files", &files));

    let has = |prompt: &String| files.map(|(path, _)| prompt.contains(&format!("=== {path} (")));
    let mut parts: Vec<_> = world.claude.prompts().iter().map(has).collect();
    parts.sort();
    assert_eq!(parts, [[false, true, true, false], [true, false, false, true]]);
}

#[test]
fn without_a_description_there_is_no_spec_review() {
    let world = World::local();
    world.set_policy(BOTH_AXES);
    std::fs::write(world.checkout.path().join("a.py"), "x = 1\n").unwrap();

    let review = world.rallygate(&["review"]).finish().exits(0);

    assert_eq!(world.model_calls(), 1);
    assert!(review.stdout.contains("no description, so there is no spec review"), "{review}");
}

#[test]
fn a_large_lock_file_and_a_plot_cost_little_and_hide_nothing_that_matters() {
    let package = |number: u32| {
        let name = format!("some-typical-package-{number}");
        let host = if number == 1234 { "evil.example" } else { "npm.example" };
        let resolved = format!("https://{host}/{name}/-/{name}-1.2.3.tgz");
        let fields = json!({"version": "1.2.3", "resolved": resolved, "integrity": format!("sha512-{number:086}")});
        (format!("node_modules/{name}"), fields)
    };
    let lock = json!({"lockfileVersion": 3, "packages": Value::from_iter((0..2000).map(package))});
    let plot = json!({"data": {"image/png": "iVBORw0K".repeat(50_000)}});
    let cell =
        json!({"cell_type": "code", "source": ["load(\"a\")\n", "plot()"], "outputs": [plot]});
    let rows = [
        (
            "package-lock.json",
            lock,
            "https://evil.example/{name}/-/{name}-{version}.tgz: some-typical-package-1234 1.2.3",
            "some-typical-package-1234",
        ),
        ("plot.ipynb", json!({"cells": [cell]}), "+   load(\"a\")", "load(\"a\")"),
    ];
    for (path, content, shown, quote) in rows {
        let world = World::local();
        world.set_policy(BOTH_AXES);
        world.claude.finds(&[finding("nit", path, 1, quote, "Odd")]);
        let pr =
            world.open_pr("Add it", &[("a.py", "x = 1\ny = 2\n"), (path, &format!("{content:#}"))]);

        let run = world.rallygate(&["run", &pr.target()]).finish().exits(0);

        let prompts = world.claude.prompts().concat();
        assert!(prompts.len() < 100_000 && prompts.contains(shown), "{path}: {}", prompts.len());
        assert!(run.stdout.contains(&format!("Reviewers read {path} ")), "{run}");
        assert!(!run.stdout.contains("the quote is not in the file"), "{run}");
    }
}

#[test]
fn a_file_that_a_partial_clone_lacks_is_passed_over_and_the_reviewer_is_told() {
    let world = World::local();
    world.set_policy(ONE_CALL);
    world.commit_to_main("Add payments", &[("pay.py", &pay("a")), ("big.py", "absent\n")]);
    let pr = world.open_pr("Add a parameter", &[("pay.py", &pay("a, b"))]);
    let blob = world.checkout.git(&["rev-parse", "main:big.py"]);
    let object = format!(".git/objects/{}/{}", &blob[..2], &blob[2..]);
    std::fs::remove_file(world.checkout.path().join(object)).unwrap();

    assert_eq!(world.run(&pr).state(), "APPROVED");
    assert!(world.claude.prompts()[0].contains("Not all files could be searched"));
}
