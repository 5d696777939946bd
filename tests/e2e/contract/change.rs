//! The small faulty change that most scenarios review.

use serde_json::Value;

use crate::support::models::finding;
use crate::support::pull::Pull;
use crate::support::world::World;

pub const PATH: &str = "src/pay.rs";
pub const FAULTY: &str = "fn total(price: u32, tax: u32) -> u32 {\n    price - tax\n}\n";
pub const FIXED: &str = "fn total(price: u32, tax: u32) -> u32 {\n    price + tax\n}\n";
pub const TITLE: &str = "The tax is subtracted";

pub fn blocker() -> Value {
    finding("blocker", PATH, 2, "price - tax", TITLE)
}

/// A pull request in which the reviewers find nothing.
pub fn sound(world: &World) -> Pull<'_> {
    world.open_pr("Add the total", &[(PATH, FIXED)])
}

/// A pull request in which one reviewer finds [`blocker`].
pub fn faulty(world: &World) -> Pull<'_> {
    world.claude.finds(&[blocker()]);
    world.open_pr("Add the total", &[(PATH, FAULTY)])
}

/// Pushes the fix, which the reviewers and the judge recognise.
pub fn fix(world: &World, pr: &Pull<'_>) {
    pr.push("Add the tax", &[(PATH, FIXED)]);
    world.claude.finds_nothing();
    world.judge.rules("fixed");
}

/// A pull request that adds `count` files of 40 lines. The file `n` defines `file_<n>_line_0`.
pub fn of_files(world: &World, count: usize) -> Pull<'_> {
    for file in 1..=count {
        let line = |line| format!("pub fn file_{file}_line_{line}() -> u32 {{ {line} }}\n");
        world
            .checkout
            .write(format!("src/file_{file:03}.rs"), (0..40).map(line).collect::<String>());
    }
    world.open_pr("Add the tables", &[])
}
