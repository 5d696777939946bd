//! Reviews before a push: kept answers, disputes, and the hook.

use std::os::unix::fs::PermissionsExt as _;
use std::path::Path;
use std::process::Command;

use crate::contract::change::{FAULTY, FIXED, PATH, blocker, faulty};
use crate::contract::fix::has;
use crate::contract::talking_back::rejection;
use crate::support::checkout::{git, git_command};
use crate::support::models::KEY_ENV;
use crate::support::run::Outcome;
use crate::support::world::World;

fn review(world: &World, args: &[&str]) -> Outcome {
    world.rallygate(&[&["review"], args].concat()).finish()
}

#[test]
fn the_same_review_is_free_the_next_is_a_follow_up_and_no_gate_counts_either() {
    let world = World::local();
    let pr = world.open_pr("Add two", &[("a.rs", "first();\n"), ("b.rs", "second();\n")]);
    world.checkout.write("scratch.txt", "notes\n");
    let calls_of = |args: &[&str]| {
        let before = world.gpt.calls();
        review(&world, &[&["--committed"], args].concat()).exits(0);
        world.gpt.prompts().split_off(before)
    };

    let first = calls_of(&["--spec", "Count to two"]);
    assert!(
        first.len() == 2
            && first.concat().contains("Count to two")
            && !first.concat().contains("scratch")
    );
    assert_eq!(calls_of(&[]).len(), 0);
    has(&review(&world, &["--committed"]).stdout, &["no agent was asked"]);
    has(&review(&world, &[]).stderr, &["Sending 1 untracked file", "  scratch.txt"]);
    std::fs::remove_file(world.checkout.path().join("scratch.txt")).unwrap();

    pr.push("Edit one", &[("b.rs", "third();\n")]);
    let next = calls_of(&[]).concat();
    assert!(
        next.contains("follow-up") && next.contains("Count to two") && !next.contains("first();")
    );
    assert!(calls_of(&["--fresh"]).concat().contains("first();"));
    assert!(calls_of(&["--spec", "Count to three"]).concat().contains("first();"));

    let before = world.gpt.calls();
    world.run(&pr);
    assert_eq!(world.gpt.calls(), before + 2);
}

#[test]
fn a_finding_of_a_review_or_of_a_local_gate_is_disputed_once_for_each_version() {
    let world = World::local();
    let pr = faulty(&world);
    let in_review = ["review", "--json", "--committed", "--dispute", "F1", "--reason", "A rebate"];
    let in_gate = ["dispute", "--json", &pr.branch, "F1", "--reason", "A rebate"];
    let run = |args: &[&str]| world.rallygate(args).finish();
    has(&run(&in_review).exits(2).stderr, &["no review yet"]);

    for (start, dispute) in
        [(["review", "--committed"], &in_review[..]), (["run", &pr.branch], &in_gate)]
    {
        world.judge.rules("accepted");
        run(&start).exits(0);
        assert_eq!(run(dispute).exits(0).state(), "CHANGES");
        has(&world.judge.prompts().pop().unwrap(), &["A rebate"]);
        let calls = world.model_calls();
        has(&run(dispute).exits(1).stderr, &["one dispute"]);
        assert_eq!(world.model_calls(), calls);

        pr.push("Say more", &[("NOTES", start[0])]);
        run(&start).exits(0);
        world.judge.rules_with(rejection);
        assert_eq!(run(dispute).exits(0).state(), "APPROVED");
    }
}

/// Pushes a blocker, its fix and the fix again, with the hook that `install` puts in place.
pub fn the_hook_stops_only_a_blocker(install: impl Fn(&World, &dyn Fn(&mut Command))) {
    let (world, remote, home) =
        (World::local(), tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    git(remote.path(), &["init", "--quiet", "--bare"]);
    world.checkout.git(&["remote", "add", "origin", remote.path().to_str().unwrap()]);
    let binaries = Path::new(env!("CARGO_BIN_EXE_rallygate")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let prepare = |command: &mut Command| {
        command.env("PATH", &path).env("HOME", home.path()).env(KEY_ENV, "stub-model-key");
    };
    install(&world, &prepare);
    world.checkout.git(&["push", "--quiet", "--no-verify", "origin", "main"]);
    let push = |refspec: &str| {
        let mut push = git_command(world.checkout.path());
        prepare(push.args(["push", "origin", refspec]));
        let output = push.output().unwrap();
        (
            output.status.success(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    };
    let pr = world.open_pr("Add the total", &[(PATH, FAULTY)]);
    world.claude.finds(&[blocker()]);
    world.checkout.write("scratch.txt", "not for anyone\n");

    let (is_pushed, said) = push(&pr.branch);
    assert!(!is_pushed && git(remote.path(), &["branch", "--list", &pr.branch]).is_empty());
    has(&said, &["blocker[F1]", "The push is stopped"]);
    let calls = world.model_calls();
    assert_eq!((push("HEAD").0, world.model_calls()), (false, calls));

    world.checkout.write(PATH, FIXED);
    world.checkout.git(&["commit", "--quiet", "--all", "--message=Add the tax"]);
    world.claude.finds_nothing();
    world.judge.rules("fixed");
    assert!(push(&pr.branch).0);
    let calls = world.model_calls();
    assert!(push(&format!(":{}", pr.branch)).0 && push(&pr.branch).0);
    assert_eq!(world.model_calls(), calls);
    assert!(!world.claude.prompts().concat().contains("not for anyone"));
}

#[test]
fn the_shipped_hook_stops_a_real_push() {
    the_hook_stops_only_a_blocker(|world, _| {
        let script = world.rallygate(&["print", "pre-push"]).finish().exits(0).stdout;
        world.checkout.write(".git/hooks/pre-push", script);
        let hook = world.checkout.path().join(".git/hooks/pre-push");
        std::fs::set_permissions(hook, std::fs::Permissions::from_mode(0o755)).unwrap();
    });
}
