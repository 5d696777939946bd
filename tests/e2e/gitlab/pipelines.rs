//! The status as a job of the right pipeline.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::{blocker, head_pipeline, open_fee, stage};
use crate::support::forge::{CONTEXT, Forge as _, State, User};
use crate::support::gitlab::Kind;
use crate::support::run::Outcome;
use crate::support::traffic::{Call, Fate};

fn sets_status(call: &Call) -> bool {
    call.method == "POST" && call.path.contains("/statuses/")
}

fn set_none(outcome: &Outcome) -> bool {
    !outcome.calls.iter().any(sets_status)
}

#[test]
fn each_kind_of_new_pipeline_gets_the_status_again_with_no_new_review() {
    let (gitlab, world) = stage();
    let pr = open_fee(&world);
    world.run(&pr);
    let calls = world.model_calls();

    for kind in [Kind::Branch, Kind::Detached, Kind::MergedResults, Kind::Train] {
        gitlab.project().run_pipeline(pr.number, kind);
        assert!(pr.merge().is_err(), "{kind:?}");
        world.run(&pr);
        assert_eq!(pr.state(), Some(State::Success), "{kind:?}");
    }

    assert_eq!((world.model_calls(), gitlab.project().pipelines.len()), (calls, 5));
    pr.merge().unwrap();
}

#[test]
fn with_merged_results_the_head_is_reviewed_and_the_merge_commit_gets_the_status() {
    let (gitlab, world) = stage();
    gitlab.project().on_push = Some(Kind::MergedResults);
    let pr = open_fee(&world);

    let outcome = world.run(&pr);

    assert_eq!(outcome.result()["head"], pr.head());
    assert!(!outcome.calls.iter().any(|call| sets_status(call) && call.path.ends_with(&pr.head())));
    assert_eq!(pr.state(), Some(State::Success));
    world.run(&pr).wrote_nothing();
}

#[test]
fn the_pipeline_of_an_older_head_never_gets_the_verdict_on_a_newer_one() {
    for kind in [Kind::Detached, Kind::MergedResults] {
        let (gitlab, world) = stage();
        gitlab.project().on_push = Some(kind);
        let pr = open_fee(&world);
        gitlab.project().on_push = None;
        pr.push("Fix the fee", &[("fee.py", "fee = total / 10\n")]);

        assert!(set_none(&world.run(&pr)), "{kind:?}");
    }
}

#[test]
fn a_head_with_no_pipeline_gets_no_status_until_it_has_one() {
    let (gitlab, world) = stage();
    gitlab.project().on_push = None;
    let pr = open_fee(&world);

    assert!(set_none(&world.run(&pr)));
    assert!(pr.bot_comments().iter().any(|note| note.body.contains("pipeline")));
    assert!(pr.merge().is_err());

    gitlab.project().run_pipeline(pr.number, Kind::Detached);
    world.run(&pr);
    pr.merge().unwrap();
}

#[test]
fn a_skipped_pipeline_is_not_turned_green_by_the_status_alone() {
    let (gitlab, world) = stage();
    gitlab.project().on_push = Some(Kind::Skipped);
    let pr = open_fee(&world);

    assert!(set_none(&world.run(&pr)));
    assert!(pr.merge().is_err());
}

#[test]
fn a_pipeline_in_a_fork_is_reported_and_one_in_the_project_is_gated() {
    let (gitlab, world) = stage();
    gitlab.project().on_push = Some(Kind::InFork);
    let pr =
        world.propose("Add a fee").forked(User::Outsider, "main").open(&[("fee.py", "fee = 1\n")]);
    pr.comment(User::Alice, &format!("/rally review {}", pr.head()));

    assert!(set_none(&world.run(&pr)));
    assert!(pr.bot_comments().iter().any(|note| note.body.contains("fork")));

    gitlab.project().run_pipeline(pr.number, Kind::Detached);
    world.run(&pr);
    assert_eq!(pr.state(), Some(State::Success));
}

