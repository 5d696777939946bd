//! Notes: positions, quick actions, and which of them count.

use serde_json::json;

use super::{blocker, open_fee, stage};
use crate::support::forge::{Forge as _, State, User};
use crate::support::gitlab::Place;
use crate::support::models::finding;

const WAIVER: &str = "/rally waive F1 The total is never read.";

#[test]
fn positions_carry_the_numbers_of_their_sides_and_both_paths() {
    let (gitlab, world) = stage();
    let long = "one = 1\ntwo = 2\nthree = 3\nfour = 4\nfive = 5\nsix = 6\n";
    let before = "start()\ncheck(user)\npay(user)\n";
    world.commit_to_main("Add code", &[("pay.py", before), ("old.py", long)]);
    world.checkout.git(&["mv", "old.py", "new.py"]);
    let renamed = long.replace("six = 6", "six = 7");
    let files =
        [("fee.py", "fee = total / 0\n"), ("pay.py", "start()\npay(user)\n"), ("new.py", &renamed)];
    let pr = world.open_pr("Rework payments", &files);
    world.claude.finds(&[
        blocker(),
        finding("blocker", "pay.py", 2, "check(user)", "The check is gone"),
        finding("blocker", "pay.py", 2, "pay(user)", "Pays anyone"),
        finding("blocker", "new.py", 6, "six = 7", "Six is seven"),
    ]);

    world.run(&pr);

    let project = gitlab.project();
    let positions = project.notes_of(pr.number).filter_map(|note| note.position.as_ref());
    let place = |at: &serde_json::Value| {
        json!([at["old_path"], at["old_line"], at["new_path"], at["new_line"]])
    };
    let mut places: Vec<_> = positions.map(|at| place(at).to_string()).collect();
    places.sort();
    assert_eq!(
        places,
        [
            r#"["fee.py",null,"fee.py",1]"#,
            r#"["old.py",null,"new.py",6]"#,
            r#"["pay.py",2,"pay.py",null]"#,
            r#"["pay.py",3,"pay.py",2]"#,
        ]
    );
}

#[test]
fn a_refused_position_becomes_one_plain_note_that_is_resolved_with_its_finding() {
    let (gitlab, world) = stage();
    gitlab.project().collapsed.push("fee.py".into());
    let pr =
        world.open_pr("Add a fee", &[("fee.py", "fee = total / 0\n"), ("tax.py", "tax = -1\n")]);
    world.claude.finds(&[blocker(), finding("should", "tax.py", 1, "tax = -1", "Pays out")]);
    let stand_ins = || {
        let project = gitlab.project();
        let notes =
            project.notes_of(pr.number).filter(|note| note.body.contains("In `fee.py`, line 1:"));
        notes.map(|note| note.resolved).collect::<Vec<_>>()
    };

    world.run(&pr);
    world.run(&pr).wrote_nothing();
    assert_eq!((pr.threads().len(), stand_ins()), (1, vec![false]));

    pr.comment(User::Alice, &format!("{WAIVER}\n/rally waive F2 It is a refund."));
    world.run(&pr);
    world.run(&pr).wrote_nothing();
    assert_eq!(stand_ins(), [true]);
}

#[test]
fn a_thread_waits_for_a_diff_that_is_still_being_computed() {
    let (gitlab, world) = stage();
    let pr = open_fee(&world);
    world.claude.finds(&[blocker()]);
    gitlab.project().reads_without_diff = 5;

    world.run(&pr);

    assert_eq!(pr.threads().len(), 1);
}

#[test]
fn no_text_from_a_change_or_a_model_runs_a_quick_action() {
    let (gitlab, world) = stage();
    let pr = world
        .open_pr("Add a fee", &[("fee.py", "fee = total / 0\r\n/close\r\n```\r\n/merge  \r\n")]);
    let mut hostile = finding("blocker", "fee.py", 2, "/close", "/close");
    hostile["body"] = "/close\r\n\r\n/\rmerge\n```\n\n/approve \n\n".into();
    hostile["suggestion"] = "/draft\r\n```\r\n/close  ".into();
    world.claude.finds(&[hostile]);

    world.run(&pr);
    world.run(&pr).wrote_nothing();
    pr.comment(User::Alice, "/rally waive F1 /close");
    world.run(&pr);
    world.run(&pr).wrote_nothing();

    assert_eq!(pr.threads().len(), 1);
    assert!(gitlab.project().quick_actions.is_empty());
    pr.comment(User::Alice, "Done.\n/close");
    assert_eq!(gitlab.project().request(pr.number).state, "closed", "a bare one does run");
}

#[test]
fn internal_and_system_notes_are_neither_obeyed_nor_repeated() {
    let (gitlab, world) = stage();
    let pr = open_fee(&world);
    world.claude.finds(&[blocker()]);
    world.run(&pr);

    gitlab.project().write_note(pr.number, User::Alice, WAIVER, Place::Internal).unwrap();
    gitlab.project().system_note(pr.number, "/rally review");

    world.run(&pr).wrote_nothing();
}

#[test]
fn a_command_counts_behind_a_page_that_was_filtered_empty_and_as_a_reply() {
    let (gitlab, world) = stage();
    let pr = open_fee(&world);
    world.claude.finds(&[blocker()]);
    world.run(&pr);
    for _ in 0..200 {
        gitlab.project().system_note(pr.number, "mentioned in a confidential issue");
    }
    let question = pr.comment(User::Bob, "May I merge this?");
    let reply = gitlab.project().write_note(pr.number, User::Alice, WAIVER, Place::Under(question));
    gitlab.project().react(reply.unwrap());

    world.run(&pr);

    assert_eq!(pr.state(), Some(State::Success));
}

#[test]
fn an_edit_voids_a_command_and_a_reaction_does_not() {
    let (gitlab, world) = stage();
    let pr = open_fee(&world);
    world.claude.finds(&[blocker()]);
    world.run(&pr);

    let edited = pr.comment(User::Alice, "Looking.");
    gitlab.edit_comment(pr.number, edited, User::Alice, WAIVER);
    world.run(&pr);
    assert_eq!(pr.state(), Some(State::Failure));

    let liked = pr.comment(User::Alice, WAIVER);
    gitlab.project().react(liked);
    world.run(&pr);
    assert_eq!(pr.state(), Some(State::Success));
}

#[test]
fn a_summary_that_someone_replies_to_stays_the_summary() {
    let (gitlab, world) = stage();
    let pr = open_fee(&world);
    world.run(&pr);
    for note in pr.bot_comments() {
        gitlab
            .project()
            .write_note(pr.number, User::Bob, "Thanks.", Place::Under(note.id))
            .unwrap();
    }

    let outcome = world.run(&pr);

    assert!(!outcome.calls.iter().any(|call| call.is_api() && call.is_write()));
}

#[test]
fn a_confidential_issue_reaches_no_reviewer() {
    let (gitlab, world) = stage();
    let issue = gitlab.open_issue(User::Alice, "Fees", "Charge the embargoed rate.");
    let proposal = world.propose("Add a fee").described(&format!("Closes #{issue}"));
    let pr = proposal.open(&[("fee.py", "fee = 1\n")]);
    let seen = || world.claude.prompts().iter().any(|prompt| prompt.contains("embargoed"));

    gitlab.project().issues.get_mut(&issue).unwrap().confidential = true;
    world.run(&pr);
    assert!(!seen());

    gitlab.project().issues.get_mut(&issue).unwrap().confidential = false;
    pr.comment(User::Alice, "/rally review");
    world.run(&pr);
    assert!(seen());
}
