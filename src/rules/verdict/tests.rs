//! What opens the gate, what holds it, and what the proof then says.

use std::sync::Arc;

use super::blocker::{Blocker, Shut};
use super::decision::Verdict;
use super::files::{Cover, CoveredFile};
use super::findings::Closure;
use super::proof::{Basis, Proof};
use super::queue::QueueMember;
use super::{decision, proof, queue};
use crate::domain::facts::{Access, Pull, PullState, QueueEntry, State};
use crate::domain::fault::{Code, Fault};
use crate::domain::finding::Severity::{Blocker as Grave, Nit};
use crate::domain::finding::{Claim, Decision, Failure, FailureKind};
use crate::domain::ids::{
    AgentName, Branch, Context, FindingId, Login, Number, Oid, Slug, Subject,
};
use crate::domain::record::{Damage, Entry, Sealed};
use crate::rules::input::{Input, Rally, Scope, Sibling};
use crate::rules::people::{SignOff, Tally};
use crate::rules::review::{RetryState, ReviewStatus};
use crate::rules::testing::{
    FAULTY, FIXED, PANEL, PATH, Scene, claim, duplicate_of, rejected, ruling,
};

const LEAD: &str = "[roles.lead]\nusers = [\"carol\"]\nrequired = true\n";

fn wrong_sign() -> Claim {
    claim(Grave, PATH, "price - tax", "Wrong sign")
}

fn fault() -> Fault {
    Fault::new(Code::InvalidPolicy, "it is broken", "mend it")
}

fn proof_of(scene: &Scene) -> Arc<Proof> {
    scene.assessment().verdict.proof().unwrap().clone()
}

fn covers(scene: &Scene) -> Vec<String> {
    let proof = proof_of(scene);
    let Basis::Reviewed { files, .. } = proof.basis() else { panic!("{proof:?}") };
    let cover = |it: &CoveredFile| match &it.cover {
        Cover::Read(agents) => agents.iter().map(ToString::to_string).collect::<Vec<_>>().join("+"),
        Cover::Approved(role) => format!("role {role}"),
        other => format!("{other:?}"),
    };
    files.iter().map(|it| format!("{}: {}", it.path, cover(it))).collect()
}

fn closures(scene: &Scene) -> Vec<Closure> {
    let proof = proof_of(scene);
    let Basis::Reviewed { findings, .. } = proof.basis() else { panic!("{proof:?}") };
    findings.iter().map(|it| it.closure.clone()).collect()
}

fn sign_off(scene: &Scene, by: &str) -> SignOff {
    let identity = scene.snapshot.identity().unwrap().clone();
    SignOff { by: Login::new(by), identity, target: Branch::new("main") }
}

type Story = fn(&mut Scene) -> &mut Scene;

