//! Random git histories, reviewed by the binary on the local forge and checked against git's merge.
//!
//! `scripts/test-histories` runs many seeds.

mod oracle;
mod story;

use std::process::Stdio;

use serde_json::Value;

use self::story::Story;
use crate::support::models::{Api, KEY_ENV, Model};
use crate::support::run::Invocation;
use crate::support::traffic::Traffic;

const RUNS: usize = 3;

/// How the runs ended.
#[derive(Debug, Default)]
struct Tally {
    /// Approved, and compared with git's merge.
    checked: usize,
    /// Approved, but git cannot merge it.
    conflicts: usize,
    /// Held, or with nothing left to merge.
    others: usize,
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn run(story: &Story) -> Value {
    let mut run = Invocation::new(&["run", "--json", story::BRANCH], Traffic::default())
        .env(KEY_ENV, "stub-model-key")
        .env("RALLYGATE_REPO", story.path());
    let output = run.command.stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["results"][0].take()
}

fn play(seed: u64, tally: &mut Tally) -> Result<(), String> {
    let seats = [Model::start("ada", Api::OpenAi), Model::start("bo", Api::Anthropic)];
    let mut story = Story::new(seed, &seats.each_ref().map(Model::policy).concat());
    for _ in 0..RUNS {
        story.go_on();
        let result = run(&story);
        if result["state"] != "APPROVED" {
            tally.others += 1;
            continue;
        }
        let Some(merge) = oracle::Merge::of(&story) else {
            tally.conflicts += 1;
            continue;
        };
        tally.checked += 1;
        for seat in &seats {
            if let Some(missed) = merge.first_missed(&seat.prompts(), &result["unreviewed"]) {
                return Err(format!(
                    "seed {seed}: {} never saw {missed}, after {:?}",
                    seat.name, story.log
                ));
            }
        }
    }
    Ok(())
}

#[test]
fn all_that_git_would_merge_has_been_read_or_named() {
    let first = setting("RALLYGATE_HISTORIES_FIRST", 0);
    let (seeds, mut tally) = (setting("RALLYGATE_HISTORIES_SEEDS", 12), Tally::default());

    let played = (first..first + seeds).map(|seed| play(seed, &mut tally));
    let failures = played.filter_map(Result::err).inspect(|failure| println!("{failure}")).count();

    println!("{seeds} seeds from {first}, {failures} failed: {tally:?}");
    assert_eq!(failures, 0);
    assert!(tally.checked > tally.conflicts + tally.others, "too few runs were checked");
}
