//! A journal that cannot be trusted shuts its own gate and no other, until a maintainer resets it.

use super::change;
use crate::support::branch::{Branch, JOURNAL};
use crate::support::forge::{Edit, State, User};
use crate::support::github::GitHub;
use crate::support::pull::Pull;
use crate::support::sweep::ONE_CALL;
use crate::support::traffic::{Call, Fate, Kind};
use crate::support::world::World;

contract!(a_failed_fetch_is_not_an_empty_journal,);
contract!(
    on github:
    a_line_that_cannot_be_read_shuts_its_own_gate_until_a_maintainer_resets_it,
    a_deleted_branch_is_no_fresh_start,
);
contract!(
    on gitlab:
    a_rewind_does_not_make_a_finding_go_away,
);

/// The gate is UNKNOWN for this reason, and stays so without a write to the journal or a model call.
#[track_caller]
fn assert_unknown(world: &World, pr: &Pull<'_>, why: &str) {
    let paid = world.model_calls();
    let run = world.try_run(pr).exits(1);
    let reason = run.result()["reasons"][0].to_string();
    assert_eq!((run.state().as_str(), run.pushes()), ("UNKNOWN", 0));
    assert!(reason.contains(why) && reason.contains("/rally reset"), "{reason}");
    assert!(matches!(pr.state(), Some(State::Error | State::Failure)), "{:?}", pr.status());
    assert!(pr.summary().body.contains("/rally reset"));
    assert_eq!(world.model_calls(), paid);
}

fn a_line_that_cannot_be_read_shuts_its_own_gate_until_a_maintainer_resets_it(world: &World) {
    world.set_policy(ONE_CALL);
    let pr = change::sound(world);
    assert_eq!(world.run(&pr).state(), "APPROVED");
    let journal = Branch::fetch(world, JOURNAL);
    let whole = journal.journal(pr.number);
    let last = whole.lines().last().unwrap();

    for (line, why) in [
        (last.replace("\"kind\":\"", "\"kind\":\"future_"), "future_"),
        (last.replace("\"v\":1", "\"v\":2"), "newer rallygate"),
        (last[..20].to_owned(), "unreadable"),
    ] {
        journal.rewrite(pr.number, &format!("{whole}{line}\n"));
        assert_unknown(world, &pr, why);
    }
    let damaged = journal.journal(pr.number);

    let other = world.open_pr("Add a note", &[("note.txt", "Remember this.\n")]);
    pr.comment(User::Bob, "/rally reset I may write, after all");
    pr.comment(User::Alice, "/rally reset");
    assert_eq!(world.sweep(&[]).exits(1).result_of(pr.number)["state"], "UNKNOWN");
    assert_eq!(other.state(), Some(State::Success));
    let files = || Branch::fetch(world, JOURNAL).files(pr.number);
    assert_eq!(files(), [("journal.jsonl".into(), damaged.clone())]);

    let paid = world.model_calls();
    pr.comment(User::Alice, "/rally reset a merge tool broke it");
    assert_eq!(world.run(&pr).state(), "APPROVED");
    assert_eq!((pr.state(), world.model_calls()), (Some(State::Success), paid + 1));
    let [(_, new), (name, kept)] = &files()[..] else { panic!("the old file is kept") };
    assert!(new.contains("a merge tool broke it") && name.starts_with("set-aside-"));
    assert_eq!(*kept, damaged);
    world.run(&pr).wrote_nothing();
}

fn a_rewind_does_not_make_a_finding_go_away(world: &World) {
    world.set_policy(ONE_CALL);
    let pr = change::faulty(world);
    assert_eq!(world.run(&pr).state(), "CHANGES");
    world.claude.finds_nothing();

    let journal = Branch::fetch(world, JOURNAL);
    let first = journal.checkout.git(&["rev-list", "--max-parents=0", "HEAD"]);
    journal.checkout.git(&["reset", "--quiet", "--hard", &first]);
    journal.force_push();

    assert_unknown(world, &pr, "rewound");
    world.try_run(&pr).exits(1).wrote_nothing();
    pr.comment(User::Alice, "/rally reset restored from a backup");
    assert_eq!(world.run(&pr).state(), "APPROVED");
}

fn a_deleted_branch_is_no_fresh_start(world: &World) {
    world.set_policy(ONE_CALL);
    let pr = change::sound(world);
    world.run(&pr);

    Branch::fetch(world, JOURNAL).delete();

    assert_unknown(world, &pr, "deleted");
    let other = world.open_pr("Add a note", &[("note.txt", "Remember this.\n")]);
    assert_eq!(world.run(&other).state(), "APPROVED");
    assert_unknown(world, &pr, "deleted");
    pr.comment(User::Alice, "/rally reset the branch looked stale");
    assert_eq!(world.run(&pr).state(), "APPROVED");
}

fn a_failed_fetch_is_not_an_empty_journal(world: &World) {
    world.set_policy(ONE_CALL);
    let pr = change::sound(world);
    world.run(&pr);

    world.forge().traffic().before(|call| {
        let downloads = call.kind == Kind::GitRead && call.method == "POST";
        if downloads { Fate::Refuse(500, None) } else { Fate::Pass }
    });
    let failed = world.try_run(&pr).exits(1);
    assert_eq!((&failed.json()["error"]["code"], failed.pushes()), (&"unavailable".into(), 0));
    assert!(!failed.stderr.contains("reset"), "{}", failed.stderr);
    assert_ne!(pr.state(), Some(State::Success));

    world.forge().traffic().calm();
    assert_eq!(world.sweep(&[]).exits(0).state(), "APPROVED");
    assert_eq!((pr.state(), world.model_calls()), (Some(State::Success), 1));
}

#[test]
fn a_run_that_cannot_read_the_policy_shuts_the_gate_of_any_gated_branch() {
    let world = &World::on(GitHub::start());
    world.set_policy(&format!("{ONE_CALL}[gate]\nbranches = [\"main\", \"next\"]\n"));
    world.checkout.git(&["push", "--quiet", &world.forge().remote(User::Alice), "main:next"]);
    let pr = change::sound(world);
    pr.edit(Edit::Target("next"));
    world.run(&pr);
    assert_eq!(pr.state(), Some(State::Success));

    let refuses = |call: &Call| if call.is_api() { Fate::Pass } else { Fate::Refuse(403, None) };
    world.forge().traffic().before(refuses);
    world.try_run(&pr).exits(1);

    assert_eq!(pr.state(), Some(State::Error));
}
