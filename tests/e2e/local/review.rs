//! The command `review`.

use serde_json::{Value, json};

use crate::contract::change::{FAULTY, PATH};
use crate::support::models::finding;
use crate::support::world::World;

/// A branch with one commit, a staged file, an unstaged edit, an untracked and an ignored file.
fn at_work() -> World {
    let world = World::local();
    world.open_pr(
        "Start the work",
        &[("committed.rs", "committed();\n"), (".gitignore", "*.log\n")],
    );
    world.checkout.write("staged.rs", "staged();\n");
    world.checkout.git(&["add", "staged.rs"]);
    world.checkout.write("README.md", "unstaged();\n");
    world.checkout.write("untracked.rs", "untracked();\n");
    world.checkout.write("debug.log", "ignored();\n");
    world
}

fn sent(world: &World, args: &[&str]) -> Vec<&'static str> {
    world.rallygate(&[&["review", "--fresh"], args].concat()).finish().exits(0);
    let prompt = world.gpt.prompts().pop().unwrap();
    let all = ["committed", "staged", "unstaged", "untracked", "ignored"];
    all.into_iter().filter(|word| prompt.contains(&format!("+ {word}();"))).collect()
}

#[test]
fn it_reads_the_work_that_was_asked_for_and_leaves_no_trace() {
    let world = at_work();
    let state = || {
        ["status --porcelain", "count-objects", "for-each-ref"]
            .map(|it| world.checkout.git(&it.split(' ').collect::<Vec<_>>()))
    };
    let before = state();

    assert_eq!(sent(&world, &[]), ["staged", "unstaged", "untracked"]);
    assert_eq!(sent(&world, &["--staged"]), ["staged"]);
    assert_eq!(sent(&world, &["--base", "main"]), ["committed", "staged", "unstaged", "untracked"]);
    assert_eq!(sent(&world, &["start-the-work"]), ["committed"]);
    assert_eq!(sent(&world, &["--staged", "--base", "HEAD~1"]), ["committed", "staged"]);

    assert_eq!(state(), before);
}

#[test]
fn it_sees_a_file_that_was_deleted_but_not_staged() {
    let world = World::local();
    std::fs::remove_file(world.checkout.path().join("README.md")).unwrap();

    world.rallygate(&["review"]).finish().exits(0);

    assert!(world.gpt.prompts()[0].contains("=== README.md (deleted)"));
}

#[test]
fn it_prints_findings_as_a_compiler_would_and_writes_sarif() {
    let world = World::local();
    world.checkout.write(PATH, FAULTY);
    world.claude.finds(&[finding("blocker", PATH, 7, "    price - tax", "Tax is subtracted")]);
    let sarif = tempfile::NamedTempFile::new().unwrap();

    let run = world
        .rallygate(&["review", "--check", "--sarif", sarif.path().to_str().unwrap()])
        .finish()
        .exits(3);

    let (state, rest) = run.stdout.split_once('\n').unwrap();
    assert!(state.starts_with("working tree: CHANGES"), "{state}");
    let expected = format!(
        "\nclaude, standards: Read the change.\ngpt, standards: Read the change.\n\
         \nblocker[F1]: Tax is subtracted\n --> {PATH}:2\n  |\n2 |     price - tax\n  |\n  \
         = Tax is subtracted, so the caller gets a wrong result.\n  = Judge: Checked against the code.\n  \
         = raised by claude\n\nF1 would block the merge. To disagree, review again with \
         `--dispute F1 --reason TEXT`.\n\
         It has no description, so there is no spec review.\n"
    );
    assert_eq!(rest, expected);
    let log: Value = serde_json::from_slice(&std::fs::read(sarif.path()).unwrap()).unwrap();
    let result = &log["runs"][0]["results"][0];
    let place =
        json!({"artifactLocation": {"uri": PATH}, "region": {"startLine": 2, "endLine": 2}});
    assert_eq!(
        (&result["level"], &result["locations"][0]["physicalLocation"]),
        (&json!("error"), &place)
    );
}

#[test]
fn last_reads_each_recent_commit_as_a_change_of_its_own() {
    let world = World::local();
    for name in ["one", "two", "three"] {
        world.commit_to_main(name, &[(name, &format!("{name}();\n"))]);
    }

    let run = world
        .rallygate(&["review", "--json", "--last", "2", "--reviewer", "gemini"])
        .finish()
        .exits(0);

    assert_eq!(run.json()["results"].as_array().unwrap().len(), 2);
    let read =
        |word: &str| world.gemini.prompts().iter().filter(|prompt| prompt.contains(word)).count();
    assert_eq!(
        (["+ one();", "+ two();", "+ three();"].map(read), world.claude.calls()),
        ([0, 2, 2], 0)
    );
}

#[test]
fn with_nothing_to_read_or_a_bad_name_no_model_is_called() {
    let world = World::local();
    assert!(world.rallygate(&["review"]).finish().exits(0).stdout.contains("Nothing to review"));

    world.checkout.write("a.rs", "one();\n");
    for args in
        [["--base", "mian"], ["--reviewer", "nobody"], ["--sarif", "no/such/folder/out.sarif"]]
    {
        let run = world.rallygate(&[&["review"], &args[..]].concat()).finish().exits(2);
        assert!(run.stderr.contains(args[1]), "{run}");
    }
    assert_eq!(world.model_calls(), 0);
}

#[test]
fn a_review_that_did_not_take_place_is_no_clean_sarif_log() {
    let (world, sarif) = (World::local(), tempfile::NamedTempFile::new().unwrap());
    let rules = "[review]\nrequired = [\"claude\"]\n[[restrict]]\npaths = [\"secret.rs\"]\nallow = [\"gpt\"]";
    world.set_policy(rules);
    for (path, is_whole) in [("open.rs", true), ("secret.rs", false)] {
        world.checkout.write(path, "one();\n");

        world.rallygate(&["review", "--sarif", sarif.path().to_str().unwrap()]).finish().exits(0);

        let log: Value = serde_json::from_slice(&std::fs::read(sarif.path()).unwrap()).unwrap();
        assert_eq!(log["runs"][0]["invocations"][0]["executionSuccessful"], is_whole, "{path}");
    }
}
