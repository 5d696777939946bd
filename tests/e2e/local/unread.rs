//! What no reviewer has read is never taken for read: not now, and not under a later name or rule.

use super::reasons;
use crate::support::world::{PANEL, World};

fn ignoring(pattern: &str) -> World {
    let world = World::local();
    world.set_policy(&format!("{PANEL}ignore = [\"{pattern}\"]\n"));
    world
}

#[test]
fn a_change_with_nothing_to_read_calls_no_model_and_says_why() {
    let world = ignoring("*.lock");
    let pr = world.open_pr("Update", &[("Cargo.lock", "versions\n")]);

    let run = world.run(&pr);

    assert_eq!((run.state().as_str(), world.model_calls()), ("APPROVED", 0));
    assert!(
        reasons(&run).contains("No model read anything: 1 file ignored by the policy"),
        "{run}"
    );
    assert_eq!(run.result()["unreviewed"][0]["path"], "Cargo.lock");

    pr.push("Add a tool", &[("tool", "\0\0\0\0")]);
    assert_eq!((world.run(&pr).state().as_str(), world.model_calls()), ("PENDING", 0));
}

#[test]
fn a_file_that_is_renamed_out_of_an_ignored_or_skipped_path_is_read_whole() {
    let world = World::local();
    world.set_policy(&format!("{PANEL}ignore = [\"vendor/\"]\n[[skip]]\npaths = [\"docs/\"]\n"));
    world.commit_to_main("Add", &[("vendor/a.py", "ignored()\n"), ("docs/b.py", "skipped()\n")]);
    world.checkout.git(&["mv", "vendor/a.py", "docs/b.py", "."]);

    world.run(&world.open_pr("Move them", &[]));

    let prompt = &world.claude.prompts()[0];
    assert!(prompt.contains("+ ignored()") && prompt.contains("+ skipped()"), "{prompt}");
}

#[test]
fn a_file_is_read_once_its_ignore_pattern_is_gone_even_after_a_follow_up() {
    let world = ignoring("gen.py");
    let pr = world.open_pr("Add", &[("a.py", "first()\n"), ("gen.py", "generated()\n")]);
    world.run(&pr);
    pr.push("Add more", &[("b.py", "second()\n")]);
    world.run(&pr);
    let has_read = || world.claude.prompts().concat().contains("+ generated()");
    assert!(!has_read());

    world.set_policy(PANEL);

    assert_eq!(world.run(&pr).state(), "APPROVED");
    assert!(has_read());
}

#[test]
fn an_edit_of_a_file_that_the_target_deleted_holds_the_gate_until_the_author_merges() {
    let world = World::local();
    world.commit_to_main("Add", &[("a.py", "one()\n")]);
    let pr = world.open_pr("Edit", &[("a.py", "two()\n")]);
    world.run(&pr);
    let calls = world.model_calls();
    world.checkout.git(&["switch", "--quiet", "main"]);
    world.checkout.git(&["rm", "--quiet", "a.py"]);
    world.commit_to_main("Delete", &[]);

    let run = world.run(&pr);

    assert_eq!((run.state().as_str(), world.model_calls()), ("PENDING", calls));
    assert!(reasons(&run).contains("The author must merge the target"), "{run}");

    world.checkout.git(&["switch", "--quiet", &pr.branch]);
    world.checkout.git(&["merge", "--quiet", "--no-edit", "--strategy=ours", "main"]);
    assert_eq!(world.run(&pr).state(), "APPROVED");
}
