//! Reaching GitHub: Enterprise Server's paths, proxies, private CAs and lost replies.

use std::collections::HashSet;
use std::sync::Mutex;

use super::{blocker, note, run, says, stage};
use crate::support::forge::{Forge as _, State};
use crate::support::github::GitHub;
use crate::support::traffic::{Fate, Kind};
use crate::support::tunnel::Tunnel;

#[test]
fn an_enterprise_server_is_asked_under_its_two_api_paths() {
    let (_, world) = stage();

    let outcome = world.run(&note(&world));

    let api = outcome.calls.iter().filter(|call| call.is_api());
    let roots: HashSet<_> = api.map(|call| call.path.split("/repos/").next().unwrap()).collect();
    assert_eq!(roots, ["/api/v3", "/api/graphql"].into());
}

#[test]
fn a_renamed_repository_is_written_under_its_new_name() {
    let (github, world) = stage();
    let pr = note(&world);

    let former = format!("{}/Alice/former-name", github.url());
    run(&world, &pr).env("RALLYGATE_REPO", former).finish().exits(0);

    assert_eq!(pr.state(), Some(State::Success));
}

#[test]
fn the_api_and_git_both_go_through_the_proxy_and_trust_the_private_ca() {
    let (github, world) = stage();
    let (pr, tunnel) = (note(&world), Tunnel::to(github.url()));
    let repository = format!("{}/{}", tunnel.url, GitHub::REPOSITORY);
    let run = || run(&world, &pr).env("RALLYGATE_REPO", &repository);

    let direct = run().env("SSL_CERT_FILE", tunnel.authority()).finish().exits(1);
    let distrustful = run().env("HTTPS_PROXY", &tunnel.proxy).finish().exits(1);
    says(&direct, &["HTTPS_PROXY"]);
    says(&distrustful, &["certificate", "SSL_CERT_FILE"]);
    assert!(github.traffic().calls().is_empty());

    let run = run().env("HTTPS_PROXY", &tunnel.proxy).env("SSL_CERT_FILE", tunnel.authority());
    assert!(run.finish().exits(0).pushes() > 0);
    assert_eq!(pr.state(), Some(State::Success));
}

#[test]
fn writes_whose_replies_are_lost_are_never_made_twice() {
    let (github, world) = stage();
    let pr = note(&world);
    world.claude.finds(&[blocker("note.txt", "one")]);
    let lost = Mutex::new(HashSet::new());
    github.traffic().before(move |call| {
        let first = call.kind == Kind::ApiWrite && lost.lock().unwrap().insert(call.path.clone());
        if first { Fate::LoseReply } else { Fate::Pass }
    });

    let settled = (0..5).any(|_| world.try_run(&pr).code == 0);

    assert!(settled);
    assert_eq!((pr.bot_comments().len(), pr.threads().len()), (3, 1));
    assert_eq!(pr.state(), Some(State::Failure));
}
