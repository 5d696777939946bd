//! Several repositories under one policy, and reports across them.

use serde_json::{Value, json};

use crate::contract::audit::{audit, verdicts};
use crate::contract::change::{faulty, sound};
use crate::contract::fix::has;
use crate::support::forge::User;
use crate::support::gitea::Gitea;
use crate::support::github::GitHub;
use crate::support::gitlab::GitLab;
use crate::support::pull::Pull;
use crate::support::shared_policy::SharedPolicy;
use crate::support::sweep::ONE_CALL;
use crate::support::world::World;

fn url(world: &World) -> String {
    world.forge().variables().remove(0).1
}

fn owner_url(world: &World) -> String {
    url(world).rsplit_once('/').unwrap().0.into()
}

#[test]
fn three_repositories_on_gitea_share_one_policy() {
    let first = Gitea::in_organization();
    let forges = [first.beside(), first.beside(), first];
    let names = forges.each_ref().map(|it| it.full_name());
    let worlds = forges.map(|forge| World::on(forge));
    let [strict, trial, plain] = &worlds;
    let role = "[roles.security]\nusers = [\"carol\"]\npaths = [\"auth\"]\n";
    let shared = SharedPolicy::beside(plain, &format!("{ONE_CALL}{role}"));
    let extends = shared.extends("base.toml");
    strict.set_policy_file(&format!("{extends}[roles.security]\nrequired = true\n"));
    trial.set_policy_file(&format!("{extends}[gate]\nmode = \"advisory\"\n"));
    plain.set_policy_file(&extends);

    let states = worlds.each_ref().map(|world| world.run(&sound(world)).state());
    assert_eq!(
        (states, plain.claude.calls()),
        (["PENDING", "APPROVED", "APPROVED"].map(String::from), 3)
    );
    let doctor = strict.rallygate(&["doctor"]).finish().stdout;
    let line = |key: &str| doctor.lines().find(|line| line.trim().starts_with(key)).unwrap();
    has(line("roles.security.required = true"), &["# .rallygate.toml, line 3"]);
    has(
        line("roles.security.users = [\"carol\"]"),
        &[&format!("# {}:base.toml, line 5", shared.repository)],
    );

    // A person's checkout finds the base through its `origin`, and a public one needs no token.
    plain.checkout.git(&["remote", "add", "origin", &url(plain)]);
    let mut review =
        plain.rallygate(&["review", "--json", "--base", "main"]).without("RALLYGATE_TOKEN");
    review.command.current_dir(plain.checkout.path());
    assert_eq!(review.finish().exits(0).result()["approvals"], json!(["claude"]));

    let across = |args: &[&str]| {
        plain
            .rallygate(&[args, &["--json", "--org", &owner_url(plain)]].concat())
            .finish()
            .wrote_nothing()
    };
    let owed = across(&["needs-me", "--as", "carol"]).exits(0).json();
    assert_eq!(owed["owed"].as_array().unwrap().len(), 1);
    assert_eq!(owed["owed"][0]["subject"], format!("{}#1", names[0]));
    assert_eq!(owed["ungated"], json!([shared.repository]));
    assert_eq!(across(&["stats"]).exits(0).json()["changes"], 3);
    assert_eq!(across(&["audit", "--check"]).exits(3).json()["totals"]["direct"], 3);

    let repo =
        |name: &str| format!("--repo={}/{}", owner_url(plain), name.rsplit('/').next().unwrap());
    let some =
        plain.rallygate(&["stats", "--json", &repo(&names[0]), &repo("gone"), &repo(&names[1])]);
    let some = some.finish().exits(1).json();
    assert_eq!((&some["changes"], some["unknown"].as_array().unwrap().len()), (&json!(2), 1));
    let elsewhere =
        plain.rallygate(&["stats", &repo(&names[0]), "--repo", &url(trial)]).finish().exits(2);
    has(&elsewhere.stderr, &["different servers"]);
}

