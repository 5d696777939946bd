//! The order of reads and writes, and notes beyond the first page.

use std::sync::{Arc, Mutex};

use super::{PATH, TRIAGE, counts, on_github, open, replies, saying};
use crate::support::forge::User;
use crate::support::gitlab::GitLab;
use crate::support::models::work::advice;
use crate::support::reviewing::Verdict;
use crate::support::traffic::Kind;
use crate::support::world::World;

#[test]
fn the_reaction_comes_first_or_last_by_the_notes_class() {
    let world = on_github();
    let pr = open(&world, &format!("{TRIAGE}review_bots = [\"dave\"]\n"));
    world.run(&pr);
    let steps = Arc::new(Mutex::new(Vec::new()));
    let (by_agent, by_forge) = (steps.clone(), steps.clone());
    world.gemini.triages_with(move |note| {
        by_agent.lock().unwrap().push("think");
        advice(if note.contains("Thanks") { "acknowledge" } else { "answer" }, "accepted", "So.")
    });
    world.forge().traffic().after(move |call| {
        let step = match call.kind {
            Kind::GitPush => "record",
            Kind::ApiRead if call.body.contains("reviewThreads") => "read",
            Kind::ApiWrite if call.path.ends_with("/reactions") => "react",
            Kind::ApiWrite if call.path.ends_with("/replies") => "reply",
            Kind::ApiWrite if call.path.ends_with("/requested_reviewers") => "ask",
            _ => return,
        };
        by_forge.lock().unwrap().push(step);
    });
    for (line, (author, note, expected)) in (1..).zip([
        (User::Carol, "Thanks!", "think react"),
        (User::Carol, "Why?", "think reply react ask"),
        (User::Alice, "question: why?", "react think reply ask"),
        (User::Dave, "This overflows.", "react think reply"),
        (User::Bob, "Why did I do this?", "think reply react"),
    ]) {
        pr.note(author, PATH, line, note);
        world.run(&pr);
        let mut steps = std::mem::take(&mut *steps.lock().unwrap());
        assert_eq!(steps[..2], ["read", "record"], "{note}");
        // Each answer is recorded before it is posted, and each reply before the note is marked.
        for (at, _) in steps.iter().enumerate().filter(|(_, it)| ["think", "reply"].contains(it)) {
            assert_eq!(
                steps[at + 1..].iter().find(|it| **it != "read"),
                Some(&"record"),
                "{steps:?}"
            );
        }
        steps.retain(|step| !["read", "record"].contains(step));
        assert_eq!(steps.join(" "), expected, "{note}");
    }
}

fn every_page_is_read(world: &World) {
    let pr = open(world, TRIAGE);
    world.gemini.triages(advice("answer", "accepted", "By design."));
    pr.seed_comments(User::Carol, 105);
    pr.comment(User::Carol, "question: the last comment");
    let notes: Vec<_> = (1..=105).map(|line| (PATH, line, "🤖 Checked.")).collect();
    pr.review(User::Carol, Verdict::Comment, "", &notes);
    let long = pr.note(User::Carol, PATH, 110, "🤖 The first.");
    (0..105).for_each(|_| pr.reply(&long, User::Carol, "🤖 Checked."));
    pr.reply(&long, User::Carol, "Why the last?");
    world.run(&pr);
    let idle = world.run(&pr).wrote_nothing();
    assert!(idle.api_requests() < 25, "{} requests", idle.api_requests());
    assert_eq!((counts(&replies(&pr, [110])), saying(&pr, "By design.")), (vec![1], 1));
    assert_eq!(world.gemini.triage_calls(), 2);
    assert!(world.gemini.triage_prompts().iter().any(|it| it.contains("The first.")));
}

#[test]
fn every_page_is_read_on_github() {
    every_page_is_read(&on_github());
}

#[test]
fn every_page_is_read_on_gitlab() {
    every_page_is_read(&World::on(GitLab::start()));
}
