//! Reviews over the three model APIs: tools, bad answers, limits and time-outs.

mod abilities;
mod clouds;
mod hosted;
mod third_party;

use std::os::unix::fs::symlink;
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::support::models::{Api, KEY_ENV, Model, Reply, finding, report};
use crate::support::pull::Pull;
use crate::support::world::World;

const CHARGE: &str = "fn charge(amount: u64) -> u64 { amount * FEE }";

/// One axis, so that each seat's calls are one conversation. `extra` may add to `[review]`.
fn seat(world: &World, required: &[&str], extra: &str) {
    let required = json!(required);
    world.set_policy(&format!(
        "[review]\nrequired = {required}\njudge = \"judge\"\naxes = [\"standards\"]\n{extra}"
    ));
}

fn open(world: &World) -> Pull<'_> {
    world.open_pr("Charge", &[("pay.rs", &format!("{CHARGE}\n"))])
}

fn reading(api: Api, path: &str) -> Reply {
    let input = json!({"path": path});
    let turn = match api {
        Api::Anthropic => json!({"stop_reason": "tool_use", "content": [
            {"type": "tool_use", "id": "call-1", "name": "read", "input": input},
        ]}),
        Api::OpenAi => {
            json!({"choices": [{"finish_reason": "tool_calls", "message": {"tool_calls": [
                {"id": "call-1", "function": {"name": "read", "arguments": input.to_string()}},
            ]}}]})
        }
        Api::Gemini => json!({"candidates": [{"finishReason": "STOP", "content": {"parts": [
            {"functionCall": {"name": "read", "args": input}},
        ]}}]}),
    };
    Reply::Raw(200, turn.to_string())
}

fn error(status: u16, error: Value) -> Reply {
    Reply::Raw(status, json!({"error": error}).to_string())
}

/// Gives these replies in order, and finds nothing from then on.
fn script(model: &Model, replies: Vec<Reply>) {
    let replies = Mutex::new(replies.into_iter());
    model.reviews_with(move |_| replies.lock().unwrap().next().unwrap_or(report(&[])));
}

#[test]
fn on_each_api_a_reviewer_finds_a_defect_by_reading_a_file_outside_the_diff() {
    for (name, api) in [("claude", Api::Anthropic), ("gpt", Api::OpenAi), ("gemini", Api::Gemini)] {
        let world = World::local();
        seat(&world, &[name], "");
        world.commit_to_main(
            "Add the fee",
            &[("fee.rs", "const RATE: u64 = 0;\nconst FEE: u64 = RATE;\n")],
        );
        let model = world.models().into_iter().find(|model| model.name == name).unwrap();
        model.reviews_with(move |prompt| match prompt.contains("const RATE: u64 = 0;") {
            true => report(&[finding("blocker", "pay.rs", 1, CHARGE, "Nothing is charged")]),
            false => reading(api, "fee.rs"),
        });

        assert_eq!(world.run(&open(&world)).state(), "CHANGES");
        assert_eq!((model.calls(), world.judge.calls()), (2, 1));
    }
}

#[test]
fn a_read_outside_the_tree_or_through_a_link_is_refused_and_the_review_goes_on() {
    let (world, outside) = (World::local(), tempfile::tempdir().unwrap());
    seat(&world, &["gpt"], "");
    let private = outside.path().join("private");
    std::fs::write(&private, "not for reviewers").unwrap();
    symlink(&private, world.checkout.path().join("file-link")).unwrap();
    symlink(outside.path(), world.checkout.path().join("folder-link")).unwrap();
    world.commit_to_main("Add links", &[]);
    let climbing = format!("../../..{}", private.display());
    let paths = [private.to_str().unwrap(), &climbing, "file-link", "folder-link/private"];
    script(&world.gpt, paths.map(|path| reading(Api::OpenAi, path)).into());

    assert_eq!(world.run(&open(&world)).state(), "APPROVED");
    let last = world.gpt.prompts().pop().unwrap();
    assert_eq!(last.matches("Refused: ").count(), paths.len());
    assert!(!last.contains("not for reviewers"));
}

