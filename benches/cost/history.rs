//! What a review costs beside many closed pull requests, on the fake GitHub, whose git is real.

use std::fmt::Write as _;
use std::path::Path;

use crate::change;
use crate::measure::{self, CPU, Figures, WALL, row};
use crate::support::branch::{Branch, JOURNAL, journal_path};
use crate::support::checkout::{fast_import, git};
use crate::support::forge::{Edit, User};
use crate::support::github::GitHub;
use crate::support::sweep::WEEKS;
use crate::support::world::{PANEL, World};

/// How much longer a review may take beside closed pull requests than beside none.
const RATIO: f64 = 1.5;
/// Clear of the numbers that the fake gives out.
const FIRST: u64 = 10_001;

pub fn report(rounds: usize) -> Vec<String> {
    measure::heading("a first review beside closed pull requests", rounds);
    let mut missed = Vec::new();
    for count in [1000, 10_000] {
        let (fresh, old) = (World::on(GitHub::start()), with_closed(count));
        // In turns, so that a change in the machine's load falls on both.
        let compare = |stage: &str| {
            let (none, many): (Vec<_>, Vec<_>) =
                (0..rounds).map(|_| (review(&fresh), review(&old))).unzip();
            let none = row("beside none", &none);
            row(&format!("beside {count}, {stage}"), &many)[WALL] / none[WALL]
        };
        let before = compare("not yet archived");
        old.forge().traffic().advance_clock(WEEKS);
        row(&format!("the sweep that archives all {count}, once"), &[measure::run(&old, &["run"])]);
        assert_eq!(Branch::fetch(&old, JOURNAL).files(FIRST), []);
        for (stage, ratio) in [("not yet archived", before), ("archived", compare("archived"))] {
            if ratio > RATIO {
                missed
                    .push(format!("beside {count} {stage}, a run takes {ratio:.1} times as long"));
            }
        }
    }
    missed
}

/// A monthly budget should add no more than one reading of every journal, which is what `stats` costs.
pub fn monthly_budget(rounds: usize) -> Vec<String> {
    measure::heading("a first review beside other journals", rounds);
    let mut missed = Vec::new();
    for count in [500, 5000] {
        let world = with_closed(count);
        let cpu = |name: &str, run: &dyn Fn() -> Figures| {
            row(&format!("beside {count}, {name}"), &Vec::from_iter((0..rounds).map(|_| run())))
                [CPU]
        };
        let without = cpu("no budget", &|| review(&world));
        let one_reading = cpu("`stats` alone", &|| measure::run(&world, &["stats"]));
        world.set_policy(&format!("{PANEL}\n[budget]\ntokens_per_month = 1000000000"));
        if cpu("a monthly budget", &|| review(&world)) - without > one_reading * RATIO {
            missed.push(format!("beside {count}, a monthly budget costs more than one reading"));
        }
    }
    missed
}

fn review(world: &World) -> Figures {
    let title = format!("Add total {}", fastrand::u64(..));
    let pr = world.open_pr(&title, &[(change::PATH, change::FIXED)]);
    measure::run(world, &["run", "--check", &pr.target()])
}

/// Each has a reference, as on any forge, and the journal of a real pull request that took two
/// rallies, with ids of its own.
fn with_closed(count: u64) -> World {
    let world = World::on(GitHub::start());
    let pr = change::faulty(&world);
    let run = || measure::run(&world, &["run", &pr.target()]);
    run();
    change::fix(&world, &pr);
    run();
    pr.edit(Edit::Close);
    run();
    let template = Branch::fetch(&world, JOURNAL).journal(pr.number);

    let by = "committer bob <bob@example.com> 0 +0000\ndata <<END";
    let mut script =
        format!("commit refs/heads/{JOURNAL}\n{by}\nSeed\nEND\nfrom refs/heads/{JOURNAL}^0\n");
    for n in FIRST..FIRST + count {
        let (path, journal) = (journal_path(n), with_new_ids(&template, n));
        writeln!(script, "M 100644 inline {path}\ndata {}\n{journal}", journal.len()).unwrap();
    }
    for n in FIRST..FIRST + count {
        writeln!(script, "commit refs/pull/{n}/head\n{by}\n{n}\nEND\nfrom {}", pr.head()).unwrap();
    }
    let remote = world.forge().remote(User::Alice);
    fast_import(Path::new(&remote), &script);
    git(Path::new(&remote), &["pack-refs", "--all"]);
    world
}

/// Replaces every digest and commit id. Those that were equal stay so.
pub fn with_new_ids(journal: &str, salt: u64) -> String {
    let renew = |text: &str| {
        if text.len() < 16 || !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return text.to_owned();
        }
        let mut random =
            fastrand::Rng::with_seed(u64::from_str_radix(&text[..16], 16).unwrap() ^ salt);
        text.chars().map(|_| random.digit(16)).collect()
    };
    journal.split('"').map(renew).collect::<Vec<_>>().join("\"")
}
