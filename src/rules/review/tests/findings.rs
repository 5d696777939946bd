//! What the judge, a waiver and a later push can and cannot do to a finding.

use crate::domain::facts::State;
use crate::domain::finding::Severity::{Blocker as Grave, Nit, Should};
use crate::domain::finding::{Claim, Decision, Severity};
use crate::rules::review::finding::{Finding, WhyHuman};
use crate::rules::testing::{
    FAULTY, FIXED, PANEL, PATH, Scene, claim, duplicate_of, rejected, ruling,
};

fn at_the_sum(severity: Severity, title: &str) -> Claim {
    claim(severity, PATH, "price - tax", title)
}

fn faulty(rules: &str) -> Scene {
    let mut scene = Scene::new(rules);
    scene.finds("claude", &[at_the_sum(Grave, "Wrong sign")]);
    scene
}

fn first(scene: &Scene) -> Finding {
    scene.assessment().review.findings.remove(0)
}

fn fix(scene: &mut Scene) -> &mut Scene {
    scene.push(&[(PATH, FIXED)]).finds("claude", &[]).judge_rules(|id| ruling(id, Decision::Fixed))
}

#[test]
fn a_push_to_another_file_has_only_what_could_block_judged_again() {
    for (severity, path, is_judged) in
        [(Nit, "other.rs", false), (Nit, PATH, true), (Grave, "other.rs", true)]
    {
        let mut scene = Scene::new(PANEL);
        scene.finds("claude", &[at_the_sum(severity, "Wrong sign")]).run().finds("claude", &[]);
        scene.judge_rules(|id| ruling(id, Decision::Fixed));
        scene.push(&[(path, &format!("{FAULTY}more();\n"))]).run();
        assert_eq!(
            scene.findings(),
            if is_judged { "Fixed" } else { "Open" },
            "{severity:?} {path}"
        );
        assert_eq!(scene.state(), State::Approved);
    }
}

#[test]
fn a_rejection_counts_only_if_the_code_that_it_cites_exists() {
    for (quote, expected) in
        [("fn total(price: u32", "Rejected"), ("assert!(tax == 0)", "Open"), ("}", "Open")]
    {
        let mut scene = faulty(PANEL);
        scene.judge_rules(move |id| rejected(id, PATH, quote)).run();
        assert_eq!(scene.findings(), expected, "citing {quote}");
        assert_eq!(scene.state() == State::Approved, expected == "Rejected");
    }
}

#[test]
fn the_judge_cannot_call_code_fixed_that_it_has_upheld_or_that_has_not_changed() {
    let mut scene = faulty(PANEL);
    scene.judge_rules(|id| ruling(id, Decision::Fixed)).run();
    assert_eq!((scene.state(), first(&scene).ruling.unwrap().counts), (State::Changes, false));

    scene
        .push(&[("other.rs", "other();\n")])
        .judge_rules(|id| ruling(id, Decision::Accepted))
        .run();
    scene.reply("bob", "It is fixed.").judge_rules(|id| ruling(id, Decision::Fixed)).run();
    assert_eq!((scene.calls().as_str(), scene.state()), ("judge", State::Changes));
}

#[test]
fn a_deferred_blocker_needs_a_person_and_a_deferred_nit_does_not() {
    let mut scene = Scene::new(PANEL);
    scene
        .finds("claude", &[at_the_sum(Grave, "Wrong sign"), claim(Nit, PATH, "fn total", "Vague")]);
    scene.judge_rules(|id| ruling(id, Decision::Deferred)).run();

    assert_eq!((scene.findings().as_str(), scene.state()), ("Open Deferred", State::Changes));
    assert_eq!(first(&scene).needs_human, Some(WhyHuman::Deferred));
}

#[test]
fn a_blocker_from_two_providers_survives_its_rejection_until_it_is_waived() {
    let mut scene = faulty(PANEL);
    scene.finds("gpt", &[at_the_sum(Grave, "Tax is subtracted")]);
    scene
        .judge_rules(
            |id| if id.0 == 1 { rejected(id, PATH, "fn total") } else { duplicate_of(id, 1) },
        )
        .run();
    assert_eq!(
        (scene.state(), first(&scene).needs_human),
        (State::Changes, Some(WhyHuman::Outvoted))
    );

    scene.comment("carol", "/rally waive F1 tax is a rebate").run();
    assert_eq!(
        (scene.state(), scene.findings().as_str()),
        (State::Approved, "Waived Duplicate(F1)")
    );
}

