//! What many open pull requests cost an idle sweep, and what many files cost a review.

use std::time::Duration;

use crate::change::{self, FAULTY, PATH};
use crate::measure::{self, ALL_REQUESTS, Figures, MEMORY, PUSHES, REQUESTS, WRITES};
use crate::support::gitea::Gitea;
use crate::support::github::GitHub;
use crate::support::world::World;

pub fn sweep_on_github(rounds: usize) -> Vec<String> {
    measure::heading("an idle sweep on the fake GitHub", rounds);
    let sweeps = [50, 500].map(|count| {
        let github = GitHub::start();
        let world = World::on(github.clone());
        github.seed_pulls(count, true);
        idle_sweeps(&world, &format!("{count} open drafts"), rounds)
    });
    let targets = [(REQUESTS, 30.0), (PUSHES, 0.0), (WRITES, 0.0)];
    measure::misses("an idle sweep on GitHub", &sweeps.concat(), &targets)
}

pub fn sweep_on_gitea(rounds: usize) -> Vec<String> {
    measure::heading("an idle sweep on Gitea", rounds);
    let sweep = |count: usize, findings: &[_], name: &str| {
        let world = World::on(Gitea::start());
        world.claude.finds(findings);
        for n in 0..count {
            world.open_pr(&format!("Add total {n}"), &[(PATH, FAULTY)]);
        }
        idle_sweeps(&world, &format!("{count} open, {name}"), rounds)
    };
    sweep(6, &[change::blocker()], "with a thread each");
    let sweeps = [6, 60].map(|count| sweep(count, &[], "approved"));
    let targets = [(ALL_REQUESTS, 24.0), (PUSHES, 0.0), (WRITES, 0.0)];
    measure::misses("an idle sweep on Gitea", &sweeps.concat(), &targets)
}

/// Lets sweeps do all that is owed, and then measures some more, five minutes apart.
fn idle_sweeps(world: &World, name: &str, rounds: usize) -> Vec<Figures> {
    // The harness gives no run more than three minutes.
    let mut catching_up = (0..20).map(|_| measure::run(world, &["run", "--deadline", "150s"]));
    assert!(catching_up.any(|sweep| sweep[PUSHES] == 0.0), "sweeps come to rest");
    let sweep = |_| {
        world.forge().traffic().advance_clock(Duration::from_secs(300));
        measure::run(world, &["run"])
    };
    let sweeps: Vec<Figures> = (0..rounds).map(sweep).collect();
    measure::row(name, &sweeps);
    sweeps
}

pub fn large_change(rounds: usize) -> Vec<String> {
    measure::heading("a first review on Gitea", rounds);
    let reviews = [300, 3000].map(|files| {
        let review = |_| {
            let world = World::on(Gitea::start());
            measure::run(&world, &["run", "--check", &change::of_files(&world, files).target()])
        };
        let reviews: Vec<Figures> = (0..rounds).map(review).collect();
        measure::row(&format!("{files} new files of 40 lines"), &reviews);
        reviews
    });
    measure::misses("a large change", &reviews.concat(), &[(MEMORY, 150.0)])
}
