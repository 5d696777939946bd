//! The audit, a shared policy and a trial on past commits, with no forge.

use crate::contract::audit::{audit, verdicts};
use crate::contract::change::{FAULTY, PATH, blocker};
use crate::contract::fix::has;
use crate::support::checkout::Checkout;
use crate::support::models::report;
use crate::support::sweep::ONE_CALL;
use crate::support::world::World;

#[test]
fn merges_are_found_by_the_heads_that_the_journal_knows() {
    let world = &World::local();
    world.set_policy(ONE_CALL);
    let git = |line: &str| world.checkout.git(&Vec::from_iter(line.split(' ')));
    let open = |name: &str| {
        let pr = world.open_pr(name, &[(&format!("{name}.a"), name)]);
        pr.push(&format!("{name} again"), &[(&format!("{name}.b"), name)]);
        world.run(&pr);
        pr
    };
    for name in ["forward", "merge", "squash", "rebase"] {
        open(name);
    }
    world.claude.finds(&[blocker()]);
    world.run(&world.open_pr("red", &[(PATH, FAULTY)]));

    git("switch --quiet main");
    git("merge --quiet --ff-only forward");
    git("merge --quiet --no-ff --message=merged merge");
    git("merge --quiet --squash squash");
    git("commit --quiet --message=squashed");
    git("cherry-pick main..rebase");
    git("merge --quiet --no-ff --message=forced red");

    let expected = "direct Set the policy, approved forward again, approved forward again, approved merged, \
        approved squashed, approved rebase again, approved rebase again, bypassed forced";
    assert_eq!(verdicts(&audit(world, &["--json", "--check"]).exits(3)).join(", "), expected);
}

#[test]
fn a_base_is_read_from_the_repository_beside_this_one() {
    let (world, shared) = (World::local(), Checkout::new());
    shared.commit("Start", &[("base.toml", &world.policy(ONE_CALL))]);
    let name = shared.path().file_name().unwrap().to_str().unwrap();
    world.set_policy_file(&format!("extends = \"acme/{name}:base.toml\""));
    let pr = world.open_pr("Add a note", &[("NOTES", "Elsewhere.\n")]);
    assert_eq!((world.run(&pr).state().as_str(), world.model_calls()), ("APPROVED", 1));

    shared.commit("Go round", &[("base.toml", &format!("extends = \"acme/{name}:base.toml\""))]);
    has(&world.try_run(&pr).exits(2).stdout, &["base.toml, line 1: `extends` makes a cycle"]);
}

#[test]
fn a_trial_on_the_last_commits_is_estimated_and_ends_with_totals() {
    let world = World::local();
    world.set_policy(ONE_CALL);
    world.commit_to_main("Add a note", &[("NOTES", "Elsewhere.\n")]);
    world.commit_to_main("Add the total", &[(PATH, FAULTY)]);
    world
        .claude
        .reviews_with(|it| report(&Vec::from_iter(it.contains("price - tax").then(blocker))));
    let review = |more: &[&str]| {
        world.rallygate(&[&["review", "--last", "2"], more].concat()).finish().exits(0)
    };

    has(
        &review(&["--dry-run"]).stdout,
        &["Add the total", "Total: 2 changes and 2 calls. These calls would take about"],
    );
    assert_eq!(
        (&review(&["--dry-run", "--json"]).json()["estimate"]["calls"], world.model_calls()),
        (&2.into(), 0)
    );
    has(
        &review(&[]).stdout,
        &[
            "Total: 2 changes, of which 1 would pass and 1 would be blocked.",
            "Findings that stand: 1 `blocker`.",
        ],
    );
}
