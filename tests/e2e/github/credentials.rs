//! Each kind of credential works, and one that cannot work says what to do.

use std::time::Duration;

use serde_json::json;

use super::{note, run, says, stage};
use crate::support::forge::{Forge as _, State};
use crate::support::github::{APP_LOGIN, FULL, READ_ONLY};
use crate::support::models::KEY_ENV;
use crate::support::openssl::Keys;
use crate::support::run::Invocation;

const HOUR: Duration = Duration::from_secs(3600);

fn as_app(run: Invocation, (id, key): &(String, String)) -> Invocation {
    run.without("RALLYGATE_TOKEN").env("RALLYGATE_APP_ID", id).env("RALLYGATE_APP_KEY", key)
}

#[test]
fn the_workflows_own_token_reviews_and_then_knows_its_comments() {
    let (github, world) = stage();
    let (pr, token) = (note(&world), github.actions_token(FULL));
    let run = || run(&world, &pr).without("RALLYGATE_TOKEN").env("GITHUB_TOKEN", &token).finish();

    run().exits(0);

    assert_eq!(pr.state(), Some(State::Success));
    assert_eq!(github.comments(pr.number)[0].author, "github-actions[bot]");
    run().exits(0).wrote_nothing();
}

#[test]
fn a_read_only_run_without_secrets_names_the_remedy() {
    let (github, world) = stage();
    let (pr, token) = (note(&world), github.actions_token(READ_ONLY));

    let outcome = run(&world, &pr).env("RALLYGATE_TOKEN", token).without(KEY_ENV).finish().exits(1);

    says(&outcome, &[": write", "Dependabot", "workflow_run"]);
    assert_eq!((pr.state(), world.model_calls()), (None, 0));
}

#[test]
fn each_missing_permission_is_named_before_a_model_is_paid() {
    for (missing, instead) in [
        ("statuses: write", "statuses: read"),
        ("contents: write", "contents: read"),
        ("pull-requests: write", "pull-requests: read"),
    ] {
        let (github, world) = stage();
        let held: Vec<_> =
            FULL.iter().map(|&it| if it == missing { instead } else { it }).collect();
        let (pr, token) = (note(&world), github.actions_token(&held));

        let outcome = run(&world, &pr).env("RALLYGATE_TOKEN", token).finish().exits(1);

        says(&outcome, &[missing]);
        assert_eq!(world.model_calls(), 0, "without {missing}");
        assert_ne!(pr.state(), Some(State::Success));
    }
}

#[test]
fn an_app_reviews_with_one_token_for_this_repository_alone() {
    let (github, world) = stage();
    let (pr, app) = (note(&world), github.app(true));

    let outcome = as_app(run(&world, &pr), &app).finish().exits(0);

    assert_eq!(pr.state(), Some(State::Success));
    assert_eq!(github.comments(pr.number)[0].author, APP_LOGIN);
    assert_eq!(github.token_requests(), [json!({"repositories": ["app"]})]);
    assert!(!format!("{}{}", outcome.stdout, outcome.stderr).contains("ghs_"));
}

#[test]
fn an_apps_token_is_renewed_when_a_review_outlasts_it() {
    let (github, world) = stage();
    let (pr, app) = (note(&world), github.app(true));
    let hold = world.claude.hold();
    let running = as_app(run(&world, &pr), &app).spawn();

    world.claude.wait_for_calls(1);
    github.traffic().advance_clock(HOUR);
    drop(hold);

    running.finish().exits(0);
    assert_eq!(pr.state(), Some(State::Success));
    assert_eq!(github.token_requests().len(), 2);
}

#[test]
fn an_app_works_on_a_skewed_runner_with_a_key_that_was_stored_on_one_line() {
    let (github, world) = stage();
    github.traffic().advance_clock(HOUR);
    let (pr, (id, key)) = (note(&world), github.app(true));

    as_app(run(&world, &pr), &(id, key.replace('\n', "\\n"))).finish().exits(0);

    assert_eq!(pr.state(), Some(State::Success));
}

#[test]
fn a_faulty_app_set_up_says_which_part_is_wrong() {
    let (github, world) = stage();
    let (pr, (id, key)) = (note(&world), github.app(false));
    let keys = Keys::new();
    assert!(keys.run("genrsa -out other.key 2048"));

    for (key, words) in [
        (key.clone(), "install the App"),
        (keys.read("other.key"), "belong together"),
        (key[..200].into(), "the whole .pem file"),
    ] {
        let outcome = as_app(run(&world, &pr), &(id.clone(), key.clone())).finish();
        says(&outcome, &[words]);
        assert_ne!(outcome.code, 0);
        assert!(!outcome.stderr.contains(&key[40..70]));
    }
}

#[test]
fn a_token_that_may_not_ask_who_it_is_needs_its_login_named() {
    let (github, world) = stage();
    github.fail_field("Query.viewer", "FORBIDDEN");
    let pr = note(&world);

    says(&run(&world, &pr).finish().exits(2), &["RALLYGATE_LOGIN"]);

    run(&world, &pr).env("RALLYGATE_LOGIN", "rally-bot").finish().exits(0);
    assert_eq!(pr.state(), Some(State::Success));
}
