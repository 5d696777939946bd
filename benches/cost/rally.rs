//! What one more rally costs on a real Gitea: a fix, its push, and the review that follows.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::change::{self, FAULTY, FIXED, PATH};
use crate::measure::{self, Figures, WALL, row};
use crate::support::gitea::Gitea;
use crate::support::models::work::Fix;
use crate::support::models::{report as review, ruling};
use crate::support::world::{PANEL, World};

/// The most seconds that a rally may add.
const TARGET: f64 = 4.0;

pub fn report(rounds: usize) -> Vec<String> {
    measure::heading("a blocker, two seats and a judge that answer at once", rounds);
    let runs = |fixes| (0..rounds).map(|_| run(fixes)).collect::<Vec<_>>();
    let none = row("the review alone", &runs(0));
    let added = [1, 3].map(|fixes| {
        let all = row(&format!("and fixes until it passes: {fixes}"), &runs(fixes));
        let each = std::array::from_fn(|at| (all[at] - none[at]) / fixes as f64);
        row("  added by each rally", &[each])
    });
    measure::misses("a rally", &added, &[(WALL, TARGET)])
}

/// One run on a faulty change, in which the last of this many fixes ends the fault.
fn run(fixes: usize) -> Figures {
    let world = World::on(Gitea::start());
    world.set_policy(&format!("{PANEL}[fix]\nagent = \"gemini\"\n"));
    let target = change::faulty(&world).target();
    let tries = (1..fixes).map(|n| format!("{FAULTY}// Try {n}.\n")).chain([FIXED.into()]);
    world.gemini.fixes(&tries.map(|text| Fix::writes(&[(PATH, &text)])).collect::<Vec<_>>());
    world.claude.reviews_with(|prompt| match prompt.contains("price + tax") {
        true => review(&[]),
        false => review(&[change::blocker()]),
    });
    let rulings = AtomicUsize::new(0);
    world.judge.rules_with(move |id| {
        let stands = rulings.fetch_add(1, Ordering::SeqCst) < fixes.max(1);
        ruling(id, if stands { "accepted" } else { "fixed" })
    });
    let flags: &[&str] = if fixes == 0 { &[] } else { &["--fix", "--check"] };
    let figures = measure::run(&world, &[&["run", &target], flags].concat());
    assert_eq!(world.gemini.fix_calls(), fixes);
    figures
}
