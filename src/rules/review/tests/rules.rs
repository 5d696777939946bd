//! What the policy's rules by path and size add to a review.

use crate::domain::facts::{Stance, State};
use crate::domain::finding::{Decision, FailureKind, Severity};
use crate::rules::testing::{FIXED, PANEL, PATH, Scene, claim, duplicate_of, ruling};
use crate::rules::verdict::{Basis, Cover};

const SEAT: &str = "[[review.rules]]\npaths = [\"payments/**\"]\nrequired = [\"gemini\"]\n";
const STRICT: &str = "[[review.rules]]\npaths = [\"payments/**\"]\nblock_on = \"should\"\n";
const CENTS: (&str, &str) = ("payments/cents.rs", "round(amount);\n");

fn scene(rules: &str) -> Scene {
    Scene::new(&format!("{PANEL}{rules}"))
}

/// Each file with the agents that the proof says have read it.
fn readers(scene: &Scene) -> Vec<String> {
    let verdict = scene.assessment().verdict;
    let Basis::Reviewed { files, .. } = verdict.proof().unwrap().basis() else { panic!() };
    let line = |path, cover: &Cover| match cover {
        Cover::Read(agents) => {
            format!("{path} {}", Vec::from_iter(agents.iter().map(AsRef::as_ref)).join(" "))
        }
        other => format!("{path} {other:?}"),
    };
    files.iter().map(|it| line(&it.path, &it.cover)).collect()
}

#[test]
fn an_added_seat_reads_only_the_rules_paths_and_only_when_they_change() {
    let mut scene = scene(SEAT);
    assert_eq!(scene.run().calls(), "claude gpt");
    assert_eq!(scene.push(&[CENTS]).run().calls(), "claude gpt gemini");
    assert_eq!(readers(&scene), ["pay.rs claude gpt", "payments/cents.rs claude gpt gemini"]);

    assert_eq!(scene.push(&[(PATH, FIXED)]).run().calls(), "claude gpt");
    assert_eq!(readers(&scene)[1], "payments/cents.rs claude gpt gemini");
    assert_eq!(scene.run().done, [""; 0]);

    let seat = scene.push(&[("payments/tax.rs", "tax();\n")]).gate().seats.remove(2);
    assert_eq!((seat.scope.files.len(), seat.due[0].reading.files.len()), (2, 1));
    assert_eq!(scene.run().state(), State::Approved);
    assert_eq!(scene.comment("bob", "/rally review").run().calls(), "claude gpt gemini");
}

#[test]
fn an_added_seat_that_fails_holds_the_gate_even_where_it_is_also_a_bonus_seat() {
    for panel in [PANEL.to_owned(), format!("{PANEL}bonus = [\"gemini\"]\n")] {
        let mut scene = Scene::new(&format!("{panel}{SEAT}"));
        assert_eq!(scene.fails("gemini", FailureKind::Timeout).run().state(), State::Approved);
        assert_eq!(scene.push(&[CENTS]).run().blockers(), "SeatFailed");
    }
}

#[test]
fn a_panel_that_the_keys_choose_does_not_keep_an_added_seat() {
    let mut scene = Scene::new(&format!("[review]\nbonus = []\naxes = [\"standards\"]\n{SEAT}"));
    assert_eq!(scene.push(&[CENTS]).run().calls(), "claude gpt gemini");
    assert_eq!(scene.remove(CENTS.0).run().calls(), "claude gpt");
}

#[test]
fn where_people_alone_decide_a_rule_still_seats_its_agent() {
    let people = "[review]\nrequired = []\n[roles.lead]\nusers = [\"carol\"]\nrequired = true\n";
    let mut scene = Scene::new(&format!("{people}{SEAT}"));
    scene.snapshot.pull.draft = true;
    assert_eq!(scene.push(&[CENTS]).review("carol", Stance::Approve).run().blockers(), "Held");
    scene.snapshot.pull.draft = false;
    assert_eq!((scene.run().calls().as_str(), scene.state()), ("gemini gemini", State::Approved));
}

