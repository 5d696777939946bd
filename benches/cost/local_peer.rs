//! rallygate beside open-code-review, each with one reviewer, on the same branch of a checkout.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use crate::change;
use crate::measure::{self, CPU, Figures, MEMORY, WALL, median, row};
use crate::support::models::{Api, Model, Reply};
use crate::support::world::World;

/// Names its binary. `scripts/bench-peer` sets it, inside its network namespace.
const VARIABLE: &str = "RALLYGATE_BENCH_PEER";

struct Review {
    figures: Figures,
    /// The size of all its requests to the model.
    bytes: usize,
}

type Measure = fn(&Review) -> f64;

/// How many times less than open-code-review we mean to use.
const TARGETS: [(&str, Measure, f64); 4] = [
    ("wall time", |it| it.figures[WALL], 8.0),
    ("CPU", |it| it.figures[CPU], 8.0),
    ("peak memory", |it| it.figures[MEMORY], 2.5),
    ("prompt bytes", |it| it.bytes as f64, 3.0),
];

pub fn report(rounds: usize) -> Vec<String> {
    let Some(peer) = std::env::var_os(VARIABLE).map(PathBuf::from) else {
        return vec!["`local-peer` runs only by itself, as `scripts/bench local-peer`".into()];
    };
    let mut missed = Vec::new();
    for files in [100, 1000] {
        let world = World::local();
        world.set_policy("[review]\nrequired = [\"gpt\"]");
        let branch = change::of_files(&world, files).branch;
        let pair = |_| [rallygate(&world, &branch), open_code_review(&peer, &world, &branch)];
        let pairs = Vec::from_iter((0..rounds).map(pair));

        measure::heading(&format!("a local review of {files} files"), rounds);
        for (at, name) in ["rallygate", "open-code-review"].into_iter().enumerate() {
            let name = format!("{name}, which sends {} bytes", pairs[0][at].bytes);
            row(&name, &Vec::from_iter(pairs.iter().map(|pair| pair[at].figures)));
        }
        println!("\n| theirs over ours, median of the pairs | ratio | target |\n|---|---:|---:|");
        for (name, measure, least) in TARGETS {
            let ratio = median(pairs.iter().map(|[ours, theirs]| measure(theirs) / measure(ours)));
            println!("| {name} | {ratio:.1} | {least} |");
            missed.extend(
                (ratio < least)
                    .then(|| format!("at {files} files, {name} is not {least} times less")),
            );
        }
    }
    missed
}

fn rallygate(world: &World, branch: &str) -> Review {
    let earlier = world.gpt.calls();
    let figures = measure::run(
        world,
        &["review", "--check", "--fresh", "--committed", "--base", "main", branch],
    );
    Review { figures, bytes: world.gpt.bytes_after(earlier) }
}

fn open_code_review(peer: &Path, world: &World, branch: &str) -> Review {
    let (model, home) = (Model::start("peer", Api::OpenAi), tempfile::tempdir().unwrap());
    model.reviews_with(answer);
    let command = |args: &[&str]| {
        let mut command = Command::new(peer);
        command.args(args).current_dir(world.checkout.path());
        command.env_clear().env("HOME", home.path()).env("PATH", "/usr/local/bin:/usr/bin:/bin");
        command
    };
    for (key, value) in [
        ("custom_providers.stub.url", format!("{}/v1", model.url()).as_str()),
        ("custom_providers.stub.protocol", "openai"),
        ("custom_providers.stub.model", "stub"),
        ("custom_providers.stub.api_key", "stub-model-key"),
        ("provider", "stub"),
    ] {
        let said = command(&["config", "set", key, value]).output().unwrap();
        assert!(said.status.success(), "{said:?}");
    }
    let mut run = world.rallygate(&[]);
    run.command = command(&[
        "review", "--from", "main", "--to", branch, "--format", "json", "--effort", "low",
    ]);
    let figures = measure::invocation(world, run);
    assert!(model.prompts().iter().any(|it| it.contains("file_99_line_39")), "it sent the change");
    Review { figures, bytes: model.bytes_after(0) }
}

/// Ends a review without findings. The one request without tools asks to group the files.
fn answer(prompt: &str) -> Reply {
    if !prompt.contains("task_done") {
        return Reply::Text(json!([{"label": "x", "files": [0, 1]}]).to_string());
    }
    let done = json!({"name": "task_done", "arguments": json!({"state": "DONE"}).to_string()});
    let message = json!({"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": done}]});
    let choice = json!({"index": 0, "finish_reason": "tool_calls", "message": message});
    Reply::Raw(
        200,
        json!({"id": "1", "object": "chat.completion", "choices": [choice]}).to_string(),
    )
}
