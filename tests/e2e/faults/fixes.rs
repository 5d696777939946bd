//! The budget of fixes holds across runs, however they end.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crate::contract::change::{FAULTY, FIXED, PATH};
use crate::contract::fix::{ALWAYS, FIXER, MERGE, faulty, has, interrupt, is_push, stage};
use crate::support::branch::{Branch, JOURNAL};
use crate::support::forge::{State, User};
use crate::support::gitea::Gitea;
use crate::support::github::GitHub;
use crate::support::models::work::Fix;
use crate::support::pull::Pull;
use crate::support::traffic::Fate;
use crate::support::world::World;

/// Kills a run at the first push for which `is_due`, before that arrives, and lets its lease end.
fn kill(world: &World, pr: &Pull<'_>, is_due: impl Fn() -> bool) {
    let run = interrupt(world, world.rallygate(&["run", &pr.target()]), is_push, |running| {
        (world.gemini.fix_calls() > 0 && is_due()).then(|| {
            running.child.kill().unwrap();
            Fate::Refuse(503, None)
        })
    });
    run.exits(128 + libc::SIGKILL);
    world.forge().traffic().advance_clock(Duration::from_secs(600));
}

#[test]
fn an_implementer_that_never_succeeds_stops_at_the_budget_despite_a_kill() {
    let world = &World::on(Gitea::start());
    stage(world, &[FIXER, ALWAYS, MERGE]);
    let tries = AtomicUsize::new(1);
    world.gemini.fixes_with(move |_| {
        Fix::writes(&[(
            PATH,
            &format!("{FAULTY}// Try {}.\n", tries.fetch_add(1, Ordering::SeqCst)),
        )])
    });
    let pr = faulty(world);

    kill(world, &pr, || pr.file(PATH).unwrap() != FAULTY);
    assert_eq!(Branch::fetch(world, JOURNAL).count(pr.number, "pushed"), 0);
    let run = world.run(&pr);

    assert_eq!((run.state().as_str(), &run.result()["fix"]["stop"]), ("CHANGES", &"budget".into()));
    assert_eq!(pr.file(PATH).unwrap(), format!("{FAULTY}// Try 3.\n"));
    has(
        &pr.summary().body,
        &["at its limit of 3 attempts", "Still open: F1", "`/rally fix`", "new conversation"],
    );
    let paid = world.model_calls();
    world.run(&pr).wrote_nothing();
    world.rallygate(&["run", "--fix"]).finish().exits(0);
    assert_eq!((world.model_calls(), world.gemini.fix_calls(), pr.view().open), (paid, 3, true));
}

#[test]
fn a_recorded_commit_is_pushed_by_the_next_run_without_a_model() {
    let world = &World::on(GitHub::start());
    stage(world, &[FIXER, ALWAYS]);
    let pr = faulty(world);

    kill(world, &pr, || Branch::fetch(world, JOURNAL).count(pr.number, "drafted") > 0);
    assert_eq!(pr.file(PATH).as_deref(), Some(FAULTY));

    assert_eq!(world.run(&pr).state(), "APPROVED");
    assert_eq!((pr.file(PATH).as_deref(), world.gemini.fix_calls()), (Some(FIXED), 1));
}

#[test]
fn only_a_writers_request_or_a_persons_push_starts_the_budget_anew() {
    let world = &World::on(GitHub::start());
    stage(world, &[FIXER, ALWAYS, "max_rallies = 1\n"]);
    let tried = |n: u32| Fix::writes(&[(PATH, &format!("{FAULTY}// Try {n}.\n"))]);
    world.gemini.fixes(&[tried(1), tried(2), Fix::fails(), Fix::writes(&[(PATH, FIXED)])]);
    let pr = faulty(world);
    let calls_after = |code| {
        world.try_run(&pr).exits(code);
        world.gemini.fix_calls()
    };
    assert_eq!(calls_after(0), 1);

    pr.comment(User::Outsider, "/rally fix");
    assert_eq!(calls_after(0), 1);
    pr.sync();
    pr.push("Explain the total", &[("NOTES.md", "In cents.\n")]);
    assert_eq!(calls_after(0), 2);

    pr.comment(User::Bob, "/rally fix");
    assert_eq!([calls_after(1), calls_after(1)], [3, 3]);
    has(&pr.summary().body, &["No fix was pushed", "It broke"]);
    pr.comment(User::Bob, "/rally fix F1");
    assert_eq!((calls_after(0), pr.state()), (4, Some(State::Success)));
}