#[test]
fn each_blocker_holds_the_gate_in_its_state() {
    use State::{Approved, Changes, Pending, Unknown};
    let rows: [(&str, Story, State, &str); 19] = [
        ("all is well", |it| it.run(), Approved, ""),
        ("nobody has read it", |it| it, Pending, "Reviewing"),
        ("a blocker", |it| it.finds("gpt", &[wrong_sign()]).run(), Changes, "Findings"),
        ("a nit", |it| it.finds("gpt", &[claim(Nit, PATH, "total", "Vague")]).run(), Approved, ""),
        (
            "a deferred blocker",
            |it| {
                it.finds("gpt", &[wrong_sign()])
                    .judge_rules(|id| ruling(id, Decision::Deferred))
                    .run()
            },
            Changes,
            "Findings NeedsHuman",
        ),
        ("a seat fails", |it| it.fails("gpt", FailureKind::Timeout).run(), Pending, "SeatFailed"),
        (
            "the judge fails, even at a nit",
            |it| {
                it.finds("gpt", &[claim(Nit, PATH, "total", "Vague")])
                    .fails("judge", FailureKind::Timeout)
                    .run()
            },
            Pending,
            "JudgeFailed",
        ),
        (
            "a seat may not see it",
            |it| {
                it.set_policy(&format!(
                    "{PANEL}[[restrict]]\npaths = [\"*.rs\"]\nallow = [\"claude\"]"
                ))
                .run()
            },
            Pending,
            "SeatBarred",
        ),
        (
            "the budget is spent",
            |it| it.set_policy(&format!("{PANEL}[budget]\ntokens_per_change = 500")).run(),
            Pending,
            "BudgetSpent Reviewing",
        ),
        (
            "an outsider's",
            |it| {
                it.snapshot.pull.branch = None;
                it.set_access("bob", Access::Outsider).run()
            },
            Pending,
            "Held",
        ),
        ("a role is owed", |it| it.set_policy(&format!("{PANEL}{LEAD}")).run(), Pending, "Owed"),
        ("an objection", |it| it.comment("dave", "/rally changes").run(), Changes, "Objected"),
        (
            "the gravest comes first",
            |it| it.fails("gpt", FailureKind::Timeout).comment("dave", "/rally changes").run(),
            Changes,
            "Objected SeatFailed",
        ),
        ("a binary file", |it| it.push(&[("lib.jar", "PK\n")]).run(), Pending, "Owed"),
        (
            "no CODEOWNERS",
            |it| it.set_policy(&format!("{PANEL}[gate]\ncodeowners = true")).run(),
            Pending,
            "NoCodeOwners",
        ),
        (
            "it breaks the policy",
            |it| it.edit_pinned(|pinned| pinned.policy_error = Some(fault())).run(),
            Changes,
            "BreaksPolicy",
        ),
        ("a broken policy", |it| it.run().set_policy("nonsense"), Unknown, "PolicyBroken"),
        ("closed", |it| it.run().end(PullState::Closed), Pending, "Closed"),
        ("merged after a pass", |it| it.run().end(PullState::Merged), Approved, ""),
    ];
    for (name, story, state, blockers) in rows {
        let mut scene = Scene::new(PANEL);
        story(&mut scene);
        assert_eq!((scene.state(), scene.blockers().as_str()), (state, blockers), "{name}");
        assert_eq!(scene.assessment().own_state, state, "{name}");
    }
}

#[test]
fn only_an_open_pull_request_that_has_passed_has_a_proof() {
    let mut scene = Scene::new(PANEL);
    assert_eq!(scene.assessment().verdict.proof().err(), Some(Shut::Pending));

    let proof = proof_of(scene.run());
    assert_eq!((proof.head(), proof.target().as_ref()), (&scene.snapshot.pull.head, "main"));

    assert!(scene.end(PullState::Merged).assessment().verdict.proof().is_err());
}

#[test]
fn a_merged_head_that_no_run_saw_has_not_passed() {
    let mut scene = Scene::new(PANEL);
    scene.run().push(&[(PATH, FIXED)]).end(PullState::Merged);
    assert_eq!(scene.state(), State::Pending);
}

#[test]
fn a_damaged_journal_is_unknown_whatever_it_holds() {
    let mut scene = Scene::new(PANEL);
    scene.run().comment("alice", "/rally override urgent").run();
    scene.snapshot.journal.damage = Some(Damage::TooLarge);

    let assessment = scene.assessment();
    assert_eq!((scene.state(), scene.blockers().as_str()), (State::Unknown, "Damaged"));
    assert!(assessment.overridden.is_none() && assessment.review.seats.is_empty());
}

#[test]
fn with_no_key_there_is_nobody_to_pass_it() {
    let mut scene = Scene::new("[review]\n");
    let names = ["claude", "gpt", "gemini", "judge"].map(AgentName::new);
    scene.snapshot.unready =
        names.map(|it| (it, Failure::new(FailureKind::Unready, "no key"))).into();
    assert_eq!(scene.run().blockers(), "NoReviewers");
}

