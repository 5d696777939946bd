//! Verdicts from reviews, comments and `verdict`, and the code that each belongs to.

use super::{
    LOGIN, SECURITY, act, assert_gate, assert_says, assert_summary, owed, said, set_roles, status,
};
use crate::support::forge::{Edit, State, User};
use crate::support::github::GitHub;
use crate::support::sweep::next_second;
use crate::support::world::World;

contract!(
    an_approval_survives_a_clean_rebase_and_no_other_rewrite,
    changes_outlive_a_push_until_a_holder_reaffirms,
    a_review_counts_only_for_the_commit_and_target_that_it_saw,
);

fn an_approval_survives_a_clean_rebase_and_no_other_rewrite(world: &World) {
    let git = |args: &[&str]| world.checkout.git(args);
    world.commit_to_main("Set the roles", &[(".rallygate.toml", SECURITY), ("limit.rs", "1\n")]);
    let pr = world.open_pr("Raise the limit", &[("limit.rs", "2\n")]);
    assert_gate(&act(world, User::Bot, &["run", "--json", &pr.target()]), "PENDING", &["security"]);
    assert_summary(
        &pr,
        &["an approval for `security`: @carol or @dave must approve", "`/rally approve "],
    );
    assert_says(&pr.status().unwrap().description, &["security (carol or dave)"]);

    pr.approve(User::Carol);
    world.commit_to_main("Add a note", &[("NOTES", "Elsewhere.\n")]);
    pr.rebase();
    assert_eq!(world.run(&pr).result()["approvals"][0], "security");
    assert_eq!(pr.state(), Some(State::Success));

    world.checkout.write("limit.rs", "3\n");
    git(&["commit", "--quiet", "--all", "--amend", "--no-edit"]);
    pr.force_push();
    assert_gate(&world.run(&pr), "PENDING", &["security"]);
    assert_eq!(pr.state(), Some(State::Pending));
    assert_summary(&pr, &["@carol must look again", "the code that it was given for has changed"]);

    let given = act(world, User::Dave, &["verdict", &pr.target(), "approve", "--json"]).exits(0);
    assert_eq!((given.state().as_str(), given.pushes()), ("APPROVED", 0));
    assert_gate(&world.run(&pr), "APPROVED", &[]);

    // The conflict is settled for the branch's own line, so the file ends up as it was approved.
    world.commit_to_main("Move the limit", &[("limit.rs", "9\n")]);
    git(&["rebase", "--quiet", "--strategy-option=theirs", "main", &pr.branch]);
    pr.force_push();
    assert_gate(&world.run(&pr), "PENDING", &["security"]);
    assert_summary(&pr, &["@carol and @dave must look again"]);
    assert_eq!(world.model_calls(), 0);
}

fn changes_outlive_a_push_until_a_holder_reaffirms(world: &World) {
    set_roles(world, SECURITY);
    let pr = world.open_pr("Check passwords", &LOGIN);
    pr.request_changes(User::Carol, "Too weak.");
    assert_eq!(world.run(&pr).result()["changes"][0], "security");
    assert_eq!(pr.state(), Some(State::Failure));

    pr.push("Hash them", &[("auth/login.rs", "check(hash(password))\n")]);
    next_second();
    pr.approve(User::Dave);
    assert_eq!(world.run(&pr).state(), "CHANGES");
    assert_summary(&pr, &["@carol asks for changes for `security`", "`/rally approve security "]);
    assert_eq!(owed(world, User::Carol), [format!("{} security", pr.number)]);

    let command =
        pr.comment(User::Dave, "/Rally  APPROVE Security\r\n\r\nBob wrote:\r\n> /rally changes");
    assert_gate(&world.run(&pr), "APPROVED", &[]);
    assert_eq!(world.forge().reactions(command).len(), 1);

    // Alice holds no role.
    let objection = pr.request_changes(User::Alice, "Not before the release.");
    assert_eq!(world.run(&pr).result()["changes"][0], "@alice");
    pr.dismiss(objection);
    if world.forge().has_pipelines() {
        // On GitLab that only removes the reviewer, which the author could do too.
        assert_eq!(status(world, &pr.target()).state(), "CHANGES");
        pr.approve(User::Alice);
    }
    assert_gate(&world.run(&pr), "APPROVED", &[]);
    assert_eq!(pr.state(), Some(State::Success));
}

fn a_review_counts_only_for_the_commit_and_target_that_it_saw(world: &World) {
    set_roles(world, &format!("[gate]\nbranches = [\"main\", \"next\"]\n{SECURITY}"));
    world.checkout.git(&["push", "--quiet", &world.forge().remote(User::Alice), "main:next"]);
    let pr = world.open_pr("Check passwords", &LOGIN);
    pr.approve(User::Carol);
    pr.approve(User::Outsider);
    pr.push("Skip the check", &[("auth/login.rs", "true\n")]);
    // Otherwise the records below could rest on a reading from before the push.
    world.forge().let_pass(std::time::Duration::from_secs(7));
    assert_gate(&world.run(&pr), "PENDING", &["security"]);
    assert_summary(
        &pr,
        &["given on another version", "outsider does not count: a verdict needs write"],
    );

    let approval = pr.approve(User::Dave);
    assert_gate(&world.run(&pr), "APPROVED", &[]);
    assert_summary(&pr, &["dave approved for `security`", "given on another version"]);
    pr.dismiss(approval);
    assert_gate(&world.run(&pr), "PENDING", &["security"]);
    assert_summary(&pr, &["it was dismissed"]);

    pr.approve(User::Carol);
    pr.edit(Edit::Target("next"));
    assert_gate(&world.run(&pr), "PENDING", &["security"]);
    assert_summary(&pr, &["it was given for a merge into `main`"]);
}

