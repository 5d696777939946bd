//! What is peculiar to Gitea, on the real server.

use std::sync::{Arc, Mutex};

use reqwest::Method;
use serde_json::{Value, json};

use crate::contract::change::{self, FIXED, PATH};
use crate::support::forge::{Forge as _, State, User};
use crate::support::gitea::Gitea;
use crate::support::models::finding;
use crate::support::run::Invocation;
use crate::support::traffic::{Fate, Kind};
use crate::support::world::World;

#[test]
fn a_member_of_a_team_that_only_reads_is_an_outsider() {
    let world = World::on(Gitea::in_organization());
    let pr = world.propose("Add the total").forked(User::Outsider, "total").open(&[(PATH, FIXED)]);
    pr.comment(User::Outsider, "/rally review");

    assert_eq!(world.run(&pr).state(), "PENDING");
    assert_eq!(world.model_calls(), 0);

    pr.comment(User::Bob, "/rally review");
    assert_eq!(world.run(&pr).state(), "APPROVED");
}

#[test]
fn a_repository_without_a_commit_is_named_and_the_token_is_not_blamed() {
    let gitea = Gitea::start();
    for args in [&["doctor"][..], &["run"]] {
        let mut invocation = Invocation::new(args, gitea.traffic().clone());
        invocation.command.envs(gitea.variables());

        let outcome = invocation.finish().exits(1);

        let said = outcome.stdout + &outcome.stderr;
        assert!(said.contains("`main`") && !said.contains("404"), "{said}");
    }
}

#[test]
fn a_jobs_own_token_is_enough() {
    let gitea = Gitea::start();
    let world = World::on(gitea.clone());
    let workflow =
        "on: push\njobs:\n  gate:\n    runs-on: test\n    steps:\n      - run: rallygate run\n";
    // On a branch that gets only this push. Gitea may handle an earlier push to `main` late, start the
    // job a second time, and cancel the first one with its token.
    world.open_pr("Add the job", &[(".gitea/workflows/gate.yml", workflow)]);
    let token = gitea.job_token();
    let pr = change::faulty(&world);
    let run = || {
        world.rallygate(&["run", "--json", &pr.target()]).env("RALLYGATE_TOKEN", &token).finish()
    };

    assert_eq!(run().exits(0).state(), "CHANGES");

    assert_eq!(pr.state(), Some(State::Failure));
    assert_eq!(pr.threads()[0].notes[0].author, "gitea-actions");
    run().exits(0).wrote_nothing();
}

#[test]
fn a_missing_scope_is_named() {
    let gitea = Gitea::start();
    let world = World::on(gitea.clone());
    let pr = change::sound(&world);

    for (scopes, missing) in [
        (["write:repository", "write:issue", "read:misc"], "read:user"),
        (["write:repository", "read:issue", "read:user"], "write:issue"),
    ] {
        let token = gitea.token(User::Bot, &scopes);
        let run =
            world.rallygate(&["run", &pr.target()]).env("RALLYGATE_TOKEN", token).finish().exits(1);
        assert!(format!("{}{}", run.stdout, run.stderr).contains(&format!("`{missing}`")));
        assert_ne!(pr.state(), Some(State::Success));
    }
}

#[test]
fn our_status_and_thread_are_found_past_the_first_page() {
    let gitea = Gitea::start();
    let world = World::on(gitea.clone());
    let pr = change::faulty(&world);
    let statuses = format!("/statuses/{}", pr.head());
    for count in 1..=50 {
        let review = json!({"event": "COMMENT", "body": format!("Thought {count}.")});
        gitea.call(User::Alice, Method::POST, &format!("/pulls/{}/reviews", pr.number), review);
    }
    world.run(&pr);
    for count in 1..=51 {
        let status = json!({"context": format!("build-{count}"), "state": "success"});
        gitea.call(User::Bob, Method::POST, &statuses, status);
    }

    let idle = world.run(&pr).wrote_nothing();

    assert!(idle.calls.iter().any(|call| call.path.contains("/reviews?limit=50&page=2")));
    assert_eq!(pr.threads().len(), 1);
}

#[test]
fn a_status_that_a_writer_forged_is_put_right() {
    let gitea = Gitea::start();
    let world = World::on(gitea.clone());
    let pr = change::faulty(&world);
    world.run(&pr);

    for state in ["success", "skipped"] {
        let forged = json!({"context": "rallygate", "state": state});
        gitea.call(User::Bob, Method::POST, &format!("/statuses/{}", pr.head()), forged);
        world.run(&pr);
        assert_eq!(pr.state(), Some(State::Failure));
    }
}

#[test]
fn a_batch_of_threads_that_was_left_as_a_draft_is_published_once() {
    let gitea = Gitea::start();
    let world = World::on(gitea.clone());
    let pr = change::faulty(&world);
    let batch = Arc::new(Mutex::new(Value::Null));
    let caught = batch.clone();
    gitea.traffic().before(move |call| {
        if call.kind != Kind::ApiWrite || !call.path.ends_with("/reviews") {
            return Fate::Pass;
        }
        *caught.lock().unwrap() = serde_json::from_str(&call.body).unwrap();
        Fate::Refuse(502, None)
    });
    world.try_run(&pr);
    gitea.traffic().calm();
    let draft = json!({"body": "draft", "comments": batch.lock().unwrap()["comments"]});
    gitea.call(User::Bot, Method::POST, &format!("/pulls/{}/reviews", pr.number), draft);
    assert_eq!(pr.threads(), []);

    world.run(&pr);

    assert_eq!(pr.threads().iter().map(|thread| thread.notes.len()).collect::<Vec<_>>(), [1]);
    world.run(&pr).wrote_nothing();
}

#[test]
fn two_findings_on_one_line_are_each_posted_once() {
    let world = World::on(Gitea::start());
    let pr = change::faulty(&world);
    let other = finding("blocker", PATH, 2, "- tax", "It can underflow");
    world.gpt.finds(&[other]);

    assert_eq!(world.run(&pr).state(), "CHANGES");

    assert_eq!(pr.threads().iter().map(|thread| thread.notes.len()).collect::<Vec<_>>(), [2]);
    world.run(&pr).wrote_nothing();
}

#[test]
fn a_sweep_serves_the_open_pull_requests_and_review_last_the_merged_ones() {
    let world = World::on(Gitea::start());
    let merged = world.open_pr("Add a licence", &[("LICENSE", "Use it freely.\n")]);
    merged.merge().unwrap();
    let open = ["One", "Two"].map(|title| world.open_pr(title, &[(title, "A file.\n")]));

    world.rallygate(&["run"]).finish().exits(0);
    assert!(open.iter().all(|pr| pr.state() == Some(State::Success)));
    assert!(!world.gpt.prompts().concat().contains("Use it freely."));

    world.rallygate(&["review", "--last", "1"]).finish().exits(0).wrote_nothing();
    assert!(world.gpt.prompts().concat().contains("Use it freely."));
}
