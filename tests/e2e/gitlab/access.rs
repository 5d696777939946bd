//! Finding the project, tokens and roles, rate limits, and the cost in requests.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::{blocker, head_pipeline, in_job, open_fee, stage, stage_on};
use crate::support::forge::{Forge as _, State};
use crate::support::gitlab::{GitLab, JOB_TOKEN, READ_TOKEN};
use crate::support::run::Outcome;
use crate::support::traffic::Fate;

#[track_caller]
fn fails_with(outcome: Outcome, words: &[&str]) -> Outcome {
    let outcome = outcome.exits(1);
    let said = format!("{}{}", outcome.stdout, outcome.stderr);
    assert!(words.iter().all(|word| said.contains(word)), "{words:?} are not all in: {said}");
    outcome
}

#[test]
fn a_deep_project_under_a_path_prefix_is_found_from_a_url_a_handle_and_a_job() {
    let (gitlab, world) = stage_on(GitLab::at("/gitlab", "org/team/sub/app"));
    let pr = open_fee(&world);
    let url = format!("{}/-/merge_requests/{}", gitlab.project().url, pr.number);

    let by_number = world.run(&pr);
    assert_eq!(by_number.result()["subject"], "org/team/sub/app!1");
    assert_eq!(pr.state(), Some(State::Success));

    let by_url = world.rallygate(&["status", "--json", &url]);
    let by_url = by_url.without("RALLYGATE_REPO").without("RALLYGATE_FORGE");
    let by_handle = world.rallygate(&["status", "--json", "org/team/sub/app!1"]);
    let by_job = in_job(&gitlab, &world, head_pipeline(&gitlab, &pr), &["run", "--json"]);
    for invocation in [by_url, by_handle, by_job] {
        let outcome = invocation.finish().exits(0);
        assert_eq!(outcome.result()["subject"], "org/team/sub/app!1");
        assert_eq!(outcome.state(), "APPROVED");
    }
}

#[test]
fn a_job_token_is_refused_before_anything_is_sent() {
    let (_, world) = stage();
    let pr = open_fee(&world);

    let outcome =
        world.rallygate(&["run", &pr.target()]).env("RALLYGATE_TOKEN", JOB_TOKEN).finish();

    assert!(fails_with(outcome, &["CI_JOB_TOKEN", "project access token"]).calls.is_empty());
}

#[test]
fn a_token_without_the_api_scope_spends_nothing() {
    let (_, world) = stage();
    let pr = open_fee(&world);

    let outcome =
        world.rallygate(&["run", &pr.target()]).env("RALLYGATE_TOKEN", READ_TOKEN).finish();

    fails_with(outcome, &["token"]);
    assert_eq!((world.model_calls(), pr.state()), (0, None));
}

#[test]
fn a_refused_status_names_the_role_and_the_protected_source_branch() {
    let (gitlab, world) = stage();
    let pr = open_fee(&world);
    gitlab.project().protected.push(pr.branch.clone());

    fails_with(world.try_run(&pr), &["`Developer`", "source branch is protected"]);
    assert!(pr.merge().is_err());
}

#[test]
fn a_short_rate_limit_is_waited_out() {
    let (gitlab, world) = stage();
    let pr = open_fee(&world);
    let writes = AtomicUsize::new(0);
    gitlab.traffic().before(move |call| {
        let limited = call.is_api()
            && call.is_write()
            && writes.fetch_add(1, Ordering::SeqCst).is_multiple_of(2);
        if limited { Fate::Refuse(429, Some(0)) } else { Fate::Pass }
    });

    world.run(&pr);

    assert_eq!(pr.state(), Some(State::Success));
    assert_eq!(pr.bot_comments().len(), 3, "two receipts and the summary");
}

#[test]
fn a_rate_limit_past_the_deadline_leaves_the_gate_shut_and_says_why() {
    let (gitlab, world) = stage();
    let pr = open_fee(&world);
    gitlab.traffic().before(|call| {
        if call.path.ends_with("/notes") { Fate::Refuse(429, Some(86_400)) } else { Fate::Pass }
    });

    fails_with(world.try_run(&pr), &["rate-limiting", "86400 s"]);
    assert!(pr.merge().is_err());
}

#[test]
fn a_first_review_with_a_thread_and_an_idle_run_stay_within_their_request_budgets() {
    let (_, world) = stage();
    for number in 1..10 {
        world.checkout.write(format!("part{number}.py"), format!("part = {number}\n"));
    }
    let pr = open_fee(&world);
    world.claude.finds(&[blocker()]);

    let (first, idle) =
        (world.run(&pr).api_requests(), world.run(&pr).wrote_nothing().api_requests());

    assert_eq!(pr.threads().len(), 1);
    assert!(first <= 25 && idle <= 8, "{first} and {idle} requests");
}
