//! When a pull request that has passed is merged.

use crate::domain::ids::{Login, Number, RunId};
use crate::domain::merge::{Check, CheckKind, CheckState, MergeResult, Mergeable};
use crate::domain::record::{Entry, MergeAttempt};
use crate::rules::input::{Input, OtherChecks, Rally};
use crate::rules::testing::{PANEL, Scene};
use crate::rules::work::merge;
use crate::rules::work::merge::MergeState;
use crate::rules::work::owed::OwedWork;

fn merging() -> Scene {
    Scene::new(&format!("{PANEL}drafts = true\n[merge]\non_pass = true\n"))
}

fn check(name: &str, state: CheckState) -> Check {
    Check { id: name.into(), name: name.into(), kind: CheckKind::Run, state, url: None }
}

fn checks(scene: &mut Scene) -> &mut OtherChecks {
    scene.snapshot.lookups.checks.get_or_insert_default()
}

/// `None` if it was merged.
fn held_by(scene: &mut Scene) -> Option<MergeState> {
    if scene.run().done.contains(&"merge".into()) {
        return None;
    }
    let input = Input::of(&scene.snapshot);
    Some(OwedWork::of(Rally::of(&input).as_ref(), &scene.assessment()).merge.unwrap())
}

#[test]
fn each_hindrance_keeps_a_pass_from_being_merged() {
    type Setup = fn(&mut Scene);
    let test = || vec!["test".to_owned()];
    let rows: [(Setup, Option<MergeState>); 14] = [
        (|it| it.snapshot.lookups.parent = Some(Number(7)), Some(MergeState::Stacked(Number(7)))),
        (
            |it| {
                checks(it).usual = vec!["cla".into(), "test".into()];
                checks(it).on_head.push(check("cla", CheckState::Passed));
            },
            Some(MergeState::ChecksMissing(test())),
        ),
        (|_| {}, None),
        (|it| checks(it).on_head.push(check("test", CheckState::Passed)), None),
        (|it| it.snapshot.pull.draft = true, Some(MergeState::Draft)),
        (
            |it| checks(it).on_head.push(check("test", CheckState::Failed)),
            Some(MergeState::ChecksFailed(test())),
        ),
        (
            |it| checks(it).on_head.push(check("test", CheckState::Pending)),
            Some(MergeState::ChecksRunning(test())),
        ),
        (
            |it| checks(it).on_earlier_head.push(check("test", CheckState::Passed)),
            Some(MergeState::ChecksMissing(test())),
        ),
        (|it| checks(it).has_ci = true, Some(MergeState::ChecksMissing(Vec::new()))),
        (|it| it.snapshot.lookups.checks = None, Some(MergeState::Unasked)),
        (|it| it.snapshot.lookups.mergeable = None, Some(MergeState::Unasked)),
        (
            |it| it.snapshot.lookups.mergeable = Some(Mergeable::Conflict),
            Some(MergeState::Conflict),
        ),
        (|it| it.snapshot.lookups.mergeable = Some(Mergeable::Unknown), Some(MergeState::Unclear)),
        (|it| it.snapshot.lookups.mergeable = Some(Mergeable::Queued), Some(MergeState::Queued)),
    ];
    for (setup, expected) in rows {
        let mut scene = merging();
        setup(&mut scene);
        assert_eq!(held_by(&mut scene), expected);
    }
}

#[test]
fn nothing_is_merged_without_a_pass_or_without_the_policys_word() {
    let merges = |scene: &mut Scene| scene.run().done.contains(&"merge".into());
    assert!(!merges(merging().comment("carol", "/rally changes")));
    assert!(!merges(&mut Scene::new(PANEL)));
}

#[test]
fn a_merge_follows_the_success_and_its_own_record() {
    let mut scene = merging();
    let done = &scene.run().done;
    let at = |step: &str| done.iter().position(|it| it == step).unwrap();
    assert!(at("status Approved") < at("record merge") && at("record merge") < at("merge"));
}

#[test]
fn a_refused_merge_is_tried_by_three_runs_and_then_on_request() {
    let mut scene = merging();
    for refused in 1..=3 {
        let (head, run) = (scene.snapshot.pull.head.clone(), RunId::new(refused.to_string()));
        let result = Some(MergeResult::Refused("locked".into()));
        let record = scene.snapshot.decide(Entry::Merge(MergeAttempt { head, run, result }));
        // Line 0 is never a merge.
        scene.start_run().plan();
        scene.snapshot.journal.records.push(record);
        assert_eq!(
            merge::state(&Rally::of(&Input::of(&scene.snapshot)).unwrap(), false)
                == MergeState::Due,
            refused < 3
        );
        scene.wait(600);
    }
    assert_eq!(
        held_by(&mut scene),
        Some(MergeState::Refused { why: "locked".into(), will_retry: false })
    );
    assert_eq!(held_by(scene.comment("bob", "/rally retry")), None);
}

#[test]
fn a_check_is_usual_if_half_of_the_merged_pull_requests_with_checks_had_it() {
    let usual = |merged: &[&str]| {
        let checks = |names: &&str| {
            names.split_whitespace().map(|it| check(it, CheckState::Passed)).collect()
        };
        merge::usual_checks(&merged.iter().map(checks).collect::<Vec<_>>()).join(" ")
    };
    assert_eq!(usual(&[]), "");
    assert_eq!(usual(&["cla test", "", ""]), "cla test");
    assert_eq!(usual(&["cla test", "cla"]), "cla test");
    assert_eq!(usual(&["cla docs", "cla test", "cla test"]), "cla test");
}

#[test]
fn a_branch_of_the_repository_is_reviewed_whoever_proposes_it_but_a_reader_gets_no_merge() {
    let proposed_by = |author| {
        let mut scene = merging();
        scene.snapshot.pull.author = Login::new(author);
        assert_eq!(scene.run().calls(), "claude gpt", "{author}");
        scene
    };
    assert!(proposed_by("dependabot[bot]").done.contains(&"merge".into()));

    let mut scene = proposed_by("eve");
    assert_eq!(held_by(&mut scene), Some(MergeState::ProposedByReader));
    assert_eq!(held_by(scene.comment("carol", "/rally retry")), None);
    assert_eq!(scene.calls(), "");
}
