//! When a run cannot do its work, it names the cause and the next step, and the gate stays shut.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::change;
use crate::support::forge::State;
use crate::support::models::KEY_ENV;
use crate::support::run::Invocation;
use crate::support::traffic::{Fate, Kind};
use crate::support::world::{PANEL, World};

contract!(
    an_unknown_target_is_named,
    a_missing_or_wrong_token_is_named,
    an_unreachable_forge_is_named,
    a_token_that_cannot_write_is_found_before_a_model_is_paid,
    a_refused_status_names_the_permission,
    a_comment_whose_reply_is_lost_is_not_posted_twice,
);
contract!(
    on github:
    a_missing_model_key_is_named,
    a_seat_that_outlasts_its_timeout_fails_alone,
);

/// The run must fail, and say each of these words.
#[track_caller]
fn fails_saying(invocation: Invocation, words: &[&str]) {
    let run = invocation.finish();
    assert!(matches!(run.code, 1 | 2), "exit {}", run.code);
    let said = format!("{}{}", run.stdout, run.stderr);
    assert!(words.iter().all(|word| said.contains(word)), "{words:?} are not all in: {said}");
}

fn an_unknown_target_is_named(world: &World) {
    fails_saying(world.rallygate(&["run", "4711"]), &["4711", "check the"]);

    let run = world.rallygate(&["status", "--json", "4711"]).finish().exits(1).wrote_nothing();
    assert_eq!(run.json()["error"]["code"], "notFound");
}

fn a_missing_or_wrong_token_is_named(world: &World) {
    let run = || world.rallygate(&["run", "1"]);

    fails_saying(run().without("RALLYGATE_TOKEN"), &["token", "RALLYGATE_TOKEN"]);
    fails_saying(run().env("RALLYGATE_TOKEN", ""), &["token", "RALLYGATE_TOKEN"]);
    fails_saying(run().env("RALLYGATE_TOKEN", "expired"), &["401", "RALLYGATE_TOKEN"]);
}

fn a_missing_model_key_is_named(world: &World) {
    let pr = change::sound(world);

    fails_saying(world.rallygate(&["run", &pr.target()]).without(KEY_ENV), &[KEY_ENV]);

    assert_eq!(pr.state(), Some(State::Pending));
    assert_eq!(world.run(&pr).state(), "APPROVED");
}

fn a_seat_that_outlasts_its_timeout_fails_alone(world: &World) {
    let policy = world.policy(PANEL).replace("[agents.gpt]", "[agents.gpt]\ntimeout = \"1s\"");
    world.commit_to_main("Hurry one seat", &[(".rallygate.toml", &policy)]);
    world.gpt.takes(Duration::from_secs(3600));
    let pr = change::sound(world);

    let run = world.try_run(&pr).exits(1);

    assert_eq!(run.result()["pendingRequired"], serde_json::json!(["gpt"]));
    assert_eq!(pr.markers(1), [format!("claude-1 / rally 1 / {}", pr.head())]);
    assert_eq!(pr.state(), Some(State::Pending));
}

fn an_unreachable_forge_is_named(world: &World) {
    // Bound and never listening: the port is ours, and refuses every connection.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let server = format!("http://{}", socket.local_addr().unwrap());

    let run = world.rallygate(&["run", "1"]).env("RALLYGATE_REPO", format!("{server}/acme/app"));

    fails_saying(run, &[&server, "check the address"]);
}

fn a_token_that_cannot_write_is_found_before_a_model_is_paid(world: &World) {
    let pr = change::sound(world);
    world.forge().make_bot_read_only();

    fails_saying(world.rallygate(&["run", &pr.target()]), &["cannot", "token"]);

    assert_eq!(world.model_calls(), 0);
    assert_eq!(pr.status(), None);
}

fn a_refused_status_names_the_permission(world: &World) {
    let pr = change::sound(world);
    world.forge().traffic().before(|call| {
        let sets_status = call.kind == Kind::ApiWrite && call.path.contains("/statuses/");
        if sets_status { Fate::Refuse(403, None) } else { Fate::Pass }
    });

    fails_saying(world.rallygate(&["run", &pr.target()]), &["status", "403", "token"]);
    assert_eq!(pr.status(), None);

    world.forge().traffic().calm();
    world.run(&pr);
    assert_eq!(pr.state(), Some(State::Success));
}

fn a_comment_whose_reply_is_lost_is_not_posted_twice(world: &World) {
    let pr = change::sound(world);
    let lost = AtomicBool::new(false);
    world.forge().traffic().before(move |call| {
        let loses = call.body.contains("claude-1 / rally 1") && !lost.swap(true, Ordering::Relaxed);
        if loses { Fate::LoseReply } else { Fate::Pass }
    });

    world.try_run(&pr);
    let paid = world.model_calls();

    assert_eq!(world.run(&pr).state(), "APPROVED");
    assert_eq!(pr.markers(1).len(), 2);
    assert_eq!(world.model_calls(), paid);
}
