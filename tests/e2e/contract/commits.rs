//! Our own commits are by the token's account, in the style that a strict repository asks for.

use serde_json::json;

use super::change::sound;
use super::fix::{ALWAYS, FIXER, faulty, has, stage};
use crate::doctor::{checkup, failures};
use crate::support::forge::User;
use crate::support::gitea::Gitea;
use crate::support::github::{FULL, GitHub, Ruleset};
use crate::support::gitlab::{GitLab, token_of};
use crate::support::world::{PANEL, World};

contract!(the_journal_and_a_fix_are_by_the_tokens_account_in_the_policys_style);

const STYLE: &str = "[commits]\nprefix = \"chore:\"\nsign_off = true\n";

fn the_journal_and_a_fix_are_by_the_tokens_account_in_the_policys_style(world: &World) {
    stage(world, &[FIXER, ALWAYS, STYLE]);
    let pr = faulty(world);

    assert_eq!(world.run(&pr).state(), "APPROVED");

    let us = format!("rally-bot <{}>", world.forge().commit_email());
    for (branch, subject) in
        [("rallygate/journal", "Record review progress"), (&pr.branch, "Fix F1")]
    {
        world.checkout.git(&["fetch", "--quiet", &world.forge().remote(User::Alice), branch]);
        let format =
            "--format=%an <%ae>|%cn <%ce>|%(trailers:key=Signed-off-by,valueonly,separator=)|%s";
        let commit = world.checkout.git(&["log", "-1", format, "FETCH_HEAD"]);
        assert!(commit.starts_with(&format!("{us}|{us}|{us}|chore: {subject}")), "{commit}");
    }
}

/// The forge wants a prefix. `doctor` acts with `token`, and names `rule`.
fn a_rule_is_named_until_the_policy_meets_it(world: &World, token: &str, rule: &str) {
    let pr = sound(world);
    world.forge().protect("main");
    let doctor = || checkup(world.rallygate(&["doctor", "--json"]).env("RALLYGATE_TOKEN", token));

    let refused = world.try_run(&pr).exits(1);
    has(&refused.stdout, &["remote: Commit message does not follow the pattern", "[commits]"]);
    assert_eq!(world.model_calls(), 0);
    let [(name, said)] = &failures(&doctor())[..] else { panic!("one failure is expected") };
    assert_eq!(name, "commits");
    has(said, &[rule, "`Record review progress [skip ci]`", "set `prefix`"]);

    world.set_policy(&format!("{PANEL}{STYLE}"));
    doctor().exits(0);
    assert_eq!(world.run(&pr).state(), "APPROVED");
}

#[test]
fn on_github_a_ruleset_is_named_until_the_policy_meets_it() {
    let github = GitHub::start();
    let world = World::on(github.clone());
    github.require_prefix("chore: ");

    a_rule_is_named_until_the_policy_meets_it(
        &world,
        &github.actions_token(FULL),
        "the ruleset `lock`",
    );

    let rule = json!({"type": "workflows", "parameters": {"workflows": []}});
    github.configure(|it| {
        it.rulesets.push(Ruleset { branch: "rallygate/journal", rule, bypass: None })
    });
    let outcome = checkup(world.rallygate(&["doctor", "--json"]));
    has(&failures(&outcome)[0].1, &["exclude `rallygate/*` from the ruleset"]);
}

#[test]
fn on_gitlab_a_push_rule_is_named_until_the_policy_meets_it() {
    let gitlab = GitLab::start();
    let world = World::on(gitlab.clone());
    gitlab.require_prefix("chore: ");

    a_rule_is_named_until_the_policy_meets_it(&world, &token_of(User::Alice), "Require expression");

    let as_developer = checkup(world.rallygate(&["doctor"])).stdout;
    has(&as_developer, &["unchecked commits: cannot tell whether a push rule refuses the journal"]);
    assert_eq!(gitlab.push_options(), "ci.no_pipeline");
}

#[test]
fn on_gitea_the_servers_reason_for_refusing_a_push_reaches_the_error() {
    let gitea = Gitea::start();
    let world = World::on(gitea.clone());
    let rule =
        json!({"rule_name": "rallygate/*", "enable_push": true, "require_signed_commits": true});
    gitea.call(User::Alice, reqwest::Method::POST, "/branch_protections", rule);

    let refused = world.try_run(&sound(&world)).exits(1);

    has(&refused.stdout, &["remote: ", "is protected from unverified commit"]);
}
