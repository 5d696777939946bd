//! Real linters and interpreters as confined reviewers.

use std::path::PathBuf;

use serde_json::json;

use super::*;

/// Where `scripts/test-real-tools` has installed them.
pub fn folder() -> PathBuf {
    let routes = std::fs::read_to_string("/proc/net/route").unwrap();
    assert!(routes.lines().count() <= 1, "these tests must have no network but loopback");
    std::env::var_os("RALLYGATE_TEST_TOOLS").expect("run scripts/test-real-tools").into()
}

pub fn with_tools(run: Invocation) -> Invocation {
    let tools = ["node_modules/.bin", "venv/bin"].map(|bin| folder().join(bin));
    let path = std::env::var_os("PATH").unwrap();
    let path = tools.into_iter().chain(std::env::split_paths(&path));
    run.env("PATH", std::env::join_paths(path).unwrap())
}

#[test]
#[ignore = "needs ruff: run scripts/test-real-tools"]
fn ruffs_report_closes_the_gate_for_a_new_error_and_opens_it_after_the_fix() {
    let world = reviewed_by(
        "command = [\"ruff\", \"check\", \"--isolated\", \"--select=F\", \"--output-format=sarif\"]\n\
         output = \"sarif\"",
    );
    let file = "my app/café.py";
    let code = |last: &str| format!("import os\n\n\ndef total(prices):\n    return {last}\n");
    world.commit_to_main("Start with an unused import", &[(file, &code("0"))]);
    let pull = world.open_pr("Sum the prices", &[(file, &code("sum(price)"))]);

    let first = with_tools(run(&world, &pull)).finish().exits(0);

    assert_eq!(first.state(), "CHANGES");
    let findings = first.result()["findings"].as_array().unwrap().clone();
    let brief = findings.iter().map(|it| json!([it["path"], it["line"], it["quote"], it["title"]]));
    let expected = json!([file, 5, "    return sum(price)", "F821: Undefined name `price`"]);
    assert_eq!(brief.collect::<Vec<_>>(), [expected]);

    pull.push("Fix the name", &[(file, &code("sum(prices)"))]);
    let second = with_tools(run(&world, &pull)).finish().exits(0);

    assert_eq!(second.state(), "APPROVED");
    assert_eq!(second.result()["findings"][0]["state"], "fixed");
}

#[test]
#[ignore = "needs shellcheck, node and python: run scripts/test-real-tools"]
fn shellcheck_node_and_python_work_under_confinement() {
    let commands = "shellcheck -f gcc bad.sh | grep -o SC2086\n\
         node -p 'child_process.execSync(`cat app.txt`).toString().trim()'\n\
         python3 -c 'import ssl, sqlite3, tempfile; tempfile.mkdtemp(); print(6 * 7)'";
    let world = scripted(&telling(commands), "");
    let pull = world.open_pr("Change", &[CHANGE[0], ("bad.sh", "#!/bin/sh\nrm $1\n")]);
    let mut run = with_tools(run(&world, &pull));
    // Version managers are found by way of our home.
    run.command
        .envs(std::env::vars_os().filter(|(name, _)| name == "HOME" || name == "PYENV_ROOT"));

    assert_eq!(told(run.finish()), "SC2086 new 42");
}
