//! A finding closes only on evidence about its own place, and only while that evidence stands.

use crate::domain::facts::State;
use crate::domain::finding::Severity::{Blocker as Grave, Nit, Should};
use crate::domain::finding::{Claim, Decision};
use crate::domain::ids::FindingId;
use crate::rules::publish::Notice;
use crate::rules::testing::{
    FAULTY, FIXED, PANEL, PATH, Scene, claim, duplicate_of, rejected, ruling,
};

fn wrong_sign(path: &str) -> Claim {
    claim(Grave, path, "price - tax", "Wrong sign")
}

fn faulty() -> Scene {
    let mut scene = Scene::new(PANEL);
    scene.finds("claude", &[wrong_sign(PATH)]);
    scene
}

fn waived() -> Scene {
    let mut scene = faulty();
    assert_eq!(
        scene.run().comment("carol", "/rally waive F1 a rebate").run().state(),
        State::Approved
    );
    scene
}

/// F2, in `twin.rs`, is a duplicate of F1.
fn in_two_files() -> Scene {
    let mut scene = Scene::new(PANEL);
    scene.push(&[("twin.rs", FAULTY)]).finds("claude", &[wrong_sign(PATH), wrong_sign("twin.rs")]);
    scene.judge_rules(
        |id| if id.0 == 1 { ruling(id, Decision::Accepted) } else { duplicate_of(id, 1) },
    );
    scene
}

#[test]
fn a_waiver_does_not_cover_new_code_on_its_line() {
    for title in ["Code execution", "Wrong sign"] {
        let mut scene = waived();
        scene.push(&[(PATH, &FAULTY.replace("price - tax", "eval(price - tax)"))]);
        scene.finds("claude", &[claim(Grave, PATH, "eval(price - tax)", title)]).run();
        assert_eq!(
            (scene.findings().as_str(), scene.calls().as_str()),
            ("Waived Open", "claude gpt judge")
        );
    }
}

#[test]
fn a_waiver_survives_a_line_shift_and_new_words() {
    let mut scene = waived();
    scene.push(&[(PATH, &format!("// Sums.\n{FAULTY}"))]);
    scene.finds("claude", &[claim(Grave, PATH, "price - tax", "The tax is subtracted")]).run();
    assert_eq!((scene.findings().as_str(), scene.state()), ("Waived", State::Approved));
}

#[test]
fn a_second_defect_on_a_waived_line_does_not_take_the_waiver() {
    let mut scene = waived();
    scene.push(&[(PATH, &format!("// Sums.\n{FAULTY}"))]);
    scene
        .finds("claude", &[claim(Grave, PATH, "price - tax", "It can overflow"), wrong_sign(PATH)]);
    let gate = scene.run().gate();
    assert_eq!(
        (scene.findings().as_str(), gate.findings[1].claim.title.as_str()),
        ("Waived Open", "It can overflow")
    );
}

#[test]
fn a_waiver_does_not_cover_a_graver_report_that_came_after_it_was_written() {
    let mut scene = Scene::new(PANEL);
    scene.finds("claude", &[claim(Nit, PATH, "price - tax", "Wrong sign")]).run();
    let written = scene.wait(5).snapshot.now;
    scene
        .push(&[(PATH, &format!("// Sums.\n{FAULTY}"))])
        .finds("claude", &[wrong_sign(PATH)])
        .run();
    scene
        .comment("carol", "/rally waive F1 a mere nit")
        .snapshot
        .comments
        .last_mut()
        .unwrap()
        .created_at = written;
    assert_eq!((scene.run().refusal(), scene.state()), (None, State::Changes));
}

#[test]
fn a_new_report_inherits_no_severity_from_a_neighbour() {
    let mut scene = faulty();
    scene.run().push(&[(PATH, &FAULTY.replace("price - tax", "price - tax + 2 * tax"))]);
    scene.finds("claude", &[claim(Nit, PATH, "price - tax + 2 * tax", "A roundabout sum")]);
    scene
        .judge_rules(|id| ruling(id, if id.0 == 1 { Decision::Fixed } else { Decision::Accepted }));
    assert_eq!((scene.run().state(), scene.findings().as_str()), (State::Approved, "Fixed Open"));
}

#[test]
fn a_duplicate_in_another_file_is_judged_again_when_its_original_is_fixed() {
    for (second, state) in
        [(Decision::Accepted, State::Changes), (Decision::Fixed, State::Approved)]
    {
        let mut scene = in_two_files();
        scene.run().push(&[(PATH, FIXED)]).finds("claude", &[]);
        scene.judge_rules(move |id| ruling(id, if id.0 == 1 { Decision::Fixed } else { second }));
        assert_eq!(
            (scene.run().state(), scene.calls().as_str()),
            (state, "claude gpt judge judge")
        );
    }
}

#[test]
fn a_duplicate_in_another_file_is_judged_again_once_when_its_original_is_rejected() {
    let mut scene = in_two_files();
    scene.judge_rules(
        |id| if id.0 == 1 { rejected(id, PATH, "fn total") } else { duplicate_of(id, 1) },
    );
    assert_eq!(scene.run().calls(), "claude gpt judge judge");
    assert_eq!((scene.findings().as_str(), scene.state()), ("Rejected Open", State::Changes));
}

