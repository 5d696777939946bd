//! Rules by path, independent roles, and the guard on the gate's own rules.

use super::change::{FIXED, PATH};
use super::fix::has;
use crate::support::forge::User;
use crate::support::models::finding;
use crate::support::sweep::ONE_CALL;
use crate::support::world::World;

contract!(
    a_rule_adds_a_seat_and_a_role_that_takes_no_pushers_approval,
    a_change_to_the_policy_needs_another_maintainer,
);
contract!(on github: programs_workflows_and_guidance_are_never_ignored_or_skipped);

const PAYMENTS: &str = "[[review.rules]]\npaths = [\"payments/**\"]\nrequired = [\"gemini\"]\n\
    roles = [\"security\"]\nblock_on = \"should\"\ninstructions = \"Amounts are whole cents.\"\n\
    [roles.security]\nusers = [\"carol\", \"dave\"]\nindependent = true\n";
const CENTS: &str = "payments/cents.rs";

fn a_rule_adds_a_seat_and_a_role_that_takes_no_pushers_approval(world: &World) {
    world.set_policy(&format!("{ONE_CALL}{PAYMENTS}"));
    world.gemini.finds(&[finding("should", CENTS, 1, "amount / 100.0", "Cents become a float")]);
    let pr = world.open_pr("Add the total", &[(PATH, FIXED), (CENTS, "amount / 100.0\n")]);

    assert_eq!(world.run(&pr).state(), "CHANGES");
    let prompt = world.gemini.prompts().remove(0);
    has(&prompt, &["amount / 100.0", "Amounts are whole cents.", "(left to other reviewers)"]);
    assert!(!prompt.contains("price + tax"));
    has(
        &pr.summary().body,
        &["The rule `payments/**` applies: gemini reviews, `security` approves"],
    );

    world.gemini.finds_nothing();
    world.claude.rules("fixed");
    world.checkout.commit("Keep cents", &[(CENTS, "amount\n")]);
    pr.force_push_as(User::Carol);
    world.run(&pr);
    pr.comment(User::Carol, &format!("/rally approve {}", pr.head()));
    assert_eq!(world.run(&pr).result()["pendingRequired"], serde_json::json!(["security"]));
    has(
        &pr.summary().body,
        &["@dave must", "carol does not count for `security`: they pushed code"],
    );

    pr.comment(User::Dave, &format!("/rally approve {}", pr.head()));
    assert_eq!(world.run(&pr).state(), "APPROVED");
}

fn a_change_to_the_policy_needs_another_maintainer(world: &World) {
    world.set_policy(&format!("{ONE_CALL}ignore = [\"*.toml\"]\n"));
    let looser = world.policy(&format!("{ONE_CALL}ignore = [\"*.toml\", \"src/**\"]\n"));
    let pr = world.open_pr("Tidy the policy", &[(".rallygate.toml", &looser)]);
    pr.comment(User::Carol, &format!("/rally approve {}", pr.head()));

    assert_eq!((world.run(&pr).state().as_str(), world.claude.calls()), ("PENDING", 1));
    has(
        &pr.summary().body,
        &[
            "It loosens the policy: `review.ignore` gains `\"src/**\"`",
            "admin other than the author",
            "/rally override",
        ],
    );

    pr.comment(User::Alice, &format!("/rally approve {}", pr.head()));
    assert_eq!(world.run(&pr).state(), "APPROVED");
}

fn programs_workflows_and_guidance_are_never_ignored_or_skipped(world: &World) {
    const CI: &str = ".github/workflows/ci.yml";
    const GATE: &str = ".github/workflows/gate.yml";
    let lax = "ignore = [\"**\"]\n[[skip]]\nmax_lines = 9\n[agents.lint]\ncommand = [\"sh\", \"ci/lint\"]\n";
    let policy = world.policy(&format!("maintainers = [\"bob\"]\n{ONE_CALL}{lax}"));
    let start = [
        (".rallygate.toml", &*policy),
        (GATE, "uses: acme/rallygate@v1\n"),
        ("AGENTS.md", "@style.md\n"),
        ("style.md", "Be brief.\n"),
    ];
    world.commit_to_main("Set up", &start);

    for (path, state, calls) in [
        (CI, "APPROVED", 0),
        ("style.md", "APPROVED", 1),
        ("ci/lint", "PENDING", 2),
        (GATE, "PENDING", 3),
    ] {
        let pr = world.open_pr(&format!("Edit {calls}"), &[(path, "on: push\n")]);
        assert_eq!(
            (world.run(&pr).state().as_str(), world.claude.calls()),
            (state, calls),
            "{path}"
        );
        assert_eq!(
            pr.summary().body.contains("A sole maintainer can comment `/rally override"),
            state == "PENDING"
        );
    }

    world.set_policy_file(&format!("{policy}[gate]\nguard_rules = false\n"));
    let pr = world.open_pr("Edit unguarded", &[(GATE, "on: push\n")]);
    assert_eq!((world.run(&pr).state().as_str(), world.claude.calls()), ("APPROVED", 3));
}