#[test]
fn a_review_of_a_version_that_no_run_saw_counts_for_no_other() {
    let world = &World::on(GitHub::start());
    set_roles(world, SECURITY);
    world.checkout.git(&["push", "--quiet", &world.forge().remote(User::Alice), "main:next"]);
    let pr = world.open_pr("Check passwords", &LOGIN);
    world.run(&pr);

    world.forge().traffic().advance_clock(std::time::Duration::from_secs(5));
    pr.edit(Edit::Target("next"));
    pr.approve(User::Carol);
    pr.edit(Edit::Target("main"));

    assert_gate(&world.run(&pr), "PENDING", &["security"]);
    assert_summary(&pr, &["given on another version"]);
}

#[test]
fn a_command_that_is_refused_gets_one_answer_and_changes_nothing() {
    let world = World::on(GitHub::start());
    set_roles(
        &world,
        "[roles.security]\nusers = [\"bob\", \"carol\", \"outsider\"]\nrequired = true\n",
    );
    let pr = world.open_pr("Check passwords", &LOGIN);
    let refused = [
        (User::Carol, "/rally approve", "the head may not be the one that you saw"),
        (User::Carol, "/rally approve 0123abc", "the head may not be the one that you saw"),
        (User::Bob, "/rally approve", "nobody gives a verdict on what they wrote"),
        (User::Outsider, "/rally approve", "it needs write access"),
        (User::Outsider, "/rally changes no", "it needs write access"),
        (User::Dave, "/rally approve security", "you do not hold that role"),
        (User::Carol, "/rally approve secuirty", "The roles are `security`"),
        (User::Carol, "/rally request legal", "The roles are `security`"),
        (User::Carol, "/rally request @outsider", "users with write access"),
        (User::Carol, "/rally override why not", "only a repository admin"),
        (User::Carol, "/rally aprove", "Did you mean `/rally approve`?"),
    ];
    for (user, command, _) in refused {
        pr.comment(user, command);
    }
    let command = format!("/rally approve {}", pr.head());
    let edited = pr.comment(User::Carol, "Reading it.");
    world.forge().edit_comment(pr.number, edited, User::Bob, &command);
    pr.comment(User::Carol, &format!("> {command}\n\n```\n{command}\n```"));
    pr.comment(User::Outsider, "/rally help");
    // The bot's clock is ahead, so nothing was announced before those comments.
    world.forge().traffic().advance_clock(std::time::Duration::from_secs(5));

    assert_gate(&world.run(&pr), "PENDING", &["security"]);
    let answers = said(&world, pr.number, "did nothing");
    let whys = refused.iter().map(|it| it.2).chain(["its comment was edited"]);
    assert_eq!(answers.len(), refused.len() + 1);
    answers.iter().zip(whys).for_each(|(answer, why)| assert_says(answer, &[why]));
    assert_eq!(said(&world, pr.number, "| Comment | Who | Does |").len(), 1);
    world.run(&pr).wrote_nothing();

    for (user, role, code) in
        [(User::Bob, "security", "unauthorized"), (User::Carol, "legal", "invalidInput")]
    {
        let refusal =
            act(&world, user, &["verdict", &pr.target(), "approve", "--role", role, "--json"]);
        assert_ne!(refusal.code, 0);
        assert_eq!(refusal.wrote_nothing().json()["error"]["code"], code);
    }

    let note = "Too weak.\n/rally approve";
    act(&world, User::Carol, &["verdict", &pr.target(), "changes", "--note", note]).exits(0);
    assert_eq!(world.run(&pr).state(), "CHANGES");
    let approval = pr.comment(User::Carol, "/rally approve");
    assert_gate(&world.run(&pr), "APPROVED", &[]);
    world.forge().delete_comment(pr.number, approval, User::Alice);
    assert_gate(&status(&world, &pr.target()), "APPROVED", &[]);
}

#[test]
fn verdicts_on_a_local_branch_go_by_the_login_or_the_name_in_git() {
    let world = World::local();
    set_roles(&world, SECURITY);
    let pr = world.open_pr("Check passwords", &LOGIN);
    let (branch, first) = (&pr.target(), pr.head());
    let asked = act(&world, User::Bob, &["status", branch]).exits(0);
    assert_says(
        &asked.stdout,
        &["carol or dave must run `rallygate verdict check-passwords approve"],
    );
    let own = act(&world, User::Bob, &["verdict", branch, "approve"]).exits(1);
    assert_says(&own.stderr, &["nobody gives a verdict on what they wrote"]);

    world.checkout.git(&["config", "user.name", "Carol"]);
    let verdict =
        |args: &[&str]| world.rallygate(&[&["verdict", branch, "--json"], args].concat()).finish();
    assert_eq!(verdict(&["approve"]).state(), "APPROVED");
    assert_eq!(verdict(&["changes", "--note", "On second thought"]).state(), "CHANGES");
    pr.push("Hash them", &[("auth/login.rs", "check(hash(password))\n")]);
    assert_eq!(
        verdict(&["approve", "--head", &first]).exits(1).json()["error"]["code"],
        "conflict"
    );
    assert_eq!(status(&world, branch).state(), "CHANGES");
    assert_eq!(verdict(&["Approve"]).state(), "APPROVED");
    assert_eq!(world.run(&pr).state(), "APPROVED");
}
