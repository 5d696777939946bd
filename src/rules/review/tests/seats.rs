//! Who is seated, what each seat reads, and when one that failed is asked again.

use std::sync::Arc;

use crate::domain::facts::State;
use crate::domain::finding::{Failure, FailureKind, Severity};
use crate::domain::ids::AgentName;
use crate::domain::path::RepoPath;
use crate::rules::input::{Input, Rally, Scope};
use crate::rules::publish::{Notice, Requirements};
use crate::rules::review::seats::Seat;
use crate::rules::review::{roster, seats};
use crate::rules::testing::{FIXED, PANEL, PATH, Scene};

fn owed_files(scene: &Scene, seat: &Seat) -> Vec<String> {
    let change = &scene.snapshot.pinned.as_ref().unwrap().change;
    seat.due[0].reading.files.iter().map(|at| change.files[*at].path.to_string()).collect()
}

fn without_keys(scene: &mut Scene, agents: &[&str]) {
    let unready =
        |name: &&str| (AgentName::new(*name), Failure::new(FailureKind::Unready, "no key"));
    scene.snapshot.unready = agents.iter().map(unready).collect();
}

#[test]
fn what_makes_the_seats_read_again() {
    type Story = fn(&mut Scene) -> &mut Scene;
    let rows: [(&str, Story, &str); 7] = [
        ("nothing", |it| it, ""),
        ("a clean rebase", |it| it.on_main(&[("other.rs", "other();\n")]), ""),
        ("a retry", |it| it.comment("bob", "/rally retry"), ""),
        ("a push", |it| it.push(&[(PATH, FIXED)]), "claude gpt"),
        ("a request", |it| it.comment("bob", "/rally review"), "claude gpt"),
        ("a new seat", |it| it.set_policy(&PANEL.replace("\"gpt\"", "\"gemini\"")), "gemini"),
        (
            "a new axis",
            |it| it.set_policy(&PANEL.replace("\"standards\"", "\"standards\", \"spec\"")),
            "claude gpt",
        ),
    ];
    for (name, story, calls) in rows {
        let mut scene = Scene::new(PANEL);
        story(scene.run()).run();
        assert_eq!((scene.calls().as_str(), scene.state()), (calls, State::Approved), "{name}");
    }
}

#[test]
fn a_follow_up_reads_the_changed_files_and_a_change_that_only_shrinks_is_read_whole() {
    let mut scene = Scene::new(PANEL);
    scene.push(&[("a.rs", "a();\n"), ("b.rs", "b();\n")]).run();

    let seat = scene.push(&[("b.rs", "bb();\n")]).gate().seats.remove(0);
    assert_eq!(owed_files(&scene, &seat), ["b.rs"]);

    let seat = scene.run().remove("a.rs").gate().seats.remove(0);
    assert_eq!(owed_files(&scene, &seat), ["b.rs", PATH]);
    assert_eq!(seat.due[0].reading.withdrawn, [RepoPath::parse("a.rs")]);
}

#[test]
fn a_seat_owes_only_the_files_of_its_own_scope() {
    let mut scene = Scene::new(PANEL);
    scene.push(&[("other.rs", "other();\n")]);
    let input = Input::of(&scene.snapshot);
    let rally = Rally::of(&input).unwrap();
    let mut roster = roster::of(&rally);
    roster[1].scope = Arc::new(Scope::of(rally.change, |file| file.path.to_string() == PATH));

    let seats = seats::fill(&rally, &roster, true);

    assert_eq!(owed_files(&scene, &seats[0]), ["other.rs", PATH]);
    assert_eq!(owed_files(&scene, &seats[1]), [PATH]);
}

