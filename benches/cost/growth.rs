//! Whether a push costs what it changed, however old or large its pull request is. On the local forge.

use std::fmt::Write as _;

use crate::measure::{self, median};
use crate::support::branch::JOURNAL;
use crate::support::checkout::fast_import;
use crate::support::models::finding;
use crate::support::pull::Pull;
use crate::support::world::World;

/// How many times the bytes of the fifth push a later one may send.
const SENT_RATIO: f64 = 1.5;
const MOST_STORED: usize = 10_000;

struct Push {
    cpu: f64,
    /// In bytes, to all models.
    sent: usize,
    /// In bytes, in the journal.
    stored: usize,
}

pub fn report(_: usize) -> Vec<String> {
    println!(
        "\n| a one-file push | CPU (s) | sent (bytes) | stored (bytes) |\n|---|---:|---:|---:|"
    );
    let series = [
        ("each adds a file with a nit", with_nits()),
        ("to a change of 500 files", to_large_change(500)),
        ("to a change of 5,000 files", to_large_change(5000)),
    ];
    let mut missed = Vec::new();
    for (name, pushes) in series {
        for number in [5, 10, 100] {
            let Push { cpu, sent, stored } = &pushes[number - 1];
            println!("| {name}, push {number} | {cpu:.3} | {sent} | {stored} |");
            if *sent as f64 > pushes[4].sent as f64 * SENT_RATIO || *stored > MOST_STORED {
                missed.push(format!("push {number} ({name}) sends or stores too much"));
            }
        }
        println!("| {name}, median CPU | {:.3} | | |", median(pushes.iter().map(|it| it.cpu)));
    }
    missed
}

fn with_nits() -> Vec<Push> {
    let world = World::local();
    let pr = world.open_pr("Add the steps", &[("steps.txt", "Steps follow.\n")]);
    let push = |n: usize| {
        let (path, line) = (format!("src/step_{n}.rs"), format!("fn step_{n}() {{}}"));
        world.claude.finds(&[finding("nit", &path, 1, &line, &format!("Step {n} has no comment"))]);
        pr.push("Add a step", &[(&path, &format!("{line}\n"))]);
        review(&world, &pr)
    };
    (1..=100).map(push).collect()
}

fn to_large_change(files: usize) -> Vec<Push> {
    let world = World::local();
    let pr = world.open_pr("Add the values", &[("values.txt", "Values follow.\n")]);
    let path = |n: usize| format!("src/part_{}/value_{n}.rs", n / 100);
    commit(
        &world,
        &pr.branch,
        &pr.branch,
        (0..files).map(|n| (path(n), format!("const VALUE_{n}: u32 = 0;\n"))),
    );
    review(&world, &pr);
    let push = |n: usize| {
        commit(
            &world,
            &pr.branch,
            &pr.branch,
            [(path(n), format!("const VALUE_{n}: u32 = 1;\n"))].into_iter(),
        );
        review(&world, &pr)
    };
    (1..=100).map(push).collect()
}

/// Makes `branch` one commit on top of `parent`, and leaves the working tree alone.
pub fn commit(
    world: &World,
    branch: &str,
    parent: &str,
    files: impl Iterator<Item = (String, String)>,
) {
    let by = "committer bob <bob@example.com> 1710000000 +0000";
    let mut script =
        format!("commit refs/heads/{branch}\n{by}\ndata 5\nEdit\nfrom refs/heads/{parent}^0\n");
    for (path, text) in files {
        writeln!(script, "M 100644 inline {path}\ndata {}\n{text}", text.len()).unwrap();
    }
    fast_import(world.checkout.path(), &script);
}

fn review(world: &World, pr: &Pull<'_>) -> Push {
    let (calls, before) = (world.models().map(|model| model.calls()), journal_bytes(world));
    let cpu = measure::run(world, &["run", "--check", &pr.target()])[measure::CPU];
    let sent =
        world.models().into_iter().zip(calls).map(|(model, earlier)| model.bytes_after(earlier));
    Push { cpu, sent: sent.sum(), stored: journal_bytes(world) - before }
}

fn journal_bytes(world: &World) -> usize {
    match world.checkout.git(&["branch", "--list", JOURNAL]).as_str() {
        "" => 0,
        _ => world
            .checkout
            .git(&["ls-tree", "-r", "--format=%(objectsize)", JOURNAL])
            .parse()
            .unwrap(),
    }
}
