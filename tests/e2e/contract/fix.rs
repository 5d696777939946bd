//! An implementer's commits reach the branch, or the summary says why not.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;

use super::change::{FAULTY, FIXED, PATH, TITLE, blocker};
use crate::support::branch::{Branch, JOURNAL};
use crate::support::forge::{State, User};
use crate::support::models::{report, ruling};
use crate::support::pull::Pull;
use crate::support::run::{Invocation, Outcome, Running, wait_until};
use crate::support::traffic::{Call, Fate, Kind};
use crate::support::world::World;

contract!(
    a_faulty_change_is_fixed_reviewed_again_and_merged_in_one_run,
    a_fork_and_a_protected_branch_get_suggestions_instead,
);
contract!(
    on gitlab:
    a_persons_push_wins_and_the_fix_is_made_again,
);

/// One call for each review, and an implementer. More keys of `[fix]` may follow.
pub const FIXER: &str = "[review]\nrequired = [\"claude\"]\naxes = [\"standards\"]\njudge = false\n\
                         [fix]\nagent = \"gemini\"\n";
pub const ALWAYS: &str = "when = \"always\"\n";
pub const MERGE: &str = "[merge]\non_pass = true\n";

/// Sets the policy. The reviewer reports the fault while the diff has it, and the implementer ends it.
pub fn stage(world: &World, rules: &[&str]) {
    world.set_policy(&rules.concat());
    world.claude.reviews_with(|prompt| {
        let is_faulty = prompt.lines().any(|it| it.contains('+') && it.ends_with("price - tax"));
        report(Vec::from_iter(is_faulty.then(blocker)).as_slice())
    });
    world.gemini.edits(&[(PATH, FIXED)]);
}

pub fn faulty(world: &World) -> Pull<'_> {
    world.open_pr("Add the total", &[(PATH, FAULTY)])
}

#[track_caller]
pub fn has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is missing from:\n{text}");
    }
}

pub fn is_push(call: &Call) -> bool {
    call.kind == Kind::GitPush
}

/// Holds back each request that `picks` while `act` runs, until that decides the fate of one.
pub fn interrupt(
    world: &World,
    invocation: Invocation,
    picks: fn(&Call) -> bool,
    mut act: impl FnMut(&mut Running) -> Option<Fate>,
) -> Outcome {
    let (traffic, (arrive, arrived)) = (world.forge().traffic(), mpsc::channel());
    traffic.before(move |call| {
        let (reply, fate) = mpsc::channel();
        let is_held = picks(call) && arrive.send(reply).is_ok();
        if is_held { fate.recv().unwrap_or(Fate::Pass) } else { Fate::Pass }
    });
    let (mut running, mut has_acted) = (invocation.spawn(), false);
    wait_until("the request", || {
        let Ok(reply) = arrived.try_recv() else {
            return running.child.try_wait().unwrap().is_some();
        };
        let fate = act(&mut running);
        has_acted = fate.is_some();
        // A killed run's request may be gone.
        reply.send(fate.unwrap_or(Fate::Pass)).ok();
        has_acted
    });
    traffic.calm();
    drop(arrived);
    let outcome = running.finish();
    assert!(has_acted, "the run ended first");
    outcome
}

fn a_faulty_change_is_fixed_reviewed_again_and_merged_in_one_run(world: &World) {
    stage(world, &[&FIXER.replace("false", "\"judge\""), ALWAYS, MERGE]);
    let has_ruled = AtomicBool::new(false);
    world.judge.rules_with(move |id| {
        ruling(id, if has_ruled.swap(true, Ordering::SeqCst) { "fixed" } else { "accepted" })
    });
    world.forge().protect("main");
    let pr = faulty(world);
    let theirs = pr.head();

    let run = world.run(&pr);

    assert_eq!((run.state().as_str(), &run.result()["merged"]), ("APPROVED", &true.into()));
    has(
        &run.stderr,
        &["claude (claude-1); judged by judge; fixes by gemini (gemini-1), at most 3"],
    );
    assert!(pr.view().merged);
    assert_eq!(world.file_on("main", PATH).as_deref(), Some(FIXED));
    pr.sync();
    let commit = world.checkout.git(&["log", "-1", "--format=%P %an%n%B"]);
    has(&commit, &[&format!("{theirs} rally-bot\nFix F1: "), &format!("- F1: {TITLE}")]);
    assert_eq!(pr.markers(2), [format!("claude-1 / rally 2 / {}", pr.head())]);
    has(&pr.summary().body, &["APPROVED", "has fixed what it was given", "1 commit by rallygate"]);
    assert_ne!(pr.threads()[0].resolved, Some(false));

    world.run(&pr).wrote_nothing();
    assert_eq!((world.claude.calls(), world.judge.calls(), world.gemini.fix_calls()), (2, 2, 1));
}

fn a_persons_push_wins_and_the_fix_is_made_again(world: &World) {
    stage(world, &[FIXER]);
    let pr = faulty(world);
    let args = ["run", "--json", "--fix", "--max-rallies", "1", &pr.target()];

    // The push that follows the commit's record is the commit's own.
    let run = interrupt(world, world.rallygate(&args), is_push, |_| {
        let is_drafted = || Branch::fetch(world, JOURNAL).count(pr.number, "drafted") > 0;
        (world.gemini.fix_calls() > 0 && is_drafted()).then(|| {
            pr.push("Explain the total", &[(PATH, &format!("{FAULTY}// In cents.\n"))]);
            Fate::Pass
        })
    });

    let (run, theirs) = (run.exits(0), pr.head());
    pr.sync();
    assert_eq!(world.checkout.git(&["rev-parse", "HEAD^"]), theirs);
    assert_eq!(run.result()["fix"]["commits"], serde_json::json!([pr.head()]));
    assert_eq!((pr.state(), world.gemini.fix_calls()), (Some(State::Success), 2));
    assert!(pr.view().open, "nobody asked for a merge");
    world.rallygate(&args).finish().exits(0).wrote_nothing();
}

fn a_fork_and_a_protected_branch_get_suggestions_instead(world: &World) {
    stage(world, &[FIXER, ALWAYS]);
    let fork = world.propose("Add the sum").forked(User::Bob, "sum").open(&[(PATH, FAULTY)]);

    assert_eq!(world.run(&fork).result()["fix"]["stop"], "failure");
    has(&fork.summary().body, &["never runs a fork's code", "Still open: F1", "suggestions"]);
    assert_eq!((fork.threads().len(), world.gemini.calls()), (1, 0));

    let pr = faulty(world);
    world.forge().forbid_pushes(&pr.branch);
    assert_eq!(world.run(&pr).state(), "CHANGES");
    let summary = pr.summary().body;
    has(&summary, &["The fix could not be pushed", "`/rally fix`"]);
    assert_eq!(pr.view().head, pr.head());
    world.run(&pr).wrote_nothing();
    assert_eq!(world.gemini.fix_calls(), 1);

    let patch = summary.split("```diff\n").nth(1).unwrap().split("```").next().unwrap();
    world.checkout.write("fix.patch", patch);
    world.checkout.git(&["apply", "fix.patch"]);
    assert_eq!(std::fs::read_to_string(world.checkout.path().join(PATH)).unwrap(), FIXED);
}
