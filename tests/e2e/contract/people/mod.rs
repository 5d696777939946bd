//! People in the gate: roles, verdicts, the ways through, documents and what is owed.

mod doctor;
mod documents;
mod owed;
mod renames;
mod roles;
mod skips;
mod verdicts;
mod ways;

use serde_json::Value;

use crate::support::forge::User;
use crate::support::models::KEY_ENV;
use crate::support::pull::Pull;
use crate::support::run::Outcome;
use crate::support::world::World;

/// Always required, and held by Carol and Dave.
const SECURITY: &str = "[roles.security]\nusers = [\"carol\", \"dave\"]\nrequired = true\n";
const LOGIN: [(&str, &str); 1] = [("auth/login.rs", "check(password)\n")];

/// A policy with no agent in it.
fn set_roles(world: &World, policy: &str) {
    world.commit_to_main("Set the roles", &[(".rallygate.toml", policy)]);
}

/// A command with this user's token, or on the local forge under their name, and no model's key.
fn act(world: &World, user: User, args: &[&str]) -> Outcome {
    let invocation = match world.hosted() {
        Some(_) => world.rallygate_as(user, args),
        None => world.rallygate(args).env("RALLYGATE_LOGIN", user.login()),
    };
    invocation.without(KEY_ENV).finish()
}

fn status(world: &World, target: &str) -> Outcome {
    act(world, User::Bot, &["status", target, "--json"]).wrote_nothing()
}

/// Each subject's number or name, with the role that the user owes on it.
fn owed(world: &World, user: User) -> Vec<String> {
    let json = act(world, user, &["needs-me", "--json"]).exits(0).wrote_nothing().json();
    let row = |it: &Value| {
        let subject = it["subject"].as_str().unwrap().rsplit(['#', '!', ':']).next().unwrap();
        format!("{subject} {}", it["requirement"].as_str().unwrap())
    };
    json["owed"].as_array().unwrap().iter().map(row).collect()
}

/// The state, and the requirements that are owed.
#[track_caller]
fn assert_gate(outcome: &Outcome, state: &str, pending: &[&str]) {
    let result = outcome.result();
    assert_eq!((outcome.state().as_str(), &result["pendingRequired"]), (state, &pending.into()));
}

#[track_caller]
fn assert_says(text: &str, words: &[&str]) {
    println!("{text}");
    for word in words {
        assert!(text.contains(word), "{word:?} is not in:\n{text}");
    }
}

#[track_caller]
fn assert_summary(pr: &Pull<'_>, words: &[&str]) {
    assert_says(&pr.summary().body, words);
}

/// The bot's comments on a pull request or an issue that hold these words.
fn said(world: &World, number: u64, words: &str) -> Vec<String> {
    let comments = world.forge().comments(number).into_iter();
    let ours = comments.filter(|it| it.author == User::Bot.login() && it.body.contains(words));
    ours.map(|it| it.body).collect()
}