#[test]
fn lines_are_counted_in_the_rules_paths_and_outside_ignored_files() {
    let lines = |count| "line\n".repeat(count);
    for (paths, file, count, applies) in [
        ("", "a.rs", 6, false),
        ("", "a.rs", 7, true),
        ("", "a.lock", 50, false),
        ("paths = [\"payments/**\"]", "payments/a.rs", 9, false),
        ("paths = [\"payments/**\"]", "Payments/a.rs", 10, true),
        ("paths = [\"payments/**\"]", "a.rs", 50, false),
    ] {
        let rule = format!("[[review.rules]]\n{paths}\nmin_lines = 10\nrequired = [\"gemini\"]");
        let mut scene = scene(&format!("ignore = [\"*.lock\"]\n{rule}"));
        let calls = scene.push(&[(file, &lines(count))]).run().calls();
        assert_eq!(calls.contains("gemini"), applies, "{paths} {file} {count}");
    }
}

#[test]
fn a_rules_severity_holds_in_its_paths_in_any_order_and_never_loosens() {
    let lax = "[[review.rules]]\npaths = [\"**\"]\nblock_on = \"blocker\"\n";
    for (rules, (path, quote), state) in [
        (format!("{STRICT}{lax}"), CENTS, State::Changes),
        (format!("{lax}{STRICT}"), CENTS, State::Changes),
        (STRICT.into(), (PATH, "price - tax"), State::Approved),
        (format!("block_on = \"should\"\n{lax}"), (PATH, "price - tax"), State::Changes),
    ] {
        let mut scene = scene(&rules);
        scene.push(&[CENTS]).finds("gpt", &[claim(Severity::Should, path, quote, "It rounds")]);
        assert_eq!(scene.run().state(), state, "{rules} {path}");
    }
}

#[test]
fn a_finding_in_a_rules_paths_still_blocks_as_the_duplicate_of_one_outside() {
    let mut scene = scene(STRICT);
    scene.finds("claude", &[claim(Severity::Should, PATH, "price - tax", "It rounds")]);
    scene.finds("gpt", &[claim(Severity::Should, CENTS.0, CENTS.1, "Cents are lost")]);
    scene.judge_rules(
        |id| if id.0 == 1 { ruling(id, Decision::Accepted) } else { duplicate_of(id, 1) },
    );
    scene.push(&[CENTS]).run();
    assert_eq!((scene.findings().as_str(), scene.state()), ("Open Duplicate(F1)", State::Changes));
}

#[test]
fn new_instructions_are_read_by_every_seat_once_their_rule_applies() {
    let rule = "[[review.rules]]\npaths = [\"payments/**\"]\ninstructions = \"Whole cents.\"\n";
    let mut scene = scene("");
    assert_eq!(scene.run().set_policy(&format!("{PANEL}{rule}")).run().calls(), "");
    scene.push(&[CENTS]).run().set_policy(&format!("{PANEL}{}", rule.replace("Whole", "No")));
    let plan = scene.start_run().plan();
    let told = plan.jobs().iter().map(|job| job.background.guidance[0].text.as_str());
    assert_eq!(Vec::from_iter(told), ["No cents."; 2]);
}

#[test]
fn a_rules_role_approves_the_rules_files_or_by_size_the_whole_change() {
    for (when, after_a_push_elsewhere) in
        [("paths = [\"payments/**\"]", ""), ("min_lines = 4", "Owed")]
    {
        let role = "[roles.security]\nusers = [\"carol\"]\n";
        let mut scene = scene(&format!("[[review.rules]]\n{when}\nroles = [\"Security\"]\n{role}"));
        assert_eq!(scene.run().blockers(), "");
        assert_eq!(scene.push(&[CENTS]).run().blockers(), "Owed");
        assert_eq!(scene.review("carol", Stance::Approve).run().blockers(), "");
        assert_eq!(scene.push(&[(PATH, FIXED)]).run().blockers(), after_a_push_elsewhere);
    }
}

#[test]
fn a_skip_by_size_covers_no_unread_file_and_no_added_seat() {
    for (file, is_skipped) in [
        (("a.rs", "one\n"), true),
        (("a.rs", "one\ntwo\n"), false),
        (("a.jar", "one\n"), false),
        (CENTS, false),
    ] {
        let mut scene = scene(&format!("{SEAT}[[skip]]\nmax_lines = 4\n"));
        assert_eq!(scene.push(&[file]).run().calls().is_empty(), is_skipped, "{file:?}");
    }
}
