//! Inline threads survive what GitHub refuses.

use super::{blocker, note, says, stage};
use crate::support::forge::{Forge as _, State, User};
use crate::support::github::Omitted;

#[test]
fn refused_anchors_fall_back_one_by_one_and_all_are_resolved_after_the_fix() {
    let (github, world) = stage();
    let paths = ["fine", "huge", "unlisted"];
    let pr = world.open_pr("Add notes", &paths.map(|path| (path, "one\n")));
    github.omit_from_diffs("huge", Omitted::Lines);
    github.omit_from_diffs("unlisted", Omitted::File);
    world.claude.finds(&paths.map(|path| blocker(path, "one")));

    world.run(&pr);

    let places: Vec<_> = pr.threads().into_iter().map(|it| (it.path, it.line)).collect();
    assert_eq!(places, [("fine".into(), 1), ("huge".into(), 0)]);
    assert!(
        matches!(&github.bare_reviews(pr.number)[..], [(text, false)] if text.contains("unlisted"))
    );
    world.run(&pr).wrote_nothing();

    world.claude.finds_nothing();
    world.judge.rules("fixed");
    pr.push("Count again", &paths.map(|path| (path, "two\n")));
    world.run(&pr);

    assert!(pr.threads().iter().all(|thread| thread.resolved == Some(true)));
    assert!(matches!(github.bare_reviews(pr.number)[..], [(_, true)]));
    world.run(&pr).wrote_nothing();
}

#[test]
fn a_thread_that_may_not_be_resolved_holds_no_gate() {
    let (github, world) = stage();
    let pr = note(&world);
    world.claude.finds(&[blocker("note.txt", "one")]);
    world.run(&pr);
    github.fail_field("Mutation.resolveReviewThread", "FORBIDDEN");
    world.claude.finds_nothing();
    world.judge.rules("fixed");
    pr.push("Count again", &[("note.txt", "two\n")]);

    says(&world.run(&pr), &["cannot resolve a thread"]);

    assert_eq!((pr.state(), pr.threads()[0].resolved), (Some(State::Success), Some(false)));
}

#[test]
fn the_authors_reply_is_heard_as_the_last_of_a_long_thread() {
    let (github, world) = stage();
    let pr = note(&world);
    world.claude.finds(&[blocker("note.txt", "one")]);
    world.run(&pr);
    let thread = &pr.threads()[0];
    (0..100).for_each(|_| github.reply(pr.number, thread, User::Outsider, "+1"));
    github.reply(pr.number, thread, User::Bob, "Notes count from one on purpose.");

    world.run(&pr);

    assert!(world.judge.prompts().last().unwrap().contains("from one on purpose"));
}
