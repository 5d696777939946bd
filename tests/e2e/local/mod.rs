//! What does not depend on a forge, tested on the local one.

mod bytes;
mod commands;
mod frozen;
mod judging;
mod limits;
mod rallies;
mod review;
mod seats;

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
