//! Real programs as checks.

use std::time::Duration;

use super::*;
use crate::agent::Agents as _;
use crate::agent::fixtures::{Tree, installed};
use crate::git::EntryKind;

fn checks(commands: &[&[&str]]) -> Checks {
    let commands = commands.iter().map(|it| it.iter().map(ToString::to_string).collect()).collect();
    Checks {
        commands,
        env: Vec::new(),
        read: Vec::new(),
        key_files: Vec::new(),
        timeout: Duration::from_secs(120),
    }
}

/// The ending and the output of the check that failed.
async fn failed(checker: &mut Box<dyn Checker>, tree: Tree) -> Option<(String, String)> {
    match checker.check(&tree.workspace()).await.unwrap()? {
        DraftProblem::Check { ending, output, .. } => Some((ending, output)),
        other => panic!("{other:?}"),
    }
}

/// With the toolchains of whoever runs the tests, and no other variable of theirs.
fn with_toolchains(checks: &Checks) -> Box<dyn Checker> {
    let names = ["PATH", "HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"];
    let env = std::env::vars_os().filter(|(name, _)| names.iter().any(|it| name == it));
    crate::agent::Installed::new(env).checker(checks)
}

#[tokio::test]
async fn the_first_failure_gives_the_end_of_both_streams_and_only_named_variables_arrive() {
    let loud = r"seq 900000; cat AGENTS.md >&2; printf '\033[31m%s' $MODE$OPENAI_API_KEY$GITHUB_TOKEN; exit 4";
    let mut checks = checks(&[&["true"], &["sh", "-c", loud], &["false"]]);
    checks.env.push("MODE".into());
    let env = [("MODE", "fast"), ("OPENAI_API_KEY", "dummy"), ("GITHUB_TOKEN", "dummy")];
    let tree = Tree::default().file("AGENTS.md", "Rules.");

    let (ending, output) = failed(&mut installed(&env).checker(&checks), tree).await.unwrap();

    assert_eq!((ending.as_str(), output.len()), ("exited with 4", OUTPUT_BYTES));
    assert!(output.ends_with("900000\nRules.fast"), "{output}");
}

#[tokio::test]
async fn a_timeout_ends_the_whole_tree_and_keeps_the_output_and_the_home() {
    let script = "test -e ~/pid && { ! test -e /proc/$(cat ~/pid); exit; }\n\
                  echo started; setsid sleep 60 & echo $! >~/pid; wait";
    let checks = Checks { timeout: Duration::from_secs(2), ..checks(&[&["sh", "-c", script]]) };
    let mut checker = installed(&[]).checker(&checks);
    let hung = failed(&mut checker, Tree::default()).await;
    assert_eq!(hung, Some(("timed out after 2s".into(), "started\n".into())));
    assert_eq!(failed(&mut checker, Tree::default()).await, None);
}

#[tokio::test]
async fn a_check_that_cannot_run_is_no_objection() {
    let agents = installed(&[
        ("GITHUB_TOKEN", "dummy"),
        ("ALIAS", "dummy"),
        ("RALLYGATE_APP_KEY", "pem"),
        ("APP", "pem"),
    ]);
    for (program, variable, words) in [
        ("no-such-program", None, "correct `checks` in [fix]"),
        ("ci/test", None, "not on the default branch"),
        ("true", Some("UNSET"), "UNSET is not set"),
        ("true", Some("OPENAI_API_KEY"), "no check gets"),
        ("true", Some("ALIAS"), "no check gets"),
        ("true", Some("APP"), "no check gets"),
    ] {
        let checks =
            Checks { env: variable.into_iter().map(Into::into).collect(), ..checks(&[&[program]]) };
        let head = Tree::default().with("ci/test", EntryKind::Executable, "#!/bin/sh\n");
        let failure = agents.checker(&checks).check(&head.workspace()).await.unwrap_err();
        assert!(failure.message.contains(words), "{failure}");
    }
}

