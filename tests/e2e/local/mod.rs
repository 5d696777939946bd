//! What does not depend on a forge, tested on the local one.

mod audit;
pub mod before_push;
mod bytes;
mod checkouts;
mod commands;
mod context;
mod drill;
mod fix_setbacks;
mod fixes;
mod frozen;
mod guidance;
mod judging;
mod limits;
mod policy_keys;
mod rallies;
mod review;
mod seats;
mod unread;
mod upgrade;

use std::process::Command;

use serde_json::{Value, json};

use crate::support::run::Outcome;

/// Each finding, as its id and state.
fn states(run: &Outcome) -> Value {
    let all = run.result()["findings"].as_array().unwrap().clone();
    all.iter().map(|finding| json!([finding["id"], finding["state"]])).collect()
}

fn reasons(run: &Outcome) -> String {
    run.result()["reasons"].to_string()
}

/// Runs an example, which must succeed, and gives what it printed.
fn example(name: &str) -> String {
    let kept = std::env::vars_os().filter(|(name, _)| {
        ["PATH", "HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"].iter().any(|it| name == it)
    });
    let mut example = Command::new(format!("{}/examples/{name}/run", env!("CARGO_MANIFEST_DIR")));
    example.env_clear().envs(kept).env("RALLYGATE", env!("CARGO_BIN_EXE_rallygate"));
    let output = example.output().unwrap();
    let said = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{said}{}", String::from_utf8_lossy(&output.stderr));
    said
}