#[test]
fn a_required_seat_gets_three_attempts_with_pauses_and_more_on_request() {
    let mut scene = Scene::new(PANEL);
    assert_eq!(scene.fails("gpt", FailureKind::Timeout).run().calls(), "claude gpt");
    // Each run begins a minute later.
    for (pause, calls) in [(0, ""), (0, "gpt"), (480, ""), (0, "gpt"), (86_400, "")] {
        assert_eq!(scene.wait(pause).run().calls(), calls, "after {pause} s");
    }
    assert_eq!(
        scene.finds("gpt", &[]).comment("bob", "/rally retry").run().state(),
        State::Approved
    );
}

#[test]
fn a_bonus_seat_gets_one_attempt() {
    let mut scene = Scene::new(&format!("{PANEL}bonus = [\"gemini\"]"));
    assert_eq!(scene.fails("gemini", FailureKind::Timeout).run().calls(), "claude gpt gemini");
    assert_eq!(scene.wait(3600).run().calls(), "");
}

#[test]
fn a_judge_that_fails_holds_the_gate_and_the_reviews_are_not_paid_for_again() {
    let mut scene = Scene::new(PANEL);
    scene.finds(
        "gpt",
        &[crate::rules::testing::claim(Severity::Blocker, PATH, "price - tax", "Wrong sign")],
    );
    assert_eq!(scene.fails("judge", FailureKind::Malformed).run().state(), State::Pending);

    scene.finds("judge", &[]).wait(120).run();
    assert_eq!((scene.calls().as_str(), scene.state()), ("judge", State::Changes));
}

#[test]
fn a_fallback_takes_over_at_once_but_never_fills_two_seats() {
    let mut scene =
        Scene::new(&format!("{PANEL}fallback = {{ claude = [\"gemini\"], gpt = [\"gemini\"] }}"));
    scene.fails("claude", FailureKind::Timeout).fails("gpt", FailureKind::Timeout).run();

    assert_eq!(
        (scene.calls().as_str(), scene.blockers().as_str()),
        ("claude gpt gemini", "SeatFailed")
    );
    assert_eq!(scene.gate().seats[0].agent, AgentName::new("gemini"));
}

#[test]
fn the_keys_choose_two_providers_and_a_later_run_cannot_shrink_that() {
    let mut scene = Scene::new("[review]\naxes = [\"standards\"]");
    without_keys(&mut scene, &["claude"]);
    let seats: Vec<_> =
        scene.run().gate().seats.iter().map(|it| (it.name.to_string(), it.required)).collect();
    assert_eq!(seats, [("gpt".into(), true), ("gemini".into(), true), ("judge".into(), false)]);

    without_keys(&mut scene, &["claude", "gemini"]);
    assert_eq!(scene.push(&[(PATH, FIXED)]).run().blockers(), "SeatFailed");
}

#[test]
fn a_stand_in_is_named_and_so_is_a_panel_of_one_provider() {
    let spare = "[agents.spare]\napi = \"openai\"\nmodel = \"m\"\nprovider = \"claude\"\n\
                 base_url = \"http://127.0.0.1:1/v1\"\nkey_env = \"STUB_KEY\"\n";
    let mut scene = Scene::new(&format!("{PANEL}fallback = {{ gpt = [\"spare\"] }}\n{spare}"));
    let gate = scene.fails("gpt", FailureKind::Timeout).run().gate();
    assert_eq!(Requirements::of(&gate).approvals, ["claude", "spare"]);
    assert!(matches!(gate.notices[..], [Notice::StandIn { .. }, Notice::OneProvider(_)]));
}

#[test]
fn a_model_that_finds_every_prompt_too_large_gets_a_few_calls() {
    let mut scene = Scene::new(PANEL);
    for file in 0..50 {
        scene.push(&[(&format!("{file}.rs"), &format!("{}\n", "x".repeat(99)).repeat(100))]);
    }
    let calls =
        scene.fails("gpt", FailureKind::PromptTooLarge).run().calls().matches("gpt").count();
    assert!((2..20).contains(&calls), "{calls} calls");
    assert_eq!(scene.blockers(), "SeatFailed");
}
