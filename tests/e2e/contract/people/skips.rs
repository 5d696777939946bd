//! A skip rule for an author covers only what that author pushed.

use super::assert_summary;
use crate::support::forge::User;
use crate::support::github::GitHub;
use crate::support::pull::Pull;
use crate::support::sweep::ONE_CALL;
use crate::support::world::World;

contract!(a_skip_survives_anyones_clean_rebase_and_lapses_when_another_pushes_code);

fn skip(world: &World, author: &str) {
    world.set_policy(&format!("{ONE_CALL}[[skip]]\nauthors = [\"{author}\"]\n"));
}

#[track_caller]
fn assert_passes_after(world: &World, pr: &Pull<'_>, model_calls: usize) {
    assert_eq!((world.run(pr).state().as_str(), world.model_calls()), ("APPROVED", model_calls));
}

fn a_skip_survives_anyones_clean_rebase_and_lapses_when_another_pushes_code(world: &World) {
    skip(world, "bob");
    let pr = world.open_pr("Bump serde", &[("deps.txt", "serde 2\n")]);
    assert_passes_after(world, &pr, 0);

    world.commit_to_main("Add a note", &[("NOTES", "Elsewhere.\n")]);
    world.checkout.git(&["rebase", "--quiet", "main", &pr.branch]);
    pr.force_push_as(User::Carol);
    assert_passes_after(world, &pr, 0);

    world.checkout.commit("Bump it again", &[("deps.txt", "serde 3\n")]);
    pr.force_push_as(User::Bob);
    assert_passes_after(world, &pr, 0);

    // All commits have the same author, and the last push is Bob's again.
    world.checkout.commit("Add a door", &[("door.rs", "open()\n")]);
    pr.force_push_as(User::Carol);
    world.checkout.commit("Bump it once more", &[("deps.txt", "serde 4\n")]);
    pr.force_push_as(User::Bob);
    assert_passes_after(world, &pr, 1);
    assert_summary(&pr, &["skip rule for author bob does not apply: carol has pushed"]);

    // On Gitea, a force-push erases who pushed before it.
    world.checkout.write("deps.txt", "serde 5\n");
    world.checkout.git(&["commit", "--quiet", "--all", "--amend", "--no-edit"]);
    pr.force_push_as(User::Bob);
    assert_passes_after(world, &pr, 2);
}

#[test]
fn on_github_the_pushes_to_a_fork_are_read_there() {
    let world = World::on(GitHub::start());
    skip(&world, "outsider");
    let pr = world.propose("Bump serde").forked(User::Outsider, "bump");

    assert_passes_after(&world, &pr.open(&[("deps.txt", "serde 2\n")]), 0);
}

#[test]
fn on_the_local_forge_a_commit_by_another_author_ends_the_skip() {
    let world = World::local();
    skip(&world, &world.checkout.git(&["log", "-1", "--format=%an"]));
    let pr = world.open_pr("Bump serde", &[("deps.txt", "serde 2\n")]);
    assert_passes_after(&world, &pr, 0);

    world.checkout.write("deps.txt", "serde 3\n");
    let author = "--author=carol <carol@example.com>";
    world.checkout.git(&["commit", "--quiet", "--all", "--message=Bump it again", author]);

    assert_passes_after(&world, &pr, 1);
}
