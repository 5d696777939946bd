//! People's notes, in each forge's own threads, reactions and review requests.

use crate::inbox::{PATH, TRIAGE, column, counts, event, events, open, replies, saying};
use crate::support::branch::{Branch, JOURNAL};
use crate::support::forge::{State, User};
use crate::support::models::work::advice;
use crate::support::reviewing::Verdict;
use crate::support::world::World;

contract!(each_note_gets_one_outcome_where_it_was_written);

fn each_note_gets_one_outcome_where_it_was_written(world: &World) {
    let (pr, forge) = (open(world, TRIAGE), world.forge());
    forge.request_review(pr.number, User::Outsider);
    world.run(&pr);
    world.gemini.triages(advice("answer", "accepted", "See `src/cap.rs:1`."));
    world.gemini.triages_on("Thanks", advice("acknowledge", "accepted", ""));
    world.gemini.triages_on("off by one", advice("fix", "accepted", "Make it 3."));
    let texts = ["question: why?", "This is off by one", "Thanks!", "blocking: too low", "Settled"];
    let notes: Vec<_> = (1..).zip(texts).map(|(line, text)| (PATH, line, text)).collect();
    pr.review(User::Carol, Verdict::Comment, "", &notes);
    // GitHub and Gitea forget a request as soon as it is met.
    pr.note(User::Outsider, PATH, 6, "I was asked, so: why six?");
    let threads = pr.threads();
    let on = |line| threads.iter().find(|it| it.line == line).unwrap();
    pr.resolve(on(5), User::Carol, true);
    let question = pr.comment(User::Dave, "question: why at all?");
    let remark = pr.comment(User::Dave, "Please rename everything.");
    forge.internal_note(pr.number, User::Carol, "blocking: HUSH, for members only");
    pr.set_check("build", State::Failure);

    let run = world.run(&pr);
    assert_eq!(
        (run.state(), column(&run.result()["findings"], "title")),
        ("CHANGES".into(), vec!["too low".into()])
    );
    let answers = replies(&pr, 1..=6);
    assert_eq!(counts(&answers), [1, 1, 0, 1, 0, 1]);
    assert!(answers[1][0].starts_with("Make it 3.") && answers[3][0].starts_with("⛔ F1"));
    assert_eq!((saying(&pr, "> question: why at all?\n\nSee"), pr.view().head), (1, pr.head()));
    let ids = (1..=6).map(|line| on(line).notes[0].id).chain([question, remark]);
    let eyes = [(User::Bot.login().to_owned(), "eyes".to_owned())];
    let marked: Vec<_> = ids.map(|id| forge.reactions(id) == eyes).collect();
    assert_eq!(marked, [true, true, true, true, false, true, true, false]);
    let mut asked = pr.requested_reviewers();
    asked.sort();
    assert_eq!(asked, ["carol", "dave", "outsider"]);
    let all = events(world, &pr);
    assert_eq!(
        event(&all, "off by one")["replyId"],
        pr.threads().iter().find(|it| it.line == 2).unwrap().notes[1].id
    );
    assert!(
        ["Settled", "rename", "build failed"]
            .iter()
            .all(|it| event(&all, it)["decision"].is_null())
    );
    let written =
        format!("{}{:?}", Branch::fetch(world, JOURNAL).journal(pr.number), world.gemini.prompts());
    assert!(!written.contains("HUSH"));

    // Only its writer's word lifts a blocking note.
    pr.resolve(on(4), User::Bob, true);
    assert_eq!(world.run(&pr).wrote_nothing().state(), "CHANGES");
    pr.resolve(on(4), User::Carol, false);
    pr.resolve(on(4), User::Carol, true);
    assert_eq!(world.run(&pr).state(), "APPROVED");
    assert_eq!(world.gemini.triage_calls(), 5);
}