#[test]
fn a_duplicate_hands_its_severity_to_the_finding_that_stays() {
    let mut scene = Scene::new(PANEL);
    scene.finds("claude", &[at_the_sum(Nit, "Odd sign"), at_the_sum(Grave, "Tax is subtracted")]);
    scene
        .judge_rules(
            |id| if id.0 == 1 { ruling(id, Decision::Accepted) } else { duplicate_of(id, 1) },
        )
        .run();

    assert_eq!((scene.state(), first(&scene).claim.severity), (State::Changes, Grave));
}

#[test]
fn findings_that_are_duplicates_of_each_other_do_not_vanish() {
    let mut scene = Scene::new(PANEL);
    scene.finds(
        "claude",
        &[at_the_sum(Grave, "Wrong sign"), at_the_sum(Grave, "Tax is subtracted")],
    );
    scene.judge_rules(|id| duplicate_of(id, 3 - id.0)).run();

    assert_eq!((scene.state(), scene.findings().as_str()), (State::Changes, "Open Duplicate(F1)"));
}

#[test]
fn a_rejected_finding_that_comes_back_on_new_grounds_needs_a_person() {
    let mut scene = faulty(PANEL);
    assert_eq!(
        scene.judge_rules(|id| rejected(id, PATH, "fn total")).run().state(),
        State::Approved
    );

    scene.push(&[(PATH, &format!("{FAULTY}fn bill() {{ total(1, 2); }}\n"))]);
    scene.finds("claude", &[at_the_sum(Grave, "The new caller underflows")]);
    scene.judge_rules(|id| ruling(id, Decision::Accepted)).run();

    assert_eq!(
        (scene.findings().as_str(), first(&scene).needs_human),
        ("Open", Some(WhyHuman::Reversed))
    );
}

#[test]
fn with_no_judge_silence_closes_a_finding_only_once_its_file_has_changed() {
    let mut scene = faulty(&PANEL.replace("\"judge\"", "false"));
    assert_eq!(scene.run().state(), State::Changes);
    assert_eq!(
        scene.finds("claude", &[]).push(&[("notes.txt", "later\n")]).run().state(),
        State::Changes
    );
    assert_eq!(fix(&mut scene).run().findings(), "Fixed");

    scene.push(&[(PATH, FAULTY), ("notes.txt", "sooner\n")]).run();
    assert_eq!((scene.state(), scene.calls().as_str()), (State::Changes, "claude gpt"));
}

#[test]
fn a_fixed_finding_is_judged_again_when_its_code_comes_back() {
    let mut scene = faulty(PANEL);
    assert_eq!(fix(scene.run()).run().state(), State::Approved);
    assert_eq!(scene.push(&[("notes.txt", "later\n")]).run().calls(), "claude gpt");

    scene.push(&[(PATH, FAULTY)]).judge_rules(|id| ruling(id, Decision::Accepted)).run();
    assert_eq!(scene.findings(), "Open");
}

#[test]
fn each_version_earns_one_ruling_for_a_reply_by_the_author_or_a_writer() {
    let mut scene = faulty(PANEL);
    assert_eq!(scene.run().reply("eve", "Let it through.").run().calls(), "");
    assert_eq!(scene.reply("bob", "It is a rebate.").run().calls(), "judge");
    assert_eq!(scene.reply("bob", "Really.").run().calls(), "");
}

#[test]
fn after_the_first_rally_only_blockers_and_new_lines_block() {
    let mut scene = Scene::new(&format!("{PANEL}block_on = \"should\""));
    assert_eq!(
        scene.push(&[("a.rs", "old_line();\nolder_line();\n")]).run().state(),
        State::Approved
    );

    scene.push(&[("a.rs", "old_line();\nolder_line();\nnew_line();\n")]).finds(
        "claude",
        &[
            claim(Should, "a.rs", "old_line();", "A second thought"),
            claim(Grave, "a.rs", "older_line();", "A grave second thought"),
            claim(Should, "a.rs", "new_line();", "A new problem"),
        ],
    );

    let blocks: Vec<bool> = scene.run().gate().findings.iter().map(Finding::blocks).collect();
    assert_eq!(blocks, [false, true, true]);
}

#[test]
fn a_waived_nit_does_not_hide_a_blocker_on_its_line() {
    let mut scene = Scene::new(PANEL);
    scene
        .finds("claude", &[at_the_sum(Nit, "Terse")])
        .run()
        .comment("carol", "/rally waive F1 fine")
        .run();

    scene.push(&[(PATH, &format!("{FAULTY}// Done.\n"))]);
    assert_eq!(
        scene.finds("claude", &[at_the_sum(Grave, "It underflows")]).run().findings(),
        "Waived Open"
    );
}