#[test]
fn an_issue_never_passes_and_is_not_reviewed() {
    let mut scene = Scene::new(&format!("{PANEL}{LEAD}"));
    scene.snapshot.subject = Subject::Issue(Number(1));
    assert_eq!(scene.blockers(), "Issue");
    assert!(scene.assessment().tally.roles.is_empty());
}

#[test]
fn a_document_passes_by_its_approvals_and_then_stays_so() {
    let mut scene = Scene::new(PANEL);
    scene.snapshot.subject = Subject::Document(Slug::new("plan"));
    assert_eq!(scene.blockers(), "Owed");
    scene.comment("carol", "/rally approve").run();
    assert!(matches!(proof_of(&scene).basis(), Basis::Document(roles) if roles.len() == 1));
    assert!(proof::of_document(&Input::of(&scene.snapshot), &Tally::default()).is_err());

    let sealed = Sealed { roles: Vec::new(), approvers: vec![Login::new("carol")] };
    let record = scene.snapshot.decide(Entry::Sealed(sealed));
    scene.snapshot.journal.records.push(record);
    scene.set_access("carol", Access::Outsider);
    assert!(matches!(proof_of(&scene).basis(), Basis::Sealed(_)));
    assert!(scene.assessment().tally.roles.is_empty());
}

#[test]
fn the_proof_says_who_read_each_file_or_what_excused_it() {
    let mut scene = Scene::new(&format!(
        "{PANEL}bonus = [\"gemini\"]\nignore = [\"*.lock\"]\n{}",
        "[roles.docs]\nusers = [\"dave\"]\npaths = [\"*.rs\"]"
    ));
    scene.push(&[("a.lock", "1\n"), ("b.png", "2\n"), ("c.jar", "3\n")]).run();
    scene.comment("dave", "/rally approve").run();

    assert_eq!(
        covers(&scene),
        [
            "a.lock: Excused(Ignored)",
            "b.png: Excused(Media)",
            "c.jar: role unread files",
            "pay.rs: claude+gpt"
        ]
    );
}

#[test]
fn without_seats_a_skip_rule_or_a_person_covers_the_files() {
    let mut scene = Scene::new(&format!("{PANEL}[[skip]]\npaths = [\"*.rs\"]"));
    assert_eq!(covers(scene.run()), ["pay.rs: Skipped"]);

    let mut scene = Scene::new(LEAD);
    scene.run().comment("carol", "/rally approve").run();
    assert_eq!(covers(&scene), ["pay.rs: role lead"]);
    let proof = proof_of(&scene);
    let Basis::Reviewed { roles, .. } = proof.basis() else { panic!() };
    assert_eq!(roles[0].approvals, [sign_off(&scene, "carol")]);
}

#[test]
fn a_file_that_is_in_no_required_seats_scope_has_no_proof() {
    let mut scene = Scene::new(PANEL);
    scene.push(&[("other.rs", "other();\n")]).run();
    let input = Input::of(&scene.snapshot);
    let rally = Rally::of(&input).unwrap();
    let decide = |review: &ReviewStatus| {
        decision::decide(&input, Some(&rally), review, &Tally::default(), None)
    };
    let only_pay = Arc::new(Scope::of(rally.change, |file| file.path.to_string() == PATH));
    let mut review = ReviewStatus::of(&rally);

    review.seats[0].scope = only_pay.clone();
    assert_eq!(decide(&review).state(), State::Approved);
    review.seats[1].scope = only_pay;
    assert_eq!(decide(&review).blockers(), [Blocker::Unproven]);
}

#[test]
fn a_bonus_seat_is_waited_for_but_may_fail() {
    let mut scene = Scene::new(PANEL);
    scene.run().set_policy(&format!("{PANEL}bonus = [\"gemini\"]"));
    assert_eq!(
        scene.assessment().verdict.blockers(),
        [Blocker::Reviewing(vec![AgentName::new("gemini")])]
    );
    assert_eq!(scene.fails("gemini", FailureKind::Timeout).run().state(), State::Approved);
}