#[test]
fn an_answer_that_is_no_report_is_asked_for_once_more_and_then_the_seat_fails() {
    let texts = ["Looks good to me!", "", "{}", r#"{"summary": "Fine.", "findings": ["#];
    let refusal = Reply::Raw(200, json!({"content": [], "stop_reason": "refusal"}).to_string());
    for reply in texts.map(|text| Reply::Text(text.into())).into_iter().chain([refusal]) {
        let world = World::local();
        seat(&world, &["claude"], "");
        world.claude.replies(reply);

        let outcome = world.try_run(&open(&world)).exits(1);
        assert_eq!(outcome.state(), "PENDING");
        assert_eq!(outcome.result()["pendingRequired"], json!(["claude"]));
        let is_second_try = |prompt: &String| prompt.contains("your answer could not be used");
        let tries: Vec<_> = world.claude.prompts().iter().map(is_second_try).collect();
        assert_eq!(tries, [false, true]);
    }
}

#[test]
fn a_good_second_answer_counts() {
    let world = World::local();
    seat(&world, &["gemini"], "");
    script(&world.gemini, vec![Reply::Text("LGTM".into())]);

    assert_eq!(world.run(&open(&world)).state(), "APPROVED");
    assert_eq!(world.gemini.calls(), 2);
}

#[test]
fn a_rate_limit_that_lasts_the_whole_run_keeps_the_gate_shut_and_is_named() {
    let world = World::local();
    seat(&world, &["claude", "gpt"], "");
    world.gpt.replies(error(429, json!({"message": "3 requests per minute"})));
    let pull = open(&world);

    assert_eq!(world.try_run(&pull).exits(1).state(), "PENDING");
    let status = world.rallygate(&["status", "--json", &pull.target()]).finish().result();
    assert_eq!(status["pendingRequired"], json!(["gpt"]));
    for words in ["rate limit", "3 requests per minute", "try again"] {
        assert!(status["reasons"].to_string().contains(words), "{words}");
    }
}

#[test]
fn a_burst_limit_is_retried_but_a_spent_quota_goes_to_the_fallback_at_once() {
    let world = World::local();
    seat(&world, &["claude", "gpt"], "fallback = { claude = [\"gemini\"], gpt = [\"gemini\"] }\n");
    script(&world.claude, vec![error(429, json!({"type": "rate_limit_error"}))]);
    world.gpt.replies(error(429, json!({"type": "insufficient_quota"})));

    assert_eq!(world.run(&open(&world)).state(), "APPROVED");
    assert_eq!([&world.claude, &world.gpt, &world.gemini].map(Model::calls), [2, 1, 1]);
}

#[test]
fn a_reviewer_that_hangs_fails_alone_and_the_other_answer_is_kept() {
    let world = World::local();
    let slow = Model::start("slow", Api::OpenAi);
    seat(&world, &["claude", "slow"], &format!("{}timeout = \"1s\"\n", slow.policy()));
    let (pull, _hold) = (open(&world), slow.hold());

    let outcome = world.try_run(&pull).exits(1);
    assert_eq!(outcome.result()["pendingRequired"], json!(["slow"]));
    assert!(outcome.stdout.contains("no answer within its timeout of 1s"));
    let status = world.rallygate(&["status", "--json", &pull.target()]).finish();
    assert_eq!(
        (status.state().as_str(), &status.result()["approvals"]),
        ("PENDING", &json!(["claude"]))
    );
    assert_eq!(world.claude.calls(), 1);
}

#[test]
fn a_context_that_proves_too_small_gets_smaller_parts_until_every_file_is_read() {
    let world = World::local();
    seat(&world, &["gpt"], "");
    let fits = |prompt: &str| prompt.len() < 30_000;
    world.gpt.reviews_with(move |prompt| match fits(prompt) {
        true => report(&[]),
        false => error(400, json!({"code": "context_length_exceeded"})),
    });
    for file in 0..6 {
        let lines = (0..400).map(|line| format!("let v{file}_{line} = 1;\n"));
        world.checkout.write(format!("f{file}.rs"), lines.collect::<String>());
    }

    assert_eq!(world.run(&open(&world)).state(), "APPROVED");
    let (read, refused): (Vec<_>, Vec<_>) = world.gpt.prompts().into_iter().partition(|p| fits(p));
    assert!(!refused.is_empty());
    let read = read.concat();
    for (file, line) in (0..6).flat_map(|file| (0..400).map(move |line| (file, line))) {
        assert!(read.contains(&format!("v{file}_{line} =")), "f{file}.rs:{line}");
    }
}

#[test]
fn a_missing_key_is_named_and_no_model_is_called() {
    let world = World::local();
    let pull = open(&world);

    let outcome = world.rallygate(&["run", "--json", &pull.target()]).without(KEY_ENV).finish();
    let outcome = outcome.exits(1);
    assert_eq!((outcome.state().as_str(), world.model_calls()), ("PENDING", 0));
    assert!(outcome.stdout.contains(&format!("{KEY_ENV} is not set")));
}
