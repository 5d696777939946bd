//! What a review of 10 files costs on a real Gitea.

use std::time::Duration;

use crate::change;
use crate::measure::{self, ALL_REQUESTS, CPU, Figures, MEMORY, PUSHES, REQUESTS, WALL, row};
use crate::support::gitea::Gitea;
use crate::support::world::World;

/// The most that a first review may cost.
const TARGETS: [(usize, f64); 6] = [
    (WALL, 3.0),
    (CPU, 0.25),
    (MEMORY, 35.0),
    (PUSHES, 3.0),
    (REQUESTS, 25.0),
    (ALL_REQUESTS, 32.0),
];
/// How much longer three slow seats may take than one.
const SEATS_RATIO: f64 = 1.25;

pub fn report(rounds: usize) -> Vec<String> {
    measure::heading("10 files", rounds);
    let (first, idle): (Vec<_>, Vec<_>) =
        (0..rounds).map(|_| review(2, 10, Duration::ZERO)).unzip();
    let first = row("first review, two seats that answer at once", &first);
    row("the idle run after it", &idle);
    let larger = Vec::from_iter((0..rounds).map(|_| review(2, 100, Duration::ZERO).0));
    let larger = row("first review of 100 files", &larger);
    let slow = |seats| {
        (0..rounds).map(|_| review(seats, 10, Duration::from_secs(5)).0).collect::<Vec<_>>()
    };
    let one = row("one seat whose model takes 5 s", &slow(1));
    let three = row("three seats whose models take 5 s each", &slow(3));

    let mut missed = measure::misses("a first review", &[first, larger], &TARGETS);
    if three[WALL] > one[WALL] * SEATS_RATIO {
        missed.push(format!("three seats take over {SEATS_RATIO} times as long as one"));
    }
    missed
}

/// The first run on a new pull request in a new repository, and the run after it.
fn review(seats: usize, files: usize, delay: Duration) -> (Figures, Figures) {
    let world = World::on(Gitea::start());
    let names: Vec<&str> =
        world.models()[..seats].iter().map(|model| model.takes(delay).name.as_str()).collect();
    world.set_policy(&format!("[review]\nrequired = {names:?}"));
    let target = change::of_files(&world, files).target();
    let run = || measure::run(&world, &["run", "--check", &target]);
    (run(), run())
}