#[test]
fn a_finding_that_awaits_the_judge_holds_the_gate_and_a_hold_is_named_once() {
    for (rules, blockers) in [
        (PANEL.to_owned(), "Held"),
        (
            format!("{LEAD}[review]\nrequired = []\nbonus = [\"gpt\"]\njudge = \"judge\""),
            "Held Owed",
        ),
    ] {
        let mut scene = Scene::new(&rules);
        scene.finds("gpt", &[wrong_sign()]).fails("judge", FailureKind::Timeout).run();
        scene.snapshot.pull.draft = true;
        assert_eq!(scene.push(&[("other.rs", "other();\n")]).run().blockers(), blockers);
    }
    let mut scene = Scene::new(PANEL);
    let reviews = scene.finds("gpt", &[wrong_sign()]).start_run().plan();
    scene.execute(&reviews);
    assert_eq!(scene.blockers(), "Reviewing AwaitsJudge");
}

#[test]
fn the_proof_says_what_closed_each_finding_that_could_block() {
    let found = || {
        let mut scene = Scene::new(PANEL);
        scene.finds("claude", &[wrong_sign(), claim(Nit, PATH, "fn total", "Vague")]);
        scene
    };
    let mut scene = found();
    scene.run().comment("carol", "/rally waive F1 it is a rebate").run();
    assert_eq!(closures(&scene), [Closure::Waived(sign_off(&scene, "carol"))]);

    let mut scene = found();
    scene.judge_rules(|id| rejected(id, PATH, "tax: u32")).run();
    assert_eq!(
        closures(&scene),
        [Closure::Rejected(rejected(FindingId(1), PATH, "tax: u32").evidence.unwrap())]
    );

    let mut scene = found();
    scene
        .run()
        .push(&[(PATH, FIXED)])
        .finds("claude", &[])
        .judge_rules(|id| ruling(id, Decision::Fixed))
        .run();
    assert_eq!(closures(&scene), [Closure::Fixed(scene.snapshot.identity().unwrap().clone())]);

    let mut scene = found();
    scene.set_policy(&PANEL.replace("\"judge\"", "false")).run();
    assert_eq!(
        closures(scene.push(&[(PATH, FIXED)]).finds("claude", &[]).run()),
        [Closure::Withdrawn]
    );

    let mut scene = found();
    scene.finds("claude", &[wrong_sign(), claim(Grave, PATH, "price - tax", "Too low")]);
    scene.judge_rules(
        |id| if id.0 == 1 { rejected(id, PATH, "tax: u32") } else { duplicate_of(id, 1) },
    );
    assert_eq!(closures(scene.run())[1], Closure::Duplicate(FindingId(1)));
}

#[test]
fn an_override_clears_all_but_what_people_say_after_it() {
    let rules = format!("{PANEL}{LEAD}[triage]\nagent = \"gemini\"");
    let overridden = || {
        let mut scene = Scene::new(&rules);
        scene
            .snapshot
            .unready
            .insert(AgentName::new("gemini"), Failure::new(FailureKind::Unready, "no key"));
        scene.finds("gpt", &[wrong_sign()]).comment("dave", "/rally changes").run();
        scene
    };
    let note = |scene: &mut Scene| {
        scene.comment("carol", "blocking: it overflows").start_run().plan();
    };
    let mut scene = overridden();
    note(&mut scene);
    assert_eq!(scene.blockers(), "Findings BlockingNote Objected Owed");
    scene.comment("alice", "/rally override urgent").plan();
    assert!(
        matches!(proof_of(&scene).basis(), Basis::Overridden(by) if *by == sign_off(&scene, "alice"))
    );

    note(&mut scene);
    assert_eq!(scene.blockers(), "BlockingNote");
    scene.comment("dave", "/rally changes still no").plan();
    assert_eq!(scene.blockers(), "BlockingNote Objected");
    let Blocker::BlockingNote(id, _) = scene.assessment().verdict.blockers()[0] else { panic!() };
    assert_eq!(id, FindingId(3));

    // An override covers a note of its own second.
    scene.comment("carol", "blocking: it is slow").wait(-5);
    scene.comment("alice", "/rally override urgent").plan();
    assert_eq!(scene.blockers(), "");
}

