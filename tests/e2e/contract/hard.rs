//! The ways in which a pass could come to stand for code, or a branch, that did not earn it.

use super::change::{self, FAULTY, FIXED, PATH};
use crate::support::forge::{Edit, State, User};
use crate::support::models::report;
use crate::support::pull::Pull;
use crate::support::sweep::ONE_CALL;
use crate::support::world::World;

contract!(
    pull_requests_that_share_a_head_get_the_worst_of_their_states,
    a_pass_into_a_laxer_branch_opens_no_gate_of_the_default_branch,
    a_sweep_withdraws_the_success_of_an_unmerged_close_and_a_reopening_is_free,
    a_review_of_a_head_that_has_moved_opens_no_gate,
);
contract!(
    on github:
    going_back_to_faulty_code_reopens_its_finding,
);
contract!(
    on gitlab:
    a_retarget_that_brings_in_more_code_needs_a_new_review,
);

/// A branch `staging` that holds the faulty code, and a harmless pull request into it.
fn on_top_of_faulty_staging(world: &World) -> Pull<'_> {
    world.set_policy(ONE_CALL);
    world.claude.reviews_with(|prompt| {
        report(&Vec::from_iter(prompt.contains("price - tax").then(change::blocker)))
    });
    world.checkout.git(&["switch", "--quiet", "--create", "staging", "main"]);
    world.checkout.commit("Add the total", &[(PATH, FAULTY)]);
    world.checkout.git(&["push", "--quiet", &world.forge().remote(User::Alice), "staging"]);
    world.propose("Add a note").targeting("staging").open(&[("note.txt", "Remember this.\n")])
}

fn pull_requests_that_share_a_head_get_the_worst_of_their_states(world: &World) {
    world.set_policy(ONE_CALL);
    let passed = change::sound(world);
    assert_eq!(world.run(&passed).state(), "APPROVED");

    let draft = passed.twin("main", true);
    assert_eq!(world.run(&draft).state(), "PENDING");
    let run = world.run(&passed);
    assert_eq!(run.state(), "PENDING");
    assert!(run.result()["reasons"][0].as_str().unwrap().contains(&draft.target()));
    assert_eq!([passed.state(), draft.state()], [Some(State::Pending); 2]);
    world.run(&draft).wrote_nothing();

    draft.edit(Edit::Close);
    world.run(&draft);
    assert_eq!(passed.state(), Some(State::Success));
    assert_eq!(world.model_calls(), 1);
}

fn a_pass_into_a_laxer_branch_opens_no_gate_of_the_default_branch(world: &World) {
    let lax = on_top_of_faulty_staging(world);
    world.forge().protect("main");
    assert_eq!(world.run(&lax).state(), "APPROVED");
    let status = world.forge().status(lax.number, "rallygate/staging");
    assert_eq!(status.unwrap().state, State::Success);

    let strict = lax.twin("main", false);
    assert_eq!(strict.state(), None);
    assert!(strict.merge().is_err());

    assert_eq!(world.run(&strict).state(), "CHANGES");
    assert_eq!(world.run(&lax).state(), "APPROVED");
    assert_eq!(strict.state(), Some(State::Failure));
    assert!(strict.merge().is_err());
}

fn a_retarget_that_brings_in_more_code_needs_a_new_review(world: &World) {
    let pr = on_top_of_faulty_staging(world);
    assert_eq!(world.run(&pr).state(), "APPROVED");

    pr.edit(Edit::Target("main"));
    assert_eq!(pr.state(), None);

    assert_eq!(world.run(&pr).state(), "CHANGES");
    assert_eq!(pr.state(), Some(State::Failure));
    let left = world.forge().status(pr.number, "rallygate/staging");
    assert_ne!(left.unwrap().state, State::Success);
    world.run(&pr).wrote_nothing();
}

fn a_sweep_withdraws_the_success_of_an_unmerged_close_and_a_reopening_is_free(world: &World) {
    world.set_policy(ONE_CALL);
    let pr = change::sound(world);
    assert_eq!(world.run(&pr).state(), "APPROVED");

    pr.edit(Edit::Close);
    assert_eq!(world.sweep(&[]).exits(0).subjects("results"), [pr.number]);
    assert_eq!(pr.state(), Some(State::Pending));
    assert_eq!(world.sweep(&[]).exits(0).wrote_nothing().subjects("results"), [0; 0]);

    pr.edit(Edit::Reopen);
    assert_eq!(world.sweep(&[]).exits(0).state(), "APPROVED");
    assert_eq!((pr.state(), world.model_calls()), (Some(State::Success), 1));
}

fn going_back_to_faulty_code_reopens_its_finding(world: &World) {
    let pr = change::faulty(world);
    world.run(&pr);
    change::fix(world, &pr);
    assert_eq!(world.run(&pr).state(), "APPROVED");
    let paid = world.model_calls();

    // From here on the reviewers see nothing.
    pr.push("Revert the fix", &[(PATH, FAULTY)]);
    let run = world.run(&pr);
    assert_eq!(run.result()["findings"][0]["state"], "open");
    assert_eq!((pr.state(), world.model_calls()), (Some(State::Failure), paid));
    let [thread] = &pr.threads()[..] else { panic!("one thread, not {:?}", pr.threads()) };
    assert_ne!(thread.resolved, Some(true));

    // The same code, in a change that was never reviewed as a whole.
    world.judge.rules("accepted");
    pr.push("Add a note", &[("note.txt", "Remember this.\n")]);
    assert_eq!(world.run(&pr).state(), "CHANGES");
}

fn a_review_of_a_head_that_has_moved_opens_no_gate(world: &World) {
    world.set_policy(ONE_CALL);
    let pr = world.open_pr("Add the total", &[(PATH, FIXED)]);
    let hold = world.claude.hold();
    let running = world.rallygate(&["run", "--json", &pr.target()]).spawn();
    world.claude.wait_for_calls(1);

    pr.push("Subtract the tax", &[(PATH, FAULTY)]);
    world.claude.finds(&[change::blocker()]);
    drop(hold);

    let run = running.finish().exits(0);
    assert_eq!((run.state().as_str(), &run.result()["head"]), ("CHANGES", &pr.head().into()));
    assert_eq!(pr.state(), Some(State::Failure));
    let statuses =
        run.calls.iter().filter(|call| call.is_write() && call.path.contains("/statuses/"));
    let passes: Vec<_> = statuses.map(|call| call.body.contains("\"success\"")).collect();
    assert!(!passes.is_empty() && !passes.contains(&true), "{passes:?}");
}