#[test]
fn the_audit_finds_what_went_around_the_gate_on_gitea_among_merges_of_each_style() {
    let gitea = Gitea::start();
    let world = &World::on(gitea.clone());
    let lines = |first: &str, fourth: &str| format!("{first}\n2\n3\n{fourth}\n5\n");
    let policy = world.policy(ONE_CALL);
    world.commit_to_main("Set up", &[(".rallygate.toml", &policy), ("list", &lines("1", "4"))]);
    let open = |title: &str| {
        let pr = world.open_pr(title, &[(&format!("{title} a"), title)]);
        pr.push(&format!("{title} again"), &[(&format!("{title} b"), title)]);
        pr
    };
    let merge = |pr: &Pull<'_>, style| {
        gitea.merge_by(pr.number, style).unwrap();
        world.sync("main");
    };

    merge(&open("Unseen"), "merge");
    let passed = ["merge", "squash", "rebase", "rebase-merge"].map(|style| (style, open(style)));
    let near = world.open_pr("Near", &[("list", &lines("1", "four"))]);
    world.sweep(&[]).exits(0);
    world.commit_to_main("Hotfix", &[("list", &lines("one", "4"))]);
    merge(&passed[2].1, "rebase");
    [0, 1, 3].into_iter().for_each(|at| merge(&passed[at].1, passed[at].0));
    merge(&near, "squash");
    // The branch of a merged pull request can move on.
    world.checkout.git(&[
        "push",
        "--quiet",
        "--force",
        &world.forge().remote(User::Bob),
        "main:squash",
    ]);
    world.commit_to_main("Below", &[]);
    let forward = open("Forward");
    world.run(&forward);
    merge(&forward, "fast-forward-only");
    let late = open("Late");
    world.run(&late);
    late.push("Late at last", &[("door", "open\n")]);
    merge(&late, "rebase");
    let red = faulty(world);
    world.run(&red);
    merge(&red, "squash");

    let all = audit(world, &["--json", "--check"]).exits(3);
    let expected = "direct Set up, bypassed Unseen, direct Hotfix, approved rebase, approved rebase, \
        approved merge, approved squash, approved rebase-merge, approved Near, direct Below, \
        approved Forward, approved Forward, bypassed Late, bypassed Late, bypassed Late, \
        bypassed Add the total";
    assert_eq!(verdicts(&all).join(", "), expected);
    let table = audit(world, &[]).exits(0).stdout;
    has(
        &table,
        &[
            "merged before any run",
            "no run had seen its last push",
            "the gate was CHANGES; reviewed by claude",
        ],
    );
}

#[test]
fn on_gitea_a_commit_that_is_marked_as_the_merge_of_a_pass_is_compared_with_it() {
    let gitea = Gitea::start();
    let world = &World::on(gitea.clone());
    let pr = sound(world);
    world.run(&pr);
    world.commit_to_main("Add a door", &[("door", "open\n")]);
    let commit = world.checkout.git(&["rev-parse", "main"]);
    gitea.call(
        User::Alice,
        reqwest::Method::PATCH,
        "",
        json!({"has_pull_requests": true, "allow_manual_merge": true}),
    );
    let mark = json!({"Do": "manually-merged", "MergeCommitID": commit});
    gitea.call(User::Bob, reqwest::Method::POST, &format!("/pulls/{}/merge", pr.number), mark);

    let found: Value = audit(world, &["--json", "--check"]).exits(3).json();
    assert_eq!(found["commits"][0]["verdict"], "bypassed");
    has(found["commits"][0]["reason"].as_str().unwrap(), &["what landed is not what passed"]);
}

#[test]
fn an_organisations_repositories_are_listed_on_github_and_gitlab() {
    for world in [World::on(GitHub::start()), World::on(GitLab::at("/git", "acme/tools/app"))] {
        let owner = owner_url(&world);
        let stats = |org: &str| world.rallygate(&["stats", "--json", "--org", org]).finish();
        let found = stats(&owner).exits(0).json();
        assert!(url(&world).ends_with(found["repositories"][0].as_str().unwrap()), "{found}");
        assert_eq!((&found["unknown"], &found["repositories"][1]), (&json!([]), &Value::Null));
        has(&stats(&format!("{owner}-gone")).exits(1).stderr, &["-gone"]);
    }
}

#[test]
fn on_github_a_merge_is_found_on_a_later_page() {
    let github = GitHub::start();
    let world = &World::on(github.clone());
    let pr = sound(world);
    world.run(&pr);
    pr.merge().unwrap();
    github.seed_merged((1..=150).map(|n| (format!("{n:040}"), format!("{n:040}"))));

    let run = audit(world, &["--json", "--check"]).exits(0);
    assert_eq!(
        (verdicts(&run), run.api_requests()),
        (vec!["approved Add the total".to_owned()], 3)
    );
}