#[test]
fn one_pipeline_goes_from_pending_to_failed_to_passed_with_no_retry() {
    let (gitlab, world) = stage();
    let pr = world.propose("Add a fee").draft().open(&[("fee.py", "fee = total / 0\n")]);
    let pipeline = || gitlab.project().current_pipeline(pr.number).unwrap().status();
    world.claude.finds(&[blocker()]);

    world.run(&pr);
    assert_eq!((pr.state(), pipeline()), (Some(State::Pending), "running"));
    world.run(&pr).wrote_nothing();

    pr.edit(crate::support::forge::Edit::Draft(false));
    world.run(&pr);
    assert_eq!((pr.state(), pipeline()), (Some(State::Failure), "failed"));
    assert!(pr.merge().is_err());

    pr.comment(User::Alice, "/rally waive F1 The total is never read.");
    world.run(&pr);
    assert_eq!((pr.state(), pipeline()), (Some(State::Success), "success"));
    pr.merge().unwrap();
}

#[test]
fn an_unknown_gate_fails_the_pipeline_and_is_written_once() {
    let (_, world) = stage();
    let pr = open_fee(&world);
    world.commit_to_main("Break the policy", &[(".rallygate.toml", "reviw = 1\n")]);

    world.try_run(&pr);

    assert_eq!(pr.state(), Some(State::Failure));
    world.try_run(&pr).wrote_nothing();
}

#[test]
fn a_status_that_hides_our_pending_one_is_replaced() {
    let (gitlab, world) = stage();
    let pr = world.propose("Add a fee").draft().open(&[("fee.py", "fee = 1\n")]);
    world.run(&pr);
    let passed = json!({"name": CONTEXT, "state": "success"});
    gitlab.project().post_status(User::Bob, &pr.head(), &passed).unwrap();

    world.run(&pr);

    assert_eq!(pr.state(), Some(State::Pending));
    world.run(&pr).wrote_nothing();
}

#[test]
fn a_status_survives_a_held_lock_and_a_lost_reply() {
    let (gitlab, world) = stage();
    let pr = open_fee(&world);
    let tries = AtomicUsize::new(0);
    gitlab.traffic().before(move |call| {
        match sets_status(call).then(|| tries.fetch_add(1, Ordering::SeqCst)) {
            Some(0) => Fate::Refuse(409, None),
            Some(1) => Fate::LoseReply,
            _ => Fate::Pass,
        }
    });

    world.run(&pr);

    assert_eq!(pr.state(), Some(State::Success));
}

#[test]
fn a_success_is_sent_again_only_after_another_look() {
    let (gitlab, world) = stage();
    let pr = open_fee(&world);
    let passes = |call: &Call| sets_status(call) && call.body.contains(r#""success""#);
    let tries = AtomicUsize::new(0);
    gitlab.traffic().before(move |call| {
        let is_first = passes(call) && tries.fetch_add(1, Ordering::SeqCst) == 0;
        if is_first { Fate::Refuse(502, None) } else { Fate::Pass }
    });

    let outcome = world.run(&pr);

    assert!(!outcome.calls.windows(2).any(|pair| pair.iter().all(passes)));
    assert_eq!(pr.state(), Some(State::Success));
}

#[test]
fn a_status_that_lands_on_a_pipeline_of_its_own_does_not_pass_it() {
    let (gitlab, world) = stage();
    let pr = open_fee(&world);
    world.run(&pr);
    gitlab.project().makes_missing_pipelines = true;
    gitlab.project().run_pipeline(pr.number, Kind::Detached);
    let (forge, iid, doomed) =
        (std::sync::Arc::downgrade(&gitlab), pr.number, head_pipeline(&gitlab, &pr));
    gitlab.traffic().before(move |call| {
        let forge = forge.upgrade().unwrap();
        let mut project = forge.project();
        if sets_status(call) && project.pipelines.remove(&doomed).is_some() {
            project.requests.get_mut(&iid).unwrap().head_pipeline = None;
        }
        Fate::Pass
    });

    let outcome = world.try_run(&pr);
    world.run(&pr);

    assert!(outcome.stderr.contains(&format!("not on pipeline {doomed}")));
    assert!(pr.merge().is_err());
}

#[test]
fn a_ci_job_with_the_name_of_the_status_is_explained() {
    let (gitlab, world) = stage();
    let pr = open_fee(&world);
    let pipeline = head_pipeline(&gitlab, &pr);
    gitlab.project().set_job(pipeline, CONTEXT, "running");

    assert!(world.try_run(&pr).exits(1).stderr.contains("rename the CI job `rallygate`"));
}
