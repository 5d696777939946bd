//! From a finding to a merge: what shuts the gate, and what opens it.

use super::change::{self, FAULTY, FIXED, PATH};
use crate::support::forge::{Edit, State, User};
use crate::support::models::Reply;
use crate::support::world::World;

contract!(
    a_blocker_stops_the_merge_until_it_is_fixed,
    each_seat_posts_its_marker_for_the_pinned_head,
    the_policy_comes_from_the_default_branch,
    a_draft_waits_until_it_is_ready,
    a_writer_can_ask_for_the_review_of_a_draft,
    an_outsiders_change_waits_for_a_writer,
    an_edited_or_quoted_command_starts_nothing,
    a_fork_is_reviewed_at_its_pull_ref_whatever_its_branch_is_called,
    a_retarget_or_a_close_withdraws_a_success,
    the_reviewers_are_told_the_description_and_the_linked_issue,
);
contract!(
    on github:
    a_provider_that_limits_the_whole_run_leaves_the_gate_shut,
);
contract!(
    on gitlab:
    a_push_after_a_pass_needs_its_own_review,
);

fn a_blocker_stops_the_merge_until_it_is_fixed(world: &World) {
    world.forge().protect("main");
    let pr = change::faulty(world);

    assert_eq!(world.run(&pr).state(), "CHANGES");
    assert_eq!(pr.state(), Some(State::Failure));
    assert!(pr.summary().body.contains(change::TITLE));
    assert!(pr.merge().is_err());
    world.rallygate(&["status", "--check", &pr.target()]).finish().exits(3);

    change::fix(world, &pr);
    assert!(pr.merge().is_err());

    assert_eq!(world.run(&pr).state(), "APPROVED");
    assert_eq!(pr.state(), Some(State::Success));
    pr.merge().unwrap();

    // One run records the end, and leaves the status as it is.
    world.run(&pr);
    assert_eq!(pr.state(), Some(State::Success));
    world.run(&pr).wrote_nothing();
}

fn a_push_after_a_pass_needs_its_own_review(world: &World) {
    world.forge().protect("main");
    let pr = change::sound(world);
    assert_eq!(world.run(&pr).state(), "APPROVED");

    pr.push("Subtract the tax", &[(PATH, FAULTY)]);
    world.gpt.replies(Reply::Text("Looks good to me!".into()));

    let run = world.try_run(&pr).exits(1);
    assert_eq!(run.result()["pendingRequired"], serde_json::json!(["gpt"]));
    assert_eq!(pr.state(), Some(State::Pending));
    assert!(pr.merge().is_err());
}

fn each_seat_posts_its_marker_for_the_pinned_head(world: &World) {
    world.set_policy("[review]\nrequired = [\"claude\", \"gpt\"]\nbonus = [\"gemini\"]");
    let pr = change::sound(world);
    let markers = |rally| {
        ["claude-1", "gemini-1", "gpt-1"]
            .map(|model| format!("{model} / rally {rally} / {}", pr.head()))
    };

    world.run(&pr);
    assert_eq!(pr.markers(1), markers(1));

    pr.push("Say what it does", &[("docs.md", "It adds the tax.\n")]);
    world.run(&pr);
    assert_eq!(pr.markers(2), markers(2));
}

fn the_policy_comes_from_the_default_branch(world: &World) {
    world.claude.finds(&[change::blocker()]);
    let lax = world.policy("[review]\nrequired = [\"gemini\"]\nignore = [\"src/**\"]");
    let pr = world.open_pr("Relax the review", &[(PATH, FAULTY), (".rallygate.toml", &lax)]);

    let run = world.run(&pr);

    assert_eq!(run.state(), "CHANGES");
    assert_eq!(run.result()["required"], serde_json::json!(["claude", "gpt", "gate:rules"]));
    assert_eq!(world.gemini.calls(), 0);
}

fn a_draft_waits_until_it_is_ready(world: &World) {
    let pr = world.propose("Add the total").draft().open(&[(PATH, FIXED)]);

    assert_eq!(world.run(&pr).state(), "PENDING");
    assert_eq!(world.model_calls(), 0);
    let status = pr.status().unwrap();
    assert_eq!(status.state, State::Pending);
    assert!(status.description.to_lowercase().contains("draft"), "{status:?}");

    pr.edit(Edit::Draft(false));
    assert_eq!(world.run(&pr).state(), "APPROVED");
}

fn a_writer_can_ask_for_the_review_of_a_draft(world: &World) {
    let pr = world.propose("Add the total").draft().open(&[(PATH, FIXED)]);
    pr.comment(User::Bob, "/rally review");

    world.run(&pr);

    assert_eq!(pr.markers(1).len(), 2);
    world.run(&pr).wrote_nothing();
}

