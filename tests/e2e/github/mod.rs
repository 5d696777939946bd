//! What only GitHub does, through the real binary against the fake.

mod credentials;
mod limits;
mod network;
mod queue;
mod reading;
mod threads;

use std::sync::Arc;

use serde_json::Value;

use crate::support::github::GitHub;
use crate::support::models::finding;
use crate::support::pull::Pull;
use crate::support::run::{Invocation, Outcome};
use crate::support::world::World;

fn stage() -> (Arc<GitHub>, World) {
    let github = GitHub::start();
    (github.clone(), World::on(github))
}

fn note(world: &World) -> Pull<'_> {
    world.open_pr("Add a note", &[("note.txt", "one\n")])
}

/// A blocker on the first line of a file.
fn blocker(path: &str, quote: &str) -> Value {
    finding("blocker", path, 1, quote, &format!("The count in {path} is wrong"))
}

/// `rallygate run` on the pull request, still to be adjusted.
fn run(world: &World, pr: &Pull<'_>) -> Invocation {
    world.rallygate(&["run", &pr.target()])
}

#[track_caller]
fn says(outcome: &Outcome, words: &[&str]) {
    let output = format!("{}{}", outcome.stderr, outcome.stdout);
    for word in words {
        assert!(output.contains(word), "`{word}` is missing from:\n{output}");
    }
}
