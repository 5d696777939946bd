//! Sweeps and the archive under faults and at size, where one forge is as good as another.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use reqwest::Method;
use serde_json::Value;

use crate::support::branch::{ARCHIVE, Branch, JOURNAL};
use crate::support::forge::{Edit, State, User};
use crate::support::gitea::Gitea;
use crate::support::github::{GitHub, Limit};
use crate::support::run::wait_until;
use crate::support::sweep::{ONE_CALL, WEEKS};
use crate::support::traffic::{Fate, Kind};
use crate::support::world::World;

fn on_github() -> World {
    let world = World::on(GitHub::start());
    world.set_policy(ONE_CALL);
    world
}

/// A file that does not compress.
fn noise(bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    (0..bytes).map(|_| random.alphanumeric()).collect()
}

#[test]
fn a_sweep_killed_between_the_copy_and_the_removal_is_finished_by_the_next() {
    let world = on_github();
    world.close_long_ago(&world.open_notes(1, false));
    let files = Branch::fetch(&world, JOURNAL).files(1);

    assert!(world.rallygate(&["run"]).kill_after_write(1));
    assert_eq!(Branch::fetch(&world, JOURNAL).files(1), files);

    let sweep = world.sweep(&[]).exits(0);
    assert_eq!((sweep.subjects("archived"), sweep.pushes()), (vec![1], 1));
    assert_eq!(Branch::fetch(&world, ARCHIVE).files(1), files);
    assert_eq!(Branch::fetch(&world, JOURNAL).files(1), []);
}

#[test]
fn a_journal_that_changes_after_its_copy_stays_and_is_archived_anew() {
    let world = on_github();
    let pulls = world.open_notes(2, false);
    world.close_long_ago(&pulls);
    let turn = Arc::new(Mutex::new(()));
    let (held, pushes) = (turn.lock().unwrap(), Arc::new(AtomicUsize::new(0)));
    let (waiting, count) = (turn.clone(), pushes.clone());
    world.forge().traffic().after(move |call| {
        if call.kind == Kind::GitPush && count.fetch_add(1, Ordering::SeqCst) == 0 {
            drop(waiting.lock());
        }
    });
    let sweep = world.rallygate(&["run", "--json"]).spawn();
    wait_until("the copy is made", || pushes.load(Ordering::SeqCst) > 0);

    pulls[0].edit(Edit::Reopen);
    assert_eq!(world.run(&pulls[0]).state(), "APPROVED");
    let reopened = Branch::fetch(&world, JOURNAL).files(1);
    drop(held);

    assert_eq!(sweep.finish().exits(0).subjects("archived"), [2]);
    assert_eq!(Branch::fetch(&world, JOURNAL).files(1), reopened);

    world.close_long_ago(&pulls[..1]);
    let closed = Branch::fetch(&world, JOURNAL).files(1);
    assert_eq!(world.sweep(&[]).exits(0).subjects("archived"), [1]);
    assert_eq!(Branch::fetch(&world, ARCHIVE).files(1), closed);
}

#[test]
fn sweeps_and_shards_that_archive_at_once_and_lose_their_replies_lose_no_file() {
    let world = on_github();
    world.close_long_ago(&world.open_notes(4, true));
    let before = Branch::fetch(&world, JOURNAL);
    let lose = |kind| if kind == Kind::GitPush { Fate::LoseReply } else { Fate::Pass };
    world.forge().traffic().before(move |call| lose(call.kind));

    let shards = ["1/3", "2/3", "3/3", "2/2"];
    for sweep in shards.map(|shard| world.rallygate(&["run", "--shard", shard]).spawn()) {
        sweep.finish().exits(0);
    }

    let (journal, archive) = (Branch::fetch(&world, JOURNAL), Branch::fetch(&world, ARCHIVE));
    assert_eq!(journal.checkout.git(&["ls-files"]), "archived.txt");
    assert_eq!(journal.read("archived.txt"), "1-4\n");
    (1..=4).for_each(|pull| assert_eq!(archive.files(pull), before.files(pull)));
}

#[test]
fn an_archive_that_is_out_of_reach_or_deleted_is_not_an_empty_journal() {
    let world = on_github();
    let pulls = world.open_notes(1, false);
    world.close_long_ago(&pulls);
    world.sweep(&[]).exits(0);
    pulls[0].edit(Edit::Reopen);

    let advertisements = AtomicUsize::new(0);
    world.forge().traffic().before(move |call| {
        // The first is the journal's fetch.
        let asks = call.path.ends_with("service=git-upload-pack");
        let is_later = asks && advertisements.fetch_add(1, Ordering::SeqCst) >= 1;
        if is_later { Fate::Refuse(500, None) } else { Fate::Pass }
    });
    let unreachable = world.rallygate(&["log", "--json", "1"]).finish().exits(1);
    assert_eq!(unreachable.json()["error"]["code"], "unavailable");
    assert!(unreachable.calls.iter().any(|call| call.path.ends_with("/git-upload-pack")));

    world.forge().traffic().calm();
    Branch::fetch(&world, ARCHIVE).delete();
    assert_eq!(world.try_run(&pulls[0]).exits(1).state(), "UNKNOWN");
    pulls[0].comment(User::Alice, "/rally reset the archive is gone");
    assert_eq!(world.run(&pulls[0]).state(), "APPROVED");
}