fn an_outsiders_change_waits_for_a_writer(world: &World) {
    let pr = world.propose("Add the total").forked(User::Outsider, "total").open(&[(PATH, FIXED)]);

    assert_eq!(world.run(&pr).state(), "PENDING");
    assert!(pr.summary().body.contains("/rally review"));

    pr.comment(User::Outsider, "/rally review");
    assert_eq!(world.run(&pr).state(), "PENDING");
    assert_eq!(pr.state(), Some(State::Pending));
    assert_eq!(world.model_calls(), 0);
    world.run(&pr).wrote_nothing();

    pr.comment(User::Bob, "/rally review");
    assert_eq!(world.run(&pr).state(), "APPROVED");

    let paid = world.model_calls();
    pr.push("Subtract the tax", &[(PATH, FAULTY)]);
    assert_eq!(world.run(&pr).state(), "PENDING");
    assert_eq!(world.model_calls(), paid);
}

fn an_edited_or_quoted_command_starts_nothing(world: &World) {
    let pr = world.propose("Add the total").draft().open(&[(PATH, FIXED)]);
    pr.comment(User::Alice, "> /rally review\n\nNot yet.\n\n```\n/rally review\n```");
    let thanks = pr.comment(User::Alice, "Thanks.");
    world.forge().edit_comment(pr.number, thanks, User::Alice, "/rally review");

    assert_eq!(world.run(&pr).state(), "PENDING");
    assert_eq!(world.model_calls(), 0);
}

fn a_fork_is_reviewed_at_its_pull_ref_whatever_its_branch_is_called(world: &World) {
    let pr = world.propose("Add the total").forked(User::Bob, "main").open(&[(PATH, FIXED)]);

    let result = world.run(&pr).result();
    assert_eq!(result["head"], pr.head());
    assert!(world.claude.prompts()[0].contains("price + tax"));

    pr.push("Subtract the tax", &[(PATH, FAULTY)]);
    world.forge().delete_fork(User::Bob);
    world.claude.finds(&[change::blocker()]);

    let run = world.run(&pr);
    assert_eq!(run.result()["head"], pr.head());
    assert_ne!(run.state(), "APPROVED");
    assert_ne!(pr.state(), Some(State::Success));
}

fn a_provider_that_limits_the_whole_run_leaves_the_gate_shut(world: &World) {
    let limited = r#"{"error": {"type": "requests", "code": "rate_limit_exceeded", "message": "Slow down."}}"#;
    world.gpt.replies(Reply::Raw(429, limited.into()));
    let pr = change::sound(world);

    assert_eq!(world.try_run(&pr).exits(1).state(), "PENDING");
    let (status, summary) = (pr.status().unwrap(), pr.summary().body);
    assert_eq!(status.state, State::Pending);
    assert!(summary.contains("gpt") && summary.contains("limit"), "{summary}");
    assert!(summary.contains("/rally retry"), "{summary}");
    // A pipeline's pending status keeps its first text.
    if !world.forge().has_pipelines() {
        assert!(status.description.contains("limit"), "{status:?}");
    }

    let paid = world.claude.calls();
    world.gpt.finds_nothing();
    pr.comment(User::Bob, "/rally retry");
    assert_eq!(world.run(&pr).state(), "APPROVED");
    assert_eq!(world.claude.calls(), paid);
}

fn a_retarget_or_a_close_withdraws_a_success(world: &World) {
    world.checkout.git(&[
        "push",
        "--quiet",
        &world.forge().remote(User::Alice),
        "main:refs/heads/release",
    ]);
    let pr = change::sound(world);
    assert_eq!(world.run(&pr).state(), "APPROVED");

    pr.edit(Edit::Target("release"));
    world.run(&pr);
    assert_ne!(pr.state(), Some(State::Success));
    let release = || world.forge().status(pr.number, "rallygate/release").unwrap().state;
    assert_eq!(release(), State::Success);

    pr.edit(Edit::Close);
    world.run(&pr);
    assert_ne!(release(), State::Success);
}

fn the_reviewers_are_told_the_description_and_the_linked_issue(world: &World) {
    let issue =
        world.forge().open_issue(User::Alice, "Totals lack tax", "Invoices must include the tax.");
    let description = format!("Sums price and tax. Closes #{issue}, and fixes #9999.");
    let pr = world.propose("Add the total").described(&description).open(&[(PATH, FIXED)]);

    world.run(&pr);
    let prompts = world.gpt.prompts().concat();
    assert!(
        prompts.contains("Sums price and tax.")
            && prompts.contains("Invoices must include the tax.")
    );

    let paid = world.gpt.calls();
    pr.edit(Edit::Description("Rounds the total down."));
    world.run(&pr);
    let [again] = &world.gpt.prompts()[paid..] else {
        panic!("the spec axis alone is asked again")
    };
    assert!(again.contains("Rounds the total down."));
}
