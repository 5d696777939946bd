//! Commands, linters and agent CLIs as reviewers, on the local forge.

mod cli_stub;
mod commands;
mod confinement;
mod credentials;
mod linters;
mod real_authors;
mod real_clis;
mod real_tools;
mod supervision;

use std::os::unix::fs::PermissionsExt as _;

use crate::support::checkout::Files;
use crate::support::pull::Pull;
use crate::support::run::{Invocation, Outcome};
use crate::support::world::World;

const CHANGE: Files<'static> = &[("app.txt", "new\n")];
const SCRIPT: &str = "ci/review";

/// A repository whose only reviewer is `tool`, with these keys in its table.
fn reviewed_by(table: &str) -> World {
    let world = World::local();
    let review = "[review]\nrequired = [\"tool\"]\njudge = false\naxes = [\"standards\"]";
    let policy = format!("{review}\n[agents.tool]\n{table}\n");
    world.commit_to_main("Set the policy", &[(".rallygate.toml", &policy)]);
    world
}

/// The same, where the reviewer is this script on the default branch.
fn scripted(script: &str, more_keys: &str) -> World {
    let world = reviewed_by(&format!("command = [\"{SCRIPT}\"]\n{more_keys}"));
    write_program(&world, SCRIPT, script);
    world.commit_to_main("Add the reviewer", &[]);
    world
}

fn write_program(world: &World, path: &str, script: &str) {
    world.checkout.write(path, format!("#!/usr/bin/env bash\n{script}\n"));
    let executable = std::fs::Permissions::from_mode(0o755);
    std::fs::set_permissions(world.checkout.path().join(path), executable).unwrap();
}

/// A script that reports what `commands` print, as the body of one finding on [`CHANGE`].
fn telling(commands: &str) -> String {
    let finding = r#""path": "app.txt", "line": 1, "quote": "new", "severity": "should""#;
    format!(
        "seen=$({{\n{commands}\n}} | tr -d '\"\\\\' | tr '\\n\\t' '  ')\n\
         printf '{{\"summary\": \"\", \"findings\": [{{{finding}, \"title\": \"Seen\", \"body\": \"%s\"}}]}}' \"$seen\""
    )
}

#[track_caller]
fn told(outcome: Outcome) -> String {
    outcome.exits(0).result()["findings"][0]["body"].as_str().unwrap().trim().into()
}

fn run(world: &World, pull: &Pull<'_>) -> Invocation {
    world.rallygate(&["run", "--json", &pull.target()])
}

/// Asserts that the seat failed in these words, and that the gate stayed shut.
#[track_caller]
fn assert_failed(outcome: &Outcome, words: &str) {
    assert_eq!(outcome.state(), "PENDING");
    let reasons = outcome.result()["reasons"].to_string();
    assert!(reasons.contains(words), "{reasons}");
}
