//! `rallygate guard`, which keeps a pipeline from passing before rallygate has spoken.

use super::{blocker, head_pipeline, in_job, open_fee, stage};
use crate::support::forge::{Edit, User};
use crate::support::gitlab::{GitLab, Kind};
use crate::support::run::{Invocation, wait_until};
use crate::support::world::{PANEL, World};

fn without_secrets(gitlab: &GitLab, world: &World, pipeline: u64, wait: &str) -> Invocation {
    in_job(gitlab, world, pipeline, &["guard", "--journal", "--wait", wait])
        .without("RALLYGATE_TOKEN")
}

#[test]
fn the_guard_passes_only_in_a_pipeline_that_has_our_status() {
    let (gitlab, world) = stage();
    let pr = open_fee(&world);
    world.claude.finds(&[blocker()]);
    let guard = |pipeline| in_job(&gitlab, &world, pipeline, &["guard"]).finish().wrote_nothing();
    let first = head_pipeline(&gitlab, &pr);

    guard(first).exits(4);
    world.run(&pr);
    guard(first).exits(0);

    let second = gitlab.project().run_pipeline(pr.number, Kind::Detached);
    let passed = serde_json::json!({"name": "rallygate", "state": "success"});
    gitlab.project().post_status(User::Bob, &pr.head(), &passed).unwrap();
    guard(second).exits(4);
}

#[test]
fn with_only_the_job_token_the_guard_follows_the_journal_for_its_own_head() {
    let (gitlab, world) = stage();
    gitlab.project().on_push = Some(Kind::MergedResults);
    let pr = open_fee(&world);
    world.claude.finds(&[blocker()]);
    let guard = || without_secrets(&gitlab, &world, head_pipeline(&gitlab, &pr), "1ms").finish();

    guard().exits(4);
    world.run(&pr);
    assert!(guard().exits(3).stderr.contains("retry this job"));

    pr.comment(User::Alice, "/rally waive F1 The total is never read.");
    world.run(&pr);
    guard().exits(0).wrote_nothing();

    pr.push("Add more", &[("more.py", "more = 1\n")]);
    guard().exits(4);
}

#[test]
fn a_pass_into_one_branch_is_none_into_another() {
    let (gitlab, world) = stage();
    world.checkout.git(&["push", "--quiet", &world.forge().remote(User::Alice), "main:release"]);
    let pr = open_fee(&world);
    world.run(&pr);

    pr.edit(Edit::Target("release"));

    without_secrets(&gitlab, &world, head_pipeline(&gitlab, &pr), "1ms").finish().exits(4);
}

#[test]
fn the_guard_waits_for_a_verdict_that_another_pipeline_gives() {
    let (gitlab, world) = stage();
    let pr = open_fee(&world);
    let guard = without_secrets(&gitlab, &world, head_pipeline(&gitlab, &pr), "10m").spawn();
    wait_until("the guard looks", || world.forge().traffic().calls().len() > 1);

    world.run(&pr);

    guard.finish().exits(0);
}

#[test]
fn in_a_fork_and_outside_a_merge_request_pipeline_the_guard_fails_with_the_remedy() {
    let (gitlab, world) = stage();
    gitlab.project().on_push = Some(Kind::InFork);
    let pr =
        world.propose("Add a fee").forked(User::Outsider, "fee").open(&[("fee.py", "fee = 1\n")]);

    let in_fork = without_secrets(&gitlab, &world, head_pipeline(&gitlab, &pr), "10m").finish();
    let elsewhere = world.rallygate(&["guard"]).finish();

    assert!(in_fork.exits(1).stderr.contains("Run pipeline"));
    assert!(elsewhere.exits(2).stderr.contains("merge-request pipeline"));
}

#[test]
fn the_guard_gives_up_its_runner_once_only_a_person_can_end_the_wait() {
    let (gitlab, world) = stage();
    world.set_policy(&format!("{PANEL}[roles.lead]\nusers = [\"carol\"]\nrequired = true\n"));
    let pr = open_fee(&world);
    let guard = || without_secrets(&gitlab, &world, head_pipeline(&gitlab, &pr), "24h");
    let waiting = guard().spawn();

    world.run(&pr);

    assert!(waiting.finish().exits(4).stderr.contains("PENDING until a person acts"));
    pr.comment(User::Carol, &format!("/rally approve {}", pr.head()));
    world.run(&pr);
    guard().finish().exits(0);
}
