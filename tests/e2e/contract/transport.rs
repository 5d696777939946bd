//! Git over HTTP: company networks, redirects, stalls and large downloads.

use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use url::Url;

use super::change::sound;
use crate::support::branch::{Branch, JOURNAL};
use crate::support::checkout::git;
use crate::support::forge::{State, User};
use crate::support::server::Server;
use crate::support::traffic::{Call, Fate, Kind};
use crate::support::tunnel::Tunnel;
use crate::support::world::World;

contract!(
    git_shares_the_proxy_the_runners_ca_and_the_connections,
    a_redirect_is_followed_on_the_same_server_alone,
    the_journals_of_other_pull_requests_are_not_downloaded,
);
contract!(on github: a_public_repository_is_fetched_with_the_token, a_server_that_sends_no_single_files_sends_them_all);
contract!(on gitlab: a_public_project_is_fetched_with_the_token);
contract!(on gitea: a_server_that_never_answers_is_asked_again, a_download_that_stalls_is_made_again);

fn repository(world: &World) -> Url {
    let variables = world.forge().variables();
    variables.iter().find(|(name, _)| *name == "RALLYGATE_REPO").unwrap().1.parse().unwrap()
}

fn git_shares_the_proxy_the_runners_ca_and_the_connections(world: &World) {
    let (pr, url) = (sound(world), repository(world));
    let tunnel = Tunnel::to(&url.origin().ascii_serialization());

    let run = (world.rallygate(&["run", &pr.target()]))
        .env("RALLYGATE_REPO", format!("{}{}", tunnel.url, url.path()))
        .env("HTTPS_PROXY", &tunnel.proxy)
        .env("CI_SERVER_TLS_CA_FILE", tunnel.authority());
    let outcome = run.finish().exits(0);

    assert_eq!(pr.state(), Some(State::Success));
    let git_requests = outcome.calls.len() - outcome.api_requests();
    assert!(tunnel.connections() < git_requests, "{} connections", tunnel.connections());
}

fn a_redirect_is_followed_on_the_same_server_alone(world: &World) {
    let (pr, elsewhere) = (sound(world), Server::start("", |_| axum::Router::new()));
    let move_git_to = |root: String| {
        world.forge().traffic().before(move |call| match call.method.as_str() {
            _ if call.is_api() || call.path.starts_with(Server::ALIAS) => Fate::Pass,
            "GET" => Fate::Redirect(format!("{root}{}", call.path)),
            _ => Fate::Refuse(404, None),
        });
    };

    move_git_to(elsewhere.url.clone());
    assert!(world.try_run(&pr).exits(1).stdout.contains("has moved"));
    assert!(elsewhere.traffic.calls().is_empty());

    move_git_to(Server::ALIAS.into());
    assert_eq!(world.run(&pr).state(), "APPROVED");
}

fn a_public_repository_is_fetched_with_the_token(world: &World) {
    let (pr, url) = (sound(world), format!("{}.git", repository(world)));
    world.forge().make_public();
    let anonymous = |args: &[&str]| {
        let mut git = Command::new("git");
        git.env_clear().env("GIT_TERMINAL_PROMPT", "0").current_dir(world.checkout.path());
        git.args(["-c", "protocol.version=0"]).args(args).output().unwrap().status.success()
    };
    assert!(anonymous(&["ls-remote", &url]) && !anonymous(&["clone", &url, ".git/copy"]));

    assert_eq!(world.run(&pr).state(), "APPROVED");
}

fn a_public_project_is_fetched_with_the_token(world: &World) {
    a_public_repository_is_fetched_with_the_token(world);
}

/// The run goes on after the first download has met this fate.
fn outlasts(world: &World, fate: Fate) {
    let (pr, has_struck) = (sound(world), AtomicBool::new(false));
    let is_download = |call: &Call| call.kind == Kind::GitRead && call.method == "POST";
    world.forge().traffic().before(move |call| {
        let strikes = is_download(call) && !has_struck.swap(true, Ordering::SeqCst);
        if strikes { fate.clone() } else { Fate::Pass }
    });

    assert_eq!(world.run(&pr).state(), "APPROVED");
}

fn a_server_that_never_answers_is_asked_again(world: &World) {
    outlasts(world, Fate::NoReply);
}

fn a_download_that_stalls_is_made_again(world: &World) {
    outlasts(world, Fate::HalfReply);
}

/// The heap is limited to a fifth of the pack. Files that libgit2 maps do not count against that.
#[cfg(target_os = "linux")]
#[test]
#[ignore = "takes a minute and 2 GB of disk: scripts/test-large-pack"]
fn a_pack_of_500_mb_is_streamed() {
    use std::os::unix::process::CommandExt as _;

    use rustix::process::{Resource, Rlimit, setrlimit};

    let world = World::on(crate::support::gitea::Gitea::start());
    world.checkout.git(&["config", "core.compression", "0"]);
    world.checkout.write(".gitattributes", "*.bin -delta\n");
    let (mut random, mut bytes) = (fastrand::Rng::with_seed(1), vec![0; 1_000_000]);
    for number in 0..500 {
        random.fill(&mut bytes);
        std::fs::write(world.checkout.path().join(format!("{number}.bin")), &bytes).unwrap();
    }
    world.commit_to_main("Add the assets", &[]);
    let pr = sound(&world);

    let mut run = world.rallygate(&["run", "--json", &pr.target()]);
    let limit = Rlimit { current: Some(100_000_000), maximum: Some(100_000_000) };
    // SAFETY: the closure makes one system call, and allocates nothing.
    unsafe { run.command.pre_exec(move || Ok(setrlimit(Resource::Data, limit)?)) };

    assert_eq!(run.finish().exits(0).state(), "APPROVED");
    assert!(world.forge().traffic().downloaded() > 500_000_000);
}

/// The size of a journal that does not compress.
const BULK: usize = 400_000;

/// Has a pull request reviewed beside a bulky journal, and gives a measure of `status` on it.
fn beside_a_bulky_journal(world: &World) -> impl Fn() -> usize {
    let pr = sound(world);
    world.run(&pr);
    let mut random = fastrand::Rng::with_seed(1);
    let bulk = String::from_iter((0..2 * BULK).map(|_| random.alphanumeric()));
    Branch::fetch(world, JOURNAL).rewrite(77, &bulk);
    move || {
        let before = world.forge().traffic().downloaded();
        world.rallygate(&["status", "--check", &pr.target()]).finish().exits(0);
        world.forge().traffic().downloaded() - before
    }
}

fn the_journals_of_other_pull_requests_are_not_downloaded(world: &World) {
    assert!(beside_a_bulky_journal(world)() < BULK / 10);
}

fn a_server_that_sends_no_single_files_sends_them_all(world: &World) {
    let downloaded = beside_a_bulky_journal(world);

    let downloads = AtomicUsize::new(0);
    world.forge().traffic().before(move |call| {
        let is_download = call.path.ends_with("/git-upload-pack");
        match is_download && downloads.fetch_add(1, Ordering::SeqCst) == 1 {
            true => Fate::Refuse(400, None),
            false => Fate::Pass,
        }
    });
    assert!(downloaded() > BULK);

    git(world.forge().remote(User::Alice).as_ref(), &["config", "uploadpack.allowFilter", "false"]);
    assert!(downloaded() > BULK);
}