#[test]
fn a_waiver_covers_the_duplicates_that_were_shown_with_it_and_no_later_one() {
    let mut scene = in_two_files();
    assert_eq!(
        scene.run().comment("carol", "/rally waive F1 a rebate").run().state(),
        State::Approved
    );

    scene.push(&[("third.rs", FAULTY)]).finds("claude", &[wrong_sign("third.rs")]).run();
    assert_eq!(
        (scene.findings().as_str(), scene.state()),
        ("Waived Duplicate(F1) Open", State::Changes)
    );
}

#[test]
fn a_rejection_lasts_as_long_as_the_code_that_it_cites() {
    let mut scene = faulty();
    scene.push(&[("guard.rs", "assert!(tax <= price);\n")]);
    scene.judge_rules(|id| rejected(id, "guard.rs", "assert!(tax <= price);")).run();
    scene.finds("claude", &[]).push(&[("notes.txt", "later\n")]).run();
    assert_eq!((scene.state(), scene.calls().as_str()), (State::Approved, "claude gpt"));

    scene.push(&[("guard.rs", "nothing();\n")]).judge_rules(|id| ruling(id, Decision::Accepted));
    assert_eq!(scene.run().state(), State::Changes);
}

#[test]
fn a_line_whose_guard_was_deleted_is_not_one_that_was_passed() {
    let body = |guard: &str| format!("{}{guard}pay();\n", "step();\n".repeat(10));
    let mut scene = Scene::new(&format!("{PANEL}block_on = \"should\""));
    scene.on_main(&[("a.rs", &body("guard();\n")), ("b.rs", "untouched();\n")]);
    scene.push(&[("a.rs", &format!("first();\n{}", body("guard();\n")))]).run();

    scene.push(&[("a.rs", &format!("first();\n{}", body("")))]);
    let claims = [
        claim(Should, "a.rs", "pay();", "Unguarded"),
        claim(Should, "b.rs", "untouched();", "Now wrong"),
    ];
    let gate = scene.finds("claude", &claims).run().gate();
    assert_eq!(gate.findings.iter().filter(|it| it.blocks()).count(), 2);
}

#[test]
fn a_path_with_more_or_fewer_folders_is_placed_where_its_quote_is() {
    for cited in ["b/shop/price.py", "price.py", "/work/app/shop/price.py"] {
        let mut scene = Scene::new(&PANEL.replace("\"judge\"", "false"));
        scene.push(&[("shop/price.py", "x = 1\nreturn eval(x)\n"), ("tax/price.py", "y = 2\n")]);
        let gate =
            scene.finds("claude", &[claim(Grave, cited, "eval(x)", "Code execution")]).run().gate();
        let place = &gate.findings[0].place;
        assert_eq!(
            (place.path.to_string().as_str(), place.lines),
            ("shop/price.py", (2, 2)),
            "{cited}"
        );

        scene.push(&[("shop/price.py", "x = 1\nreturn x\n")]).finds("claude", &[]);
        assert_eq!(scene.run().findings(), "Fixed", "{cited}");
    }
}

#[test]
fn a_quote_that_two_namesakes_hold_is_not_placed() {
    let mut scene = Scene::new(PANEL);
    scene.push(&[("a/price.py", "eval(x)\n"), ("b/price.py", "eval(x)\n")]);
    let gate = scene
        .finds("claude", &[claim(Grave, "price.py", "eval(x)", "Code execution")])
        .run()
        .gate();
    assert_eq!(
        (gate.findings[0].place.path.to_string().as_str(), gate.state),
        ("price.py", State::Changes)
    );
}

#[test]
fn a_finding_closes_when_its_file_leaves_the_change() {
    let mut scene = faulty();
    scene.push(&[("child.rs", "child();\n")]).finds("gpt", &[wrong_sign(PATH)]).run();
    scene.finds("claude", &[]).finds("gpt", &[]).on_main(&[(PATH, FAULTY)]).run();
    assert_eq!((scene.state(), scene.gate().findings[0].has_left), (State::Approved, true));
}

#[test]
fn a_finding_is_closed_by_name_when_only_ignored_files_are_left() {
    let mut scene = faulty();
    scene.run().set_policy(&format!("{PANEL}ignore = [\"*.lock\"]"));
    scene.push(&[("deps.lock", "one\n")]).remove(PATH).run();
    assert_eq!((scene.state(), scene.findings().as_str()), (State::Approved, "Fixed"));
}

#[test]
fn findings_that_block_nothing_are_counted() {
    let mut scene = Scene::new(PANEL);
    scene.finds(
        "claude",
        &[claim(Should, PATH, "price - tax", "Odd"), claim(Nit, PATH, "fn total", "Vague")],
    );
    scene.judge_rules(|id| {
        ruling(id, if id.0 == 1 { Decision::Deferred } else { Decision::Accepted })
    });
    let gate = scene.run().gate();
    let [Notice::Unsettled { standing, deferred }] = &gate.notices[..] else { panic!("{gate:?}") };
    assert_eq!(
        (gate.state, &standing[..], &deferred[..]),
        (State::Approved, &[FindingId(2)][..], &[FindingId(1)][..])
    );
}