#[test]
fn a_deleted_pull_request_is_archived_and_fails_no_sweep() {
    let gitea = Gitea::start();
    let world = World::on(gitea.clone());
    world.run(&world.open_notes(1, true)[0]);
    let files = Branch::fetch(&world, JOURNAL).files(1);

    gitea.call(User::Alice, Method::DELETE, "/issues/1", Value::Null);

    let text = world.rallygate(&["run"]).finish().exits(0).stdout;
    assert!(text.contains("Moved to `rallygate/archive`") && text.contains("#1"), "{text}");
    assert_eq!(Branch::fetch(&world, ARCHIVE).files(1), files);
    world.sweep(&[]).exits(0).wrote_nothing();
}

#[test]
fn a_closed_pull_request_with_a_damaged_journal_fails_one_sweep_only() {
    let world = on_github();
    let pulls = world.open_notes(1, false);
    world.run(&pulls[0]);
    Branch::fetch(&world, JOURNAL).rewrite(1, "<<<<<<< ours\n");
    pulls[0].edit(Edit::Close);

    assert_eq!(world.sweep(&[]).exits(1).subjects("archived"), [1]);

    assert_ne!(pulls[0].state(), Some(State::Success));
    assert_eq!(Branch::fetch(&world, ARCHIVE).journal(1), "<<<<<<< ours\n");
    world.sweep(&[]).exits(0).wrote_nothing();
}

#[test]
fn a_run_downloads_no_other_journal_and_the_archive_never() {
    const SIZE: usize = 400_000;
    let world = on_github();
    let pulls = world.open_notes(2, false);
    world.run(&pulls[0]);
    pulls[0].edit(Edit::Close);
    world.run(&pulls[0]);
    let journal = Branch::fetch(&world, JOURNAL);
    journal.checkout.commit("Grow", &[("pulls/01/1/set-aside-0.jsonl", &noise(SIZE))]);
    journal.force_push();
    let traffic = world.forge().traffic();

    // Another writer moves the branch during the review, so that the run must fetch it again.
    let (hold, before) = (world.claude.hold(), traffic.downloaded());
    let running = world.rallygate(&["run", "--check", "2"]).spawn();
    world.claude.wait_for_calls(2);
    Branch::fetch(&world, JOURNAL).rewrite(77, "");
    drop(hold);
    running.finish().exits(0);
    let downloaded = traffic.downloaded() - before;
    assert!(downloaded < SIZE / 4, "{downloaded} bytes");

    traffic.advance_clock(WEEKS);
    let archiving = world.sweep(&[]).exits(0);
    assert!(archiving.subjects("archived").contains(&1));
    assert!(archiving.calls.iter().all(|call| call.bytes < SIZE / 4), "no file is sent back");
    let before = traffic.downloaded();
    pulls[1].push("Add more", &[("more.txt", "And this.\n")]);
    world.sweep(&["--check"]).exits(0);
    assert!(traffic.downloaded() - before < SIZE / 4, "{} bytes", traffic.downloaded() - before);
}

#[test]
fn a_sweep_with_nothing_open_reads_the_policy_without_its_history() {
    const SIZE: usize = 400_000;
    let world = on_github();
    world.commit_to_main("Add a dump", &[("dump.txt", &noise(SIZE))]);
    world.commit_to_main("Empty it", &[("dump.txt", "")]);
    world.close_long_ago(&world.open_notes(1, true));
    world.set_policy("[journal]\narchive_after = \"90 days\"");
    let (traffic, before) = (world.forge().traffic(), world.forge().traffic().downloaded());

    assert_eq!(world.sweep(&[]).exits(0).wrote_nothing().subjects("archived"), [0; 0]);

    assert!(traffic.downloaded() - before < SIZE / 4, "{} bytes", traffic.downloaded() - before);
    traffic.advance_clock(2 * WEEKS);
    assert_eq!(world.sweep(&[]).exits(0).subjects("archived"), [1]);
}

#[test]
fn a_rate_limit_that_outlasts_the_deadline_ends_the_sweep_and_names_what_is_left() {
    let github = GitHub::start();
    let world = World::on(github.clone());
    github.seed_pulls(9, true);
    github.throttle(Limit::Primary(403), 3600, "/statuses");

    let sweep = world.sweep(&["--deadline", "30m"]).exits(1);

    assert_eq!(sweep.result_of(1)["error"]["code"], "rateLimited");
    assert_eq!(sweep.result_of(9)["suppressed"][0]["reason"], "rateLimited");
    assert!(github.throttled_requests() <= 16, "{} requests", github.throttled_requests());
}

#[test]
fn a_deadline_that_comes_before_the_list_is_an_error() {
    let world = on_github();
    world.forge().traffic().after(|_| std::thread::sleep(std::time::Duration::from_millis(5)));

    let sweep = world.sweep(&["--deadline", "1ms"]).exits(1).wrote_nothing();

    assert!(sweep.stderr.contains("--deadline"), "{}", sweep.stderr);
}
