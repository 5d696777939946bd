//! What the forge itself enforces, which every other scenario relies on.

use crate::support::world::World;

contract!(a_protected_branch_takes_no_merge_without_the_status);

fn a_protected_branch_takes_no_merge_without_the_status(world: &World) {
    world.forge().protect("main");
    let pr = world.open_pr("Add a note", &[("note.txt", "one\n")]);
    pr.push("Extend the note", &[("note.txt", "one\ntwo\n")]);

    assert_eq!(pr.status(), None);
    assert!(pr.merge().is_err());
}
