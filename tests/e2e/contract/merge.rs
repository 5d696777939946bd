//! A pass is merged only at the reviewed head, and only with the other checks.

use super::change::{FAULTY, FIXED, PATH, sound};
use super::fix::{ALWAYS, FIXER, MERGE, faulty, has, interrupt, stage};
use crate::support::forge::{Edit, State};
use crate::support::github::GitHub;
use crate::support::gitlab::GitLab;
use crate::support::traffic::{Call, Fate};
use crate::support::world::World;

contract!(
    our_push_that_starts_no_ci_is_merged_only_once_that_has_run,
    a_push_just_before_the_merge_is_reviewed_and_not_merged,
);

fn is_merge(call: &Call) -> bool {
    call.is_write() && call.path.ends_with("/merge")
}

fn our_push_that_starts_no_ci_is_merged_only_once_that_has_run(world: &World) {
    stage(world, &[FIXER, ALWAYS, MERGE]);
    let pr = faulty(world);
    pr.set_check("build", State::Success);

    let run = world.run(&pr);

    assert_eq!((run.state().as_str(), &run.result()["rally"]), ("APPROVED", &2.into()));
    has(&pr.summary().body, &["build) have not started", "If they do not, ", "Not merged yet"]);
    for (state, says) in [(State::Pending, "build to finish"), (State::Failure, "build failed")] {
        pr.set_check("build", state);
        world.sweep(&[]).exits(0);
        has(&pr.summary().body, &[says]);
        assert!(pr.view().open);
    }

    pr.set_check("build", State::Success);
    world.sweep(&[]).exits(0);
    assert!(pr.view().merged);
    assert!(!pr.summary().body.contains("Not merged"));
    assert_eq!((world.claude.calls(), world.gemini.fix_calls()), (2, 1));
}

fn a_push_just_before_the_merge_is_reviewed_and_not_merged(world: &World) {
    stage(world, &[FIXER, MERGE]);
    let pr = sound(world);

    let run = interrupt(world, world.rallygate(&["run", "--json", &pr.target()]), is_merge, |_| {
        pr.push("Subtract the tax", &[(PATH, FAULTY)]);
        Some(Fate::Pass)
    });

    assert_eq!(run.exits(0).state(), "CHANGES");
    assert_eq!((pr.view().open, world.file_on("main", PATH)), (true, None));
    has(&pr.summary().body, &["To have gemini fix F1, ", "`/rally fix`"]);
}

#[test]
fn a_queue_or_a_train_is_joined_once_and_never_bypassed() {
    for world in [World::on(GitHub::start()), World::on(GitLab::start())] {
        assert!(world.forge().enable_queue());
        stage(&world, &[FIXER, MERGE]);
        let pr = sound(&world);

        world.run(&pr);
        world.settle();

        assert_eq!(world.forge().queued(), [pr.number]);
        assert_eq!((pr.view().open, world.file_on("main", PATH)), (true, None));
        has(&pr.summary().body, &["It is in the merge queue."]);
    }
}

#[test]
fn a_draft_a_named_check_and_a_conflict_each_hold_the_merge_and_a_lost_reply_does_not() {
    let world = &World::on(GitHub::start());
    let panel = FIXER.replace("[fix]", "drafts = true\n[fix]");
    stage(world, &[&panel, MERGE, "checks = [\"audit\"]\n"]);
    let pr = world.propose("Add the total").draft().open(&[(PATH, FIXED)]);
    let is_held_by = |why: &str| {
        assert_eq!(world.run(&pr).state(), "APPROVED");
        has(&pr.summary().body, &[why]);
        assert!(pr.view().open);
    };

    is_held_by("it is a draft");
    pr.edit(Edit::Draft(false));
    is_held_by("audit to start");
    pr.set_check("audit", State::Success);
    world.commit_to_main("Add another total", &[(PATH, "fn total() {}\n")]);
    is_held_by("it conflicts with its target");

    world.checkout.git(&["rm", "--quiet", PATH]);
    world.commit_to_main("Drop the other total", &[]);
    let loses = |call: &Call| if is_merge(call) { Fate::LoseReply } else { Fate::Pass };
    world.forge().traffic().before(loses);
    let run = world.run(&pr);
    assert_eq!(run.result()["merged"], true);
    assert_eq!(run.calls.iter().filter(|call| is_merge(call)).count(), 1);
}

#[test]
fn ci_that_runs_only_on_pull_requests_is_waited_for() {
    let world = &World::on(GitHub::start());
    stage(world, &[FIXER, MERGE]);
    let first = world.open_pr("Add a note", &[("NOTES", "Elsewhere.\n")]);
    first.set_check("build", State::Success);
    assert_eq!(world.run(&first).result()["merged"], true);

    let pr = sound(world);
    assert_eq!(world.run(&pr).state(), "APPROVED");
    has(&pr.summary().body, &["it waits for build to start"]);

    pr.set_check("build", State::Success);
    world.sweep(&[]).exits(0);
    assert!(pr.view().merged);
}
