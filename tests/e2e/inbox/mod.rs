//! Watches, their events and deliveries, and the triage of people's notes.

mod batch;
mod confidential;
mod deliveries;
mod events;
mod everywhere;
mod failures;
mod notes;
mod order;
mod receiver;
mod watches;

use serde_json::Value;

use crate::support::forge::Note;
use crate::support::github::GitHub;
use crate::support::pull::Pull;
use crate::support::run::Outcome;
use crate::support::world::World;

pub const PATH: &str = "src/cap.rs";
/// The cheapest review.
pub const SEAT: &str = "[review]\nrequired = [\"claude\"]\njudge = false\naxes = [\"standards\"]\n";
/// More keys of `[triage]` may follow.
pub const TRIAGE: &str = "[triage]\nagent = \"gemini\"\noperators = [\"alice\"]\n";

fn on_github() -> World {
    World::on(GitHub::start())
}

/// Sets a policy of [`SEAT`] and these tables, and opens Bob's pull request of 120 lines in [`PATH`].
pub fn open<'a>(world: &'a World, tables: &str) -> Pull<'a> {
    world.set_policy(&format!("{SEAT}{tables}"));
    let code: String = (1..=120).map(|n| format!("const V{n}: u32 = {n};\n")).collect();
    world.open_pr("Add the caps", &[(PATH, &code)])
}

fn is_ours(note: &Note) -> bool {
    note.body.contains("<!-- rallygate ")
}

/// What rallygate has written in the thread on each of these lines.
pub fn replies(pr: &Pull<'_>, lines: impl IntoIterator<Item = u32>) -> Vec<Vec<String>> {
    let threads = pr.threads();
    let on = |line| {
        let notes = threads.iter().filter(|it| it.line == line).flat_map(|it| &it.notes);
        notes.filter(|note| is_ours(note)).map(|note| note.body.clone()).collect()
    };
    lines.into_iter().map(on).collect()
}

pub fn counts(replies: &[Vec<String>]) -> Vec<usize> {
    replies.iter().map(Vec::len).collect()
}

/// The one reply on this line.
#[track_caller]
fn reply(pr: &Pull<'_>, line: u32) -> String {
    let [reply] = replies(pr, [line]).remove(0).try_into().expect("the thread has one reply");
    reply
}

/// How many of rallygate's top-level comments hold this.
pub fn saying(pr: &Pull<'_>, text: &str) -> usize {
    pr.bot_comments().iter().filter(|it| it.body.contains(text)).count()
}

/// A command with `--json`, whatever its exit code. Its words hold no spaces.
fn attempt(world: &World, words: &str) -> Outcome {
    let args: Vec<&str> = words.split(' ').chain(["--json"]).collect();
    world.rallygate(&args).finish()
}

#[track_caller]
fn ask(world: &World, words: &str) -> Value {
    attempt(world, words).exits(0).json()
}

/// The code of the error with which a command is refused.
#[track_caller]
fn refusal(world: &World, words: &str) -> String {
    let outcome = attempt(world, words).wrote_nothing();
    let error = outcome.json()["error"].take();
    assert_ne!(error["hint"].as_str().expect("it is refused"), "");
    outcome.exits(if error["code"] == "invalidInput" { 2 } else { 1 });
    error["code"].as_str().unwrap().into()
}

/// One field of each object, where `null` reads `-`.
#[track_caller]
pub fn column(rows: &Value, field: &str) -> Vec<String> {
    let cell = |row: &Value| row[field].as_str().unwrap_or("-").to_owned();
    rows.as_array().expect("it is a list").iter().map(cell).collect()
}

pub fn events(world: &World, pr: &Pull<'_>) -> Value {
    ask(world, &format!("events list {}", pr.target()))["events"].take()
}

/// The one event whose summary holds this.
#[track_caller]
pub fn event<'a>(events: &'a Value, text: &str) -> &'a Value {
    let has_it = |it: &&Value| it["summary"].as_str().unwrap().contains(text);
    let found: Vec<_> = events.as_array().unwrap().iter().filter(has_it).collect();
    assert_eq!(found.len(), 1, "one event says `{text}`, in {events:#}");
    found[0]
}
