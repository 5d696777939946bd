//! Which guidance is found on the default branch, and what is said of that which is not.

use std::os::unix::fs::symlink;

use crate::support::sweep::ONE_CALL;
use crate::support::world::World;

#[test]
fn links_imports_and_other_tools_rules_are_followed_and_what_is_missing_is_named() {
    let world = World::local();
    world.set_policy(ONE_CALL);
    symlink("team/agents.md", world.checkout.path().join("AGENTS.md")).unwrap();
    symlink("gone.md", world.checkout.path().join("GEMINI.md")).unwrap();
    world.commit_to_main(
        "Add guidance",
        &[
            ("team/agents.md", "Rule one."),
            ("CLAUDE.md", "@docs/rules.md\n@docs/absent.md\nAsk @alice.\n"),
            ("docs/rules.md", "Rule two. @../CLAUDE.md"),
            (".github/CONTRIBUTING.md", "Rule three."),
            ("CONTRIBUTING.rst", "Rule four."),
            (".cursor/rules/py.mdc", "---\nglobs: *.py\n---\nRule five."),
            (
                ".github/instructions/go.instructions.md",
                "---\napplyTo: \"**/*.go\"\n---\nRule for Go.",
            ),
        ],
    );
    let pr = world
        .open_pr("Add code", &[("src/a.py", "x = 1\n"), ("docs/absent.md", "Rule of the branch.")]);

    let run = world.rallygate(&["run", &pr.target()]).finish().exits(0);

    let prompt = &world.claude.prompts()[0];
    for rule in ["one", "two", "three", "four", "five"] {
        assert_eq!(prompt.matches(&format!("Rule {rule}.")).count(), 1, "{rule}: {prompt}");
    }
    assert!(prompt.contains("Holds for: *.py in the whole repository"));
    assert!(!prompt.contains("Rule for Go") && !prompt.contains("File: docs/absent.md"));
    let missing: Vec<_> =
        run.stdout.lines().filter(|line| line.starts_with("Guidance is")).collect();
    assert_eq!(
        missing,
        [
            "Guidance is missing: GEMINI.md names gone.md, which cannot be read on the default branch.",
            "Guidance is missing: CLAUDE.md names docs/absent.md, which cannot be read on the default branch.",
        ]
    );
}

#[test]
fn a_list_in_the_policy_replaces_the_usual_files_and_what_is_cut_or_absent_is_named() {
    let world = World::local();
    world.set_policy(&format!("{ONE_CALL}guidance = [\"rules/\", \"docs/style.md\"]\n"));
    world.commit_to_main(
        "Add guidance",
        &[("AGENTS.md", "Usual."), ("rules/long.md", &"Be brief. ".repeat(9000))],
    );

    let run =
        world.rallygate(&["run", &world.open_pr("Add code", &[("a.py", "x\n")]).target()]).finish();

    assert!(!world.claude.prompts()[0].contains("Usual."));
    assert!(run.stdout.contains("the policy names docs/style.md"), "{run}");
    assert!(run.stdout.contains("cut to fit a reviewer's prompt: rules/long.md"), "{run}");
}
