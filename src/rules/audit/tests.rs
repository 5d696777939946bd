//! What an audit makes of a journal, and of a line of commits.

use jiff::Timestamp;

use super::line::{self, Line, OwnCommits, PullsByCommit};
use super::{AuditVerdict, Comparison, Landing, Recorded, causes};
use crate::domain::facts::Stance;
use crate::domain::finding::Severity;
use crate::domain::history::{Commit, MergedPull};
use crate::domain::ids::{Branch, Login, Number, Oid, Subject};
use crate::domain::regression::{LandedCommit, Named};
use crate::rules::testing::{FIXED, PANEL, PATH, Scene, claim};

fn id(number: u8) -> Oid {
    Oid::from_bytes(&[number; 20])
}

fn pull(number: u64, head: Oid, commit: Oid) -> MergedPull {
    MergedPull {
        subject: Subject::Pull(Number(number)),
        url: None,
        title: String::new(),
        author: Login::new("bob"),
        head,
        target: Branch::new("main"),
        commit,
        merged_by: None,
        merged_at: None,
    }
}

/// One commit for each title, newest first. Each has its position as its id.
fn commits(titles: &str) -> Vec<Commit> {
    let commit = |(at, title): (u8, &str)| Commit {
        id: id(at),
        first_parent: None,
        merged: (title == "merge").then(|| id(99)),
        author: "bob".into(),
        authored_at: Timestamp::UNIX_EPOCH,
        message: title.into(),
        at: Timestamp::from_second(title.parse().unwrap_or(0)).unwrap(),
    };
    (0..).zip(titles.split(' ')).map(commit).collect()
}

/// The scene's pull request, merged now.
fn merged(scene: &Scene) -> MergedPull {
    let (pull, now) = (&scene.snapshot.pull, scene.snapshot.now);
    MergedPull {
        target: pull.target.clone(),
        merged_at: Some(now),
        ..self::pull(1, pull.head.clone(), id(0))
    }
}

fn overridden(scene: &mut Scene) -> &mut Scene {
    let command = format!("/rally override {} Why", scene.snapshot.pull.head);
    scene.run().comment("alice", &command)
}

#[test]
fn only_a_pass_on_the_merged_head_and_target_counts() {
    type Story = fn(&mut Scene) -> &mut Scene;
    let rows: [(Story, Comparison, AuditVerdict); 9] = [
        (|it| it.run(), Comparison::Same, AuditVerdict::Approved),
        (|it| it.run(), Comparison::Differs, AuditVerdict::Bypassed),
        (|it| it.run(), Comparison::NotMade, AuditVerdict::Unknown),
        (|it| it, Comparison::Same, AuditVerdict::Bypassed),
        (|it| it.run().push(&[(PATH, FIXED)]), Comparison::Same, AuditVerdict::Bypassed),
        (|it| it.retarget("dev").run().retarget("main"), Comparison::Same, AuditVerdict::Bypassed),
        (
            |it| it.run().review("carol", Stance::Changes).run(),
            Comparison::Same,
            AuditVerdict::Bypassed,
        ),
        (|it| overridden(it).run(), Comparison::Same, AuditVerdict::Overridden),
        (
            |it| overridden(it).run().push(&[(PATH, FIXED)]).run(),
            Comparison::Same,
            AuditVerdict::Approved,
        ),
    ];
    for (row, (story, comparison, verdict)) in rows.into_iter().enumerate() {
        let mut scene = Scene::new(PANEL);
        let pull = merged(story(&mut scene));
        let recorded = Recorded::of(&scene.snapshot.journal, &pull);
        assert_eq!(Landing { pull, recorded, comparison }.verdict(), verdict, "row {row}");
    }
}

#[test]
fn a_pass_that_is_recorded_after_the_merge_does_not_count() {
    let mut scene = Scene::new(PANEL);
    let pull =
        merged(scene.finds("gpt", &[claim(Severity::Blocker, PATH, "price - tax", "Wrong")]).run());
    scene.comment("carol", "/rally waive F1 Fine").run();
    assert_eq!(Recorded::of(&scene.snapshot.journal, &pull).passed(), None);
    assert_eq!(Recorded::of(&scene.snapshot.journal, &merged(&scene)).waivers.len(), 1);
}

#[test]
fn an_approval_that_outlived_a_push_is_named() {
    let mut scene =
        Scene::new(&format!("{PANEL}[roles.pay]\nusers = [\"carol\"]\npaths = [\"{PATH}\"]"));
    scene.run().review("carol", Stance::Approve).run().push(&[("a.rs", "a();\n")]).run();
    assert_eq!(
        Recorded::of(&scene.snapshot.journal, &merged(&scene)).approvers,
        [Login::new("carol")]
    );
}

#[test]
fn a_pull_request_claims_its_own_commits_and_no_direct_push_below_them() {
    let like = |titles| OwnCommits::Like(commits(titles));
    for (titles, own, span) in [
        ("b a direct", like("b a"), 2),
        ("c a direct", like("c emptied a"), 2),
        ("squashed b a", like("b a"), 1),
        ("a b direct", like("b a"), 1),
        ("merge b a", like("merge b a"), 1),
        ("c b a others", like("c b a others"), 3),
        ("b a direct", OwnCommits::After(id(2)), 2),
        ("b a direct", OwnCommits::After(id(0)), 1),
        ("b a direct", OwnCommits::After(id(77)), 1),
        ("b a direct", OwnCommits::Unknown, 1),
    ] {
        let (commits, ours) = (commits(titles), pull(1, id(50), id(0)));
        let pulls = PullsByCommit::from([(id(3), vec![pull(2, id(51), id(3))])]);
        assert_eq!(
            Line { commits: &commits, pulls: &pulls }.span(0, &ours, &own),
            span,
            "{titles}"
        );
    }
}

#[test]
fn a_backdated_commit_is_not_taken_for_an_old_one() {
    let (commits, pulls) = (commits("30 1 20 10 5"), PullsByCommit::new());
    let at = |second| Timestamp::from_second(second).unwrap();
    assert_eq!(Line { commits: &commits, pulls: &pulls }.count_since(at(15)), 3);
    assert_eq!(line::count_gated(&commits, None, Some(at(15))), 3);
    assert_eq!(line::count_gated(&commits, Some(&id(4)), Some(at(15))), 4);
    assert_eq!(line::count_gated(&commits, None, None), 0);
}

#[test]
fn a_fix_names_its_cause_by_any_of_its_commits_or_by_its_number() {
    let (commits, pulls) =
        (commits("a b c d"), PullsByCommit::from([(id(2), vec![pull(7, id(50), id(2))])]));
    let start = |number| Named::Commit(id(number).short().into());
    let landed = |number, position, causes| LandedCommit { id: id(number), position, causes };
    let landed = [
        landed(60, 3, vec![start(1)]),
        landed(1, 1, vec![Named::Pull(7), start(60)]),
        landed(61, 0, vec![start(50), start(61), start(88)]),
    ];
    let fixes = causes::fixes(&Line { commits: &commits, pulls: &pulls }, &landed);
    assert_eq!(fixes, [(2, [0, 1].into()), (3, [1].into())].into());
}
