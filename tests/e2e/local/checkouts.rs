//! A user's checkout is read as git reads it, whatever filters and formats it uses.

use crate::contract::fix::has;
use crate::support::checkout::git;
use crate::support::github::GitHub;
use crate::support::world::World;

/// All that `review` sends with these arguments.
fn sent(world: &World, args: &[&str]) -> String {
    let before = world.gpt.calls();
    world.rallygate(&[&["review"], args].concat()).finish().exits(0);
    world.gpt.prompts()[before..].concat()
}

#[test]
fn only_what_a_clean_filter_gives_is_sent() {
    let world = World::local();
    world.checkout.git(&["config", "filter.cipher.clean", "tr a-z n-za-m"]);
    world.commit_to_main(
        "Filter",
        &[(".gitattributes", "*.env filter=cipher\n"), ("a.env", "old\n")],
    );
    world.checkout.write("a.env", "hunter2\n");
    world.checkout.write("b.env", "hunter3\n");
    world.checkout.git(&["init", "--quiet", "nested"]);

    let prompt = sent(&world, &[]);

    assert!(prompt.contains("+ uhagre2") && prompt.contains("+ uhagre3"), "{prompt}");
    assert!(!prompt.contains("hunter") && !prompt.contains("nested"));

    world.checkout.git(&["config", "filter.cipher.clean", "false"]);
    world.checkout.git(&["config", "filter.cipher.required", "true"]);
    has(&world.rallygate(&["review"]).finish().exits(1).stderr, &["filter 'cipher' failed"]);
}

#[test]
fn in_a_sparse_checkout_the_edit_alone_is_reviewed() {
    let world = World::local();
    world.commit_to_main("Add both", &[("in/a.rs", "one();\n"), ("out/b.rs", "far();\n")]);
    world.checkout.git(&["sparse-checkout", "set", "--sparse-index", "in"]);
    world.checkout.write("in/a.rs", "two();\n");

    let prompt = sent(&world, &[]);

    assert!(prompt.contains("+ two();") && !prompt.contains("out/b.rs"), "{prompt}");
}

#[test]
fn a_reftable_repository_is_reviewed_gated_and_merged() {
    let world = World::local();
    let pr = world.open_pr("Add one", &[("a.rs", "one();\n")]);
    // Older versions of git cannot migrate reflogs.
    std::fs::remove_dir_all(world.checkout.path().join(".git/logs")).unwrap();
    world.checkout.git(&["refs", "migrate", "--ref-format=reftable"]);
    world.checkout.write("README.md", "two();\n");
    let path = std::env::var_os("PATH").unwrap();
    let run = |args: &[&str]| world.rallygate(args).env("PATH", &path).finish().exits(0);

    run(&["review"]);
    let prompt = world.gpt.prompts().concat();
    assert!(prompt.contains("+ two();") && !prompt.contains("a.rs"), "{prompt}");

    assert_eq!(run(&["run", "--json", "--merge", &pr.branch]).result()["merged"], true);
    assert_eq!(world.checkout.git(&["show", "main:a.rs"]), "one();");
}

#[test]
fn a_default_branch_that_is_behind_origin_adds_nothing_to_a_change() {
    let world = World::local();
    world.commit_to_main("A colleague's", &[("theirs.rs", "theirs();\n")]);
    world.checkout.git(&["update-ref", "refs/remotes/origin/main", "main"]);
    let pr = world.open_pr("Add mine", &[("mine.rs", "mine();\n")]);
    world.checkout.git(&["branch", "--force", "main", "main~"]);

    world.run(&pr);
    sent(&world, &["--base", "main"]);

    let prompts = world.gpt.prompts();
    assert!(prompts.iter().all(|it| it.contains("+ mine();") && !it.contains("theirs")));
}

#[test]
fn the_forge_is_found_through_instead_of_and_the_pull_request_by_the_branch() {
    let world = World::on(GitHub::start());
    let pr = world.open_pr("Add one", &[("a.rs", "one();\n")]);
    let variables = world.forge().variables();
    let url = &variables.iter().find(|(name, _)| *name == "RALLYGATE_REPO").unwrap().1;
    let (server, _) = url.split_once("alice/").unwrap();
    world.checkout.git(&["remote", "add", "origin", "work:alice/app.git"]);
    let status = || {
        let mut run = world.rallygate(&["status", "--json"]).without("RALLYGATE_REPO");
        run.command.current_dir(world.checkout.path());
        run.finish()
    };
    has(&status().stderr, &["`origin` is work:alice/app.git, which names no forge"]);

    git(world.checkout.path(), &["config", &format!("url.{server}.insteadOf"), "work:"]);
    assert_eq!(status().exits(0).result()["subject"], format!("alice/app#{}", pr.number));
}

#[test]
fn without_git_a_branch_is_reviewed_and_a_working_tree_is_not() {
    let world = World::local();
    let pr = world.open_pr("Add one", &[("a.rs", "one();\n")]);
    let run = |args: &[&str]| world.rallygate(args).env("PATH", "/nowhere").finish();

    has(&run(&["review"]).exits(2).stderr, &["`git` is not on the PATH"]);
    run(&["review", "--committed"]).exits(0);
    assert_eq!(run(&["run", "--json", &pr.branch]).exits(0).state(), "APPROVED");
}