#[tokio::test]
async fn only_ignored_output_is_left_for_the_next_commit() {
    let script = "find . ! -type d | sort | xargs; cat a; mkdir -p out d; touch out/x d/x.o d/y; echo dirty >a; false";
    let mut checker = installed(&[]).checker(&checks(&[&["sh", "-c", script]]));
    let tree = Tree::default().file(".gitignore", "out/\n*.o\n").file("a", "clean");
    failed(&mut checker, tree.clone().file("old/file", "")).await.unwrap();

    let (_, output) = failed(&mut checker, tree.file("old", "")).await.unwrap();

    assert_eq!(output, "./.gitignore ./a ./d/x.o ./old ./out/x\nclean");
}

#[tokio::test]
async fn cargo_test_runs_confined_and_builds_only_what_changed() {
    let manifest = |name, rest| {
        format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n{rest}")
    };
    let project = |expected: u32| {
        Tree::default()
            .file(".gitignore", "/target\n")
            .file("Cargo.toml", manifest("app", "[dependencies]\nfee.path = \"fee\"\n[workspace]"))
            .file("fee/Cargo.toml", manifest("fee", ""))
            .file("fee/src/lib.rs", "pub const FEE: u32 = 2;")
            .file("src/lib.rs", format!("#[test] fn t() {{ assert_eq!(fee::FEE, {expected}); }}"))
    };
    let mut checker = with_toolchains(&checks(&[&["cargo", "test", "--offline"]]));

    let (_, first) = failed(&mut checker, project(3)).await.unwrap();
    let (ending, second) = failed(&mut checker, project(4)).await.unwrap();

    assert!(first.contains("Compiling fee") && first.contains("right: 3"), "{first}");
    assert!(!second.contains("Compiling fee") && second.contains("right: 4"), "{second}");
    assert_eq!(
        (ending.as_str(), failed(&mut checker, project(2)).await),
        ("exited with 101", None)
    );
}

#[tokio::test]
#[ignore = "needs npm: run scripts/test-real-tools"]
async fn real_npm_test_runs_confined() {
    let project = |expected: u32| {
        let manifest =
            r#"{"scripts": {"test": "node --test"}, "dependencies": {"fee": "file:fee"}}"#;
        Tree::default()
            .file(".gitignore", "node_modules\n")
            .file("package.json", manifest)
            .file("fee/package.json", r#"{"name": "fee", "version": "1.0.0"}"#)
            .file("fee/index.js", "module.exports = 2;")
            .file(
                "a.test.js",
                format!("require('assert').strictEqual(require('fee'), {expected});"),
            )
    };
    let install = ["npm", "install", "--offline", "--no-audit"];
    let mut checker = with_toolchains(&checks(&[&install, &["npm", "test"]]));

    let (_, output) = failed(&mut checker, project(3)).await.unwrap();

    assert!(output.contains("2 !== 3"), "{output}");
    assert_eq!(failed(&mut checker, project(2)).await, None);
}

#[tokio::test]
async fn a_toolchain_outside_path_works_once_read_and_env_name_it() {
    let toolchain = std::path::Path::new(env!("CARGO")).ancestors().nth(2).unwrap();
    let toolchain = toolchain.to_str().unwrap();
    let script = r#"PATH=$TOOLCHAIN/bin:$PATH exec "$TOOLCHAIN/bin/cargo" test --offline"#;
    let mut checks = Checks { env: vec!["TOOLCHAIN".into()], ..checks(&[&["sh", "-c", script]]) };
    let project = Tree::default()
        .file("Cargo.toml", "[package]\nname = \"app\"\nversion = \"0.1.0\"\n[workspace]")
        .file("src/lib.rs", "#[test] fn passes() {}");
    let agents = installed(&[("TOOLCHAIN", toolchain)]);
    let is_open = process::confinement() == process::Confinement::Unavailable
        || process::SYSTEM_FOLDERS.iter().any(|folder| toolchain.starts_with(folder));

    let unlisted = failed(&mut agents.checker(&checks), project.clone()).await;
    checks.read.push(toolchain.into());

    assert_eq!(unlisted.is_none(), is_open, "{unlisted:?}");
    assert_eq!(failed(&mut agents.checker(&checks), project).await, None);
}
