//! The checks on the state in which a story ends.

use super::{deliveries, notes, posts, pushes, requests, status};
use crate::sim::story::Pr;
use crate::sim::world::{Violation, World};

/// The checks that hold once nothing is owed.
pub fn settled(world: &mut World) {
    apply(world, [requests::settled, status::settled, posts::settled]);
}

/// The checks that may need several runs first.
pub fn finished(world: &mut World) {
    apply(world, [notes::settled, pushes::settled, deliveries::settled]);
}

type Rule = fn(&World, Pr) -> Result<(), Violation>;

fn apply(world: &mut World, checks: [Rule; 3]) {
    let prs: Vec<Pr> = world.forge.now().pulls.keys().copied().collect();
    for check in checks {
        for pr in &prs {
            if let Err(Violation { check, why }) = check(world, *pr) {
                return world.violate(check, format!("#{pr}: {why}"));
            }
        }
    }
}