#[test]
fn an_override_ends_the_review_and_opens_a_gate_whose_policy_is_broken() {
    let mut scene = Scene::new(PANEL);
    scene.start_run().plan();
    assert!(scene.assessment().is_busy());
    scene.comment("alice", "/rally override urgent").plan();
    assert!(!scene.assessment().is_busy());

    assert_eq!(scene.set_policy("nonsense").state(), State::Approved);
}

#[test]
fn under_a_broken_policy_an_objection_is_weighed_only_against_an_override() {
    let mut scene = Scene::new(PANEL);
    scene.run().comment("carol", "/rally changes not yet").run().set_policy("nonsense").run();
    assert!(scene.assessment().tally.objections.is_empty());

    scene.comment("alice", "/rally override urgent").run();
    assert_eq!(scene.comment("carol", "/rally changes still not").run().blockers(), "Objected");
}

#[test]
fn pull_requests_with_one_head_and_one_status_name_share_the_worst_state() {
    for (context, theirs, has_run, state, blockers) in [
        ("rallygate", State::Changes, true, State::Changes, "Sibling"),
        ("rallygate", State::Unknown, false, State::Unknown, "Sibling Reviewing"),
        ("rallygate", State::Pending, false, State::Pending, "Reviewing"),
        ("rallygate", State::Approved, true, State::Approved, ""),
        ("rallygate/sandbox", State::Changes, true, State::Approved, ""),
    ] {
        let mut scene = Scene::new(PANEL);
        if has_run {
            scene.run();
        }
        let own_state = scene.state();
        let (subject, context) = (Subject::Pull(Number(2)), Context::new(context));
        scene.snapshot.siblings.push(Sibling { subject, context, state: theirs });
        assert_eq!((scene.state(), scene.blockers().as_str()), (state, blockers));
        assert_eq!(scene.assessment().own_state, own_state);
    }
}

#[test]
fn a_target_that_is_not_gated_has_a_status_name_of_its_own() {
    let name = |scene: &Scene| scene.assessment().context.to_string();
    let mut scene = Scene::new(PANEL);
    assert_eq!(name(scene.run()), "rallygate");
    assert_eq!(name(scene.retarget("release").run()), "rallygate/release");
    assert_eq!(
        name(scene.set_policy(&format!("{PANEL}[gate]\nbranches = [\"release\"]"))),
        "rallygate"
    );
    assert_eq!(name(scene.run().set_policy("nonsense")), "rallygate", "the journal remembers");
    assert_eq!(name(scene.retarget("sandbox")), "rallygate/sandbox");
}

#[test]
fn the_gate_waits_for_the_roles_that_are_owed() {
    let mut scene = Scene::new(&format!("{PANEL}{LEAD}"));
    let owed: Vec<_> = scene.assessment().owed().map(|it| it.role.name.to_string()).collect();
    assert_eq!(owed, ["lead"]);
    assert_eq!(scene.comment("carol", "/rally changes").run().blockers(), "Objected");
}

