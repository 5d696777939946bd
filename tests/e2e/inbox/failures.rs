//! Whatever goes wrong, a note stays open until it has its one reply.

use std::time::Duration;

use super::{PATH, TRIAGE, counts, event, events, on_github, open, replies, reply};
use crate::support::forge::User;
use crate::support::models::Reply;
use crate::support::models::work::advice;
use crate::support::reviewing::Verdict;
use crate::support::traffic::Fate;

#[test]
fn a_refused_reply_or_a_crash_leaves_the_note_open() {
    let world = on_github();
    let (pr, traffic) = (open(&world, TRIAGE), world.forge().traffic());
    world.gemini.triages(advice("answer", "accepted", "By design."));
    let id = pr.note(User::Bob, PATH, 120, "Why?").notes[0].id;
    traffic.before(|call| {
        if call.path.ends_with("/replies") { Fate::Refuse(422, None) } else { Fate::Pass }
    });
    world.try_run(&pr).exits(1);
    assert!(event(&events(&world, &pr), "Why?")["decision"].is_null());
    assert_eq!(world.forge().reactions(id), []);
    traffic.calm();
    traffic.advance_clock(Duration::from_secs(60));
    world.run(&pr);
    assert_eq!((counts(&replies(&pr, [120])), world.gemini.triage_calls()), (vec![1], 1));

    for nth in 1.. {
        let id = pr.note(User::Bob, PATH, nth, "And why?").notes[0].id;
        let was_killed = world.rallygate(&["run", &pr.target()]).kill_after_write(nth as usize);
        traffic.advance_clock(Duration::from_secs(600));
        world.run(&pr);
        assert!(reply(&pr, nth).starts_with("By design."));
        assert_eq!(
            (world.forge().reactions(id).len(), world.gemini.triage_calls()),
            (1, 1 + nth as usize)
        );
        if !was_killed {
            assert!(nth > 4, "it was killed at each write");
            break;
        }
    }
}

#[test]
fn a_note_that_fails_is_tried_again_and_at_last_left_to_the_operators() {
    let world = on_github();
    let fix = "[fix]\nchecks = [[\"test\", \"!\", \"-e\", \"broken\"]]\nretries = 0\n";
    let pr = open(&world, &format!("{TRIAGE}mode = \"fix\"\n{fix}"));
    let (agent, head) = (&world.gemini, pr.head());
    agent.triages(advice("fix", "accepted", "Add a page.")).edits(&[("broken", "x\n")]);
    agent.triages_on("Riddle", Reply::Text("No idea.".into()));
    let notes = [(PATH, 1, "Document this"), (PATH, 2, "Riddle"), (PATH, 3, "Rename this")];
    pr.review(User::Carol, Verdict::Comment, "", &notes);
    let failed = world.try_run(&pr).exits(1);
    assert_eq!(failed.result()["reasons"].to_string().matches("stays open").count(), 3);
    assert_eq!((counts(&replies(&pr, 1..=3)), pr.view().head), (vec![0; 3], head));

    // Resolving its thread withdraws a note.
    pr.resolve(&pr.threads()[2], User::Carol, true);
    agent.edits(&[("docs/caps.md", "The caps.\n")]);
    world.try_run(&pr).exits(1);
    assert!(reply(&pr, 1).starts_with(&pr.view().head));
    assert_eq!((pr.file("broken"), counts(&replies(&pr, 2..=3))), (None, vec![0, 0]));

    world.run(&pr);
    assert!(reply(&pr, 2).starts_with("> Riddle\n\n⚠️ @alice"));
    assert_eq!(event(&events(&world, &pr), "Riddle")["decision"], "deferred");

    world.forge().forbid_pushes(&pr.branch);
    agent.edits(&[("docs/more.md", "More caps.\n")]);
    pr.note(User::Carol, PATH, 4, "Document more");
    world.try_run(&pr);
    assert!(reply(&pr, 4).contains("+More caps."));
    world.run(&pr).wrote_nothing();
}
