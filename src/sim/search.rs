//! Plays many seeds, and shrinks the story of one that fails.

use std::convert::identity;
use std::ops::Range;
use std::sync::Mutex;

use super::play::play;
use super::seams::Plant;
use super::story::{self, Event};
use super::world::{Check, Counts};

/// The failing seeds after which a search gives up.
const MOST_FAILURES: usize = 12;

pub fn breaks(story: &[Event], plant: Plant) -> Option<Check> {
    play(story, plant, false).violation.map(|violation| violation.check)
}

/// Leaves out events for as long as the same check fails.
pub fn shrink(mut story: Vec<Event>, plant: Plant) -> Vec<Event> {
    let check = breaks(&story, plant);
    if check == Some(Check::Endless) {
        // Each try would play a whole day.
        return story;
    }
    loop {
        let before = story.len();
        for width in [4, 2, 1] {
            for at in (0..story.len()).rev() {
                let Some(rest) = story.get(at + width..) else { continue };
                let shorter = [&story[..at], rest].concat();
                if breaks(&shorter, plant) == check {
                    story = shorter;
                }
            }
        }
        if story.len() == before {
            return story;
        }
    }
}

fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a number, and is `{text}`")))
}

/// What happened in all, and the seeds that failed.
fn search(seeds: Range<u64>, threads: u64) -> (Counts, Vec<u64>) {
    let state = Mutex::new((seeds, Counts::new(), Vec::new()));
    let next = || {
        let (seeds, _, failed) = &mut *state.lock().unwrap();
        if failed.len() < MOST_FAILURES { seeds.next() } else { None }
    };
    let work = || {
        while let Some(seed) = next() {
            let ending = play(&story::invent(seed), identity, false);
            let (_, counts, failed) = &mut *state.lock().unwrap();
            if ending.violation.is_some() {
                println!("seed {seed} fails");
                failed.push(seed);
            }
            for (what, count) in ending.counts.into_iter().chain([("seeds", 1)]) {
                *counts.entry(what).or_default() += count;
            }
        }
    };
    std::thread::scope(|scope| (0..threads.max(1)).for_each(|_| drop(scope.spawn(work))));
    let (_, counts, mut failed) = state.into_inner().unwrap();
    failed.sort_unstable();
    (counts, failed)
}

#[test]
fn seeded_stories_keep_the_invariants() {
    let replayed = setting("RALLYGATE_SIM_SEED");
    let first = replayed.or(setting("RALLYGATE_SIM_FIRST")).unwrap_or(0);
    let count = replayed.map(|_| 1).or(setting("RALLYGATE_SIM_SEEDS")).unwrap_or(200);
    let threads = setting("RALLYGATE_SIM_THREADS").unwrap_or(2);
    let started = std::time::Instant::now();
    let (counts, failed) = search(first..first + count, threads);
    println!("{:.0} seeds a second", counts["seeds"] as f64 / started.elapsed().as_secs_f64());
    counts.iter().for_each(|(what, count)| println!("{count:>9} {what}"));

    if let Some(seed) = replayed
        && failed.is_empty()
    {
        println!("{}", play(&story::invent(seed), identity, true).trace);
    }
    for seed in &failed {
        let story = shrink(story::invent(*seed), identity);
        let ending = play(&story, identity, replayed.is_some());
        println!(
            "\nRALLYGATE_SIM_SEED={seed}: {:?}\n{story:?}\n{}",
            ending.violation.unwrap(),
            ending.trace
        );
    }
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
    for what in [
        "successes",
        "kills",
        "lost replies",
        "stale reads",
        "follow-up reviews",
        "successes that needed a person",
        "pushes that lost a race",
        "merges",
        "notes closed",
        "deliveries",
        "budgets renewed",
        "calls to a barred provider",
        "floods",
    ] {
        assert!(count < 200 || counts.contains_key(what), "no story had {what}");
    }
}

#[test]
fn a_seed_plays_the_same_every_time() {
    for story in (0..5).map(story::invent) {
        assert_eq!(play(&story, identity, true), play(&story, identity, true));
    }
}