#[test]
fn a_queues_commit_passes_only_if_each_member_has_passed_at_the_queued_head() {
    let member = |number, story: Story| {
        let mut scene = Scene::new(PANEL);
        story(&mut scene);
        let pull = Pull { subject: Subject::Pull(Number(number)), ..scene.snapshot.pull.clone() };
        let checked = (number != 8).then(|| (Oid::from_bytes(&[9; 20]), number != 7));
        QueueMember {
            pull,
            verdict: scene.assessment().verdict,
            grounds_hold: checked.into_iter().collect(),
        }
    };
    let members = [
        member(1, |it| it.run()),
        member(2, |it| it.run().end(PullState::Merged)),
        member(3, |it| it.comment("dave", "/rally changes").run()),
        member(4, |it| it.run().push(&[]).run()),
        member(5, |it| it.retarget("sandbox").run()),
        // The grounds of the one have changed in the queue, and those of the other were not checked.
        member(7, |it| it.run()),
        member(8, |it| it.run()),
    ];
    let (commit, head) = (Oid::from_bytes(&[9; 20]), members[0].pull.head.clone());
    assert!(
        members
            .iter()
            .all(|it| it.has_expired_on(&commit) == (it.pull.subject == Subject::Pull(Number(7))))
    );
    for (numbers, expected) in [
        (&[1, 2][..], Ok(1)),
        (&[3, 6, 1], Err(Shut::Changes)),
        (&[1, 4], Err(Shut::Pending)),
        (&[1, 5], Err(Shut::Pending)),
        (&[1, 6], Err(Shut::Pending)),
        (&[1, 7], Err(Shut::Changes)),
        (&[1, 8], Err(Shut::Pending)),
        (&[], Err(Shut::Pending)),
    ] {
        let queued = numbers.iter().map(|it| (Subject::Pull(Number(*it)), head.clone())).collect();
        let entry =
            QueueEntry { commit: commit.clone(), target: Branch::new("main"), members: queued };
        let proofs = queue::verdict(&entry, &members).map(|proof| match proof.basis() {
            Basis::Queued(proofs) if *proof.head() == commit => proofs.len(),
            other => panic!("{other:?}"),
        });
        assert_eq!(proofs, expected, "{numbers:?}");
    }
}

#[test]
fn the_proof_says_that_a_finding_left_with_its_file() {
    let mut scene = Scene::new(PANEL);
    scene.push(&[("child.rs", "child();\n")]).finds("claude", &[wrong_sign()]).run();
    scene.finds("claude", &[]).on_main(&[(PATH, FAULTY)]).run();
    assert_eq!(closures(&scene), [Closure::LeftTheChange]);
}

#[test]
fn of_two_verdicts_the_worse_counts_and_otherwise_the_first() {
    let shut = |blocker| Verdict::Blocked(vec![blocker]);
    let (pending, changes) = (Blocker::AwaitsJudge, Blocker::Findings(Vec::new()));
    for (first, second, kept) in [
        (&pending, &changes, &changes),
        (&changes, &pending, &changes),
        (&pending, &Blocker::NoReviewers, &pending),
    ] {
        assert_eq!(&shut(first.clone()).or_worse(shut(second.clone())).blockers()[0], kept);
    }
}

#[test]
fn a_blocker_awaits_a_person_unless_a_later_run_can_lift_it() {
    let gpt = || AgentName::new("gpt");
    let failure = || Failure { kind: FailureKind::Timeout, message: "it is slow".into() };
    let retry = |retry_at| RetryState { failure: failure(), retry_at };
    let later = Some(jiff::Timestamp::UNIX_EPOCH);
    let rows = [
        (Blocker::Reviewing(vec![gpt()]), false),
        (Blocker::AwaitsJudge, false),
        (Blocker::SeatFailed { seat: gpt(), retry: retry(later) }, false),
        (Blocker::JudgeFailed { judge: gpt(), retry: retry(later) }, false),
        (Blocker::SeatFailed { seat: gpt(), retry: retry(None) }, true),
        (Blocker::JudgeFailed { judge: gpt(), retry: retry(None) }, true),
        (Blocker::NoCodeOwners, true),
    ];
    let failures = rows.each_ref().map(|(blocker, _)| blocker.is_failure());
    assert_eq!(failures, [false, false, true, true, true, true, false]);
    for (blocker, awaits_person) in rows {
        assert_eq!(blocker.awaits_person(), awaits_person, "{blocker:?}");
    }
}

#[test]
fn a_pass_needs_its_grounds_checked_and_unchanged() {
    let mut scene = Scene::new(PANEL);
    assert_eq!(scene.move_target(0).run().blockers(), "");
    assert_eq!(scene.move_target(1).blockers(), "Unproven");
    scene.start_run().plan();
    assert_eq!(scene.blockers(), "Rechecking");
}
