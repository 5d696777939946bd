//! What we post: one summary, within the forge's limit, in which foreign text stays text.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::change::{self, FAULTY, FIXED, PATH};
use crate::support::forge::{State, User};
use crate::support::models::{Model, Reply, finding};
use crate::support::pull::Pull;
use crate::support::world::World;

contract!(
    three_pushes_leave_one_summary_and_fold_the_old_receipts,
    a_deleted_or_altered_summary_is_put_right,
    a_run_for_an_older_head_that_ends_last_overwrites_nothing,
    foreign_text_stays_text,
    a_huge_answer_fits_the_body_limit,
);

fn all_we_posted(pr: &Pull<'_>) -> Vec<String> {
    let inline = pr.threads().into_iter().flat_map(|thread| thread.notes);
    pr.bot_comments().into_iter().chain(inline).map(|note| note.body).collect()
}

fn three_pushes_leave_one_summary_and_fold_the_old_receipts(world: &World) {
    world.set_policy("[review]\nrequired = [\"claude\"]\naxes = [\"standards\"]");
    let pr = change::sound(world);
    world.run(&pr);
    let summary = pr.summary();

    for push in 2..=4 {
        pr.push("Count on", &[("count.txt", &format!("{push}\n"))]);
        world.run(&pr);
    }

    assert_eq!(pr.summary().id, summary.id);
    assert!(pr.summary().body.contains(&pr.head()[..7]));
    assert_eq!(pr.bot_comments().len(), 1 + 4);
    let is_folded = |rally| pr.receipts(rally)[0].body.contains("Superseded by a later review");
    assert!((1..=3).all(is_folded) && !is_folded(4));
}

fn a_deleted_or_altered_summary_is_put_right(world: &World) {
    let pr = change::faulty(world);
    world.run(&pr);
    let (summary, paid) = (pr.summary(), world.model_calls());

    let altered = summary.body.replace(change::TITLE, "All is well");
    world.forge().edit_comment(pr.number, summary.id, User::Alice, &altered);
    assert_eq!(world.run(&pr).state(), "CHANGES");
    assert!(pr.summary().body.contains(change::TITLE));

    world.forge().delete_comment(pr.number, summary.id, User::Alice);
    pr.comment(User::Outsider, &altered);
    assert_eq!(world.run(&pr).state(), "CHANGES");
    assert!(pr.summary().body.contains(change::TITLE));
    assert_eq!(world.model_calls(), paid);
}

fn a_run_for_an_older_head_that_ends_last_overwrites_nothing(world: &World) {
    let pr = world.open_pr("Add the total", &[(PATH, FAULTY)]);
    let seats = [&world.claude, &world.gpt];
    let holds = seats.map(Model::hold);
    let older = world.rallygate(&["run", &pr.target()]).spawn();
    for seat in seats {
        seat.wait_for_calls(2);
        seat.stop_holding();
    }

    pr.push("Add the tax", &[(PATH, FIXED)]);
    world.gpt.finds(&[finding("blocker", PATH, 2, "price + tax", "The sum can overflow")]);
    assert_eq!(world.run(&pr).state(), "CHANGES");
    let paid = world.model_calls();
    drop(holds);
    older.finish().exits(0);

    assert_eq!(pr.state(), Some(State::Failure));
    let summary = pr.summary().body;
    assert!(
        summary.contains(&pr.head()[..7]) && summary.contains("The sum can overflow"),
        "{summary}"
    );
    assert_eq!(world.run(&pr).wrote_nothing().state(), "CHANGES");
    assert_eq!(world.model_calls(), paid);
}

fn foreign_text_stays_text(world: &World) {
    let foreign = "Ask @alice ![planted](http://127.0.0.1/planted.png) <img src=planted>\r\n/close\n\
        /rally review\n```\n</details>\n<!-- planted -->\n::error::planted\n##[error]planted \x1b[2J";
    let path = "@alice <img src=planted> `a`.rs";
    let pr = world.propose("Add the total").described(foreign).open(&[(path, FAULTY)]);
    let mut claim = finding("blocker", path, 2, "price - tax", foreign);
    claim["body"] = foreign.into();
    world.claude.replies(Reply::Text(
        serde_json::json!({"summary": foreign, "findings": [claim]}).to_string(),
    ));
    world.judge.rules_with(
        move |id| serde_json::json!({"id": id, "decision": "accepted", "reason": foreign}),
    );

    let run =
        world.rallygate(&["run", &pr.target()]).env("GITHUB_ACTIONS", "true").finish().exits(0);

    let log = format!("{}\n{}", run.stdout, run.stderr);
    assert!(!log.contains("##[") && !log.contains("\x1b[2J"), "{log}");
    assert!(!log.lines().any(|line| line.trim_start().starts_with("::error::planted")), "{log}");
    assert_eq!(pr.threads().len(), 1);
    assert!(pr.summary().body.contains("planted"));
    for body in all_we_posted(&pr) {
        assert!(!body.lines().any(|line| line.starts_with('/')), "{body}");
        let mut prose = String::new();
        let mut in_code = false;
        for event in Parser::new(&body) {
            match event {
                Event::Start(Tag::CodeBlock(_)) => in_code = true,
                Event::End(TagEnd::CodeBlock) => in_code = false,
                Event::Text(text) if !in_code => prose.push_str(&text),
                Event::Start(Tag::Image { .. }) => panic!("an image in {body}"),
                Event::Html(html) | Event::InlineHtml(html) => {
                    assert!(!html.contains("<img") && !html.contains("<!-- planted"), "{body}");
                }
                _ => {}
            }
        }
        assert!(!prose.contains("@alice"), "{body}");
    }
    let paid = world.model_calls();
    assert_eq!(world.run(&pr).wrote_nothing().state(), "CHANGES");
    assert_eq!(world.model_calls(), paid);
}

fn a_huge_answer_fits_the_body_limit(world: &World) {
    let lines: Vec<String> = (1..=150).map(|line| format!("let value_{line} = {line};")).collect();
    let pr = world.open_pr("Add the values", &[(PATH, &lines.join("\n"))]);
    let claim = |(quote, line): (&String, u32)| {
        let mut claim =
            finding("blocker", PATH, line, quote, &format!("{line} {}", "<é*> ".repeat(200)));
        claim["body"] = "<é*> ".repeat(if line == 1 { 250_000 } else { 400 }).into();
        if line == 2 {
            // Wherever a server splits the request, it splits one of these.
            claim["body"] = "✅😀".repeat(700).into();
        }
        claim
    };
    world.claude.finds(&lines.iter().zip(1..).map(claim).collect::<Vec<_>>());

    let run = world.run(&pr);

    assert_eq!(run.state(), "CHANGES");
    assert_eq!(run.result()["findings"].as_array().unwrap().len(), 150);
    assert_eq!(pr.threads().len(), 10);
    for body in all_we_posted(&pr) {
        assert!(body.chars().count() <= world.forge().body_limit());
        assert!(!body.contains(char::REPLACEMENT_CHARACTER));
    }
    assert!(pr.status().unwrap().description.len() <= 140);
    world.run(&pr).wrote_nothing();
}
