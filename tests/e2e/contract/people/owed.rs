//! What people owe: `needs-me`, reminders and `status --wait`.

use std::time::Duration;

use super::{LOGIN, SECURITY, act, assert_says, owed, said, set_roles};
use crate::support::branch::{Branch, JOURNAL};
use crate::support::forge::User;
use crate::support::github::GitHub;
use crate::support::run::wait_until;
use crate::support::world::World;

contract!(a_verdict_is_listed_and_reminded_of_until_it_exists);

const HOUR: Duration = Duration::from_secs(3600);

fn a_verdict_is_listed_and_reminded_of_until_it_exists(world: &World) {
    let role = |name, user| format!("[roles.{name}]\nusers = [\"{user}\"]\nrequired = true\n");
    set_roles(
        world,
        &format!(
            "[gate]\nremind_after = \"2h\"\n{}{}",
            role("legal", "carol"),
            role("ops", "dave")
        ),
    );
    let pr = world.open_pr("Check passwords", &LOGIN);
    let sweep_after = |hours: u32| {
        world.forge().traffic().advance_clock(HOUR * hours);
        world.sweep(&[]).exits(0);
        said(world, pr.number, "Reminder")
    };
    assert_eq!(owed(world, User::Carol), ["1 legal"]);
    assert_eq!(sweep_after(0), [""; 0]);
    assert_says(&sweep_after(3).concat(), &["@carol", "@dave", "`/rally approve "]);

    pr.approve(User::Carol);
    assert_eq!(owed(world, User::Carol), [""; 0]);
    assert_eq!(sweep_after(1).len(), 1);
    let [_, second] = &sweep_after(2)[..] else { panic!("{:?}", pr.bot_comments()) };
    assert!(second.contains("@dave") && !second.contains("@carol"), "{second}");
}

#[test]
fn needs_me_leaves_out_drafts_and_names_what_it_cannot_read() {
    let world = World::on(GitHub::start());
    set_roles(&world, SECURITY);
    let pulls = world.open_notes(2, false);
    let draft = world.propose("Try something").draft().open(&LOGIN);
    let listed = act(&world, User::Bot, &["needs-me", "--as", "@Carol"]).exits(0);
    assert_says(&listed.stdout, &["#1  security  Add note 1\n", "#2  security"]);
    assert_eq!(listed.stdout.lines().count(), 2);
    assert_eq!(act(&world, User::Bob, &["needs-me"]).exits(0).stdout, "bob owes no verdict.\n");

    draft.comment(User::Bob, "/rally request @carol");
    assert_eq!(owed(&world, User::Carol), ["1 security", "2 security", "3 @carol"]);

    world.run(&pulls[0]);
    Branch::fetch(&world, JOURNAL).rewrite(1, "{\n");
    let partial = act(&world, User::Dave, &["needs-me"]).exits(1);
    assert_says(&partial.stderr, &["#1: its tally is UNKNOWN"]);
    assert_says(&partial.stdout, &["#2  security"]);
}

#[test]
fn status_waits_for_a_verdict_or_for_its_time_to_run_out() {
    let world = World::on(GitHub::start());
    set_roles(&world, SECURITY);
    let pr = world.open_pr("Check passwords", &LOGIN);
    act(&world, User::Bob, &["status", "1", "--check", "--wait=1ms"]).exits(4);
    act(&world, User::Bob, &["status", "no-such-plan", "--wait"]).exits(1);

    let calls = || world.forge().traffic().calls();
    let looks = || calls().iter().filter(|it| it.body.contains("query Conversation")).count();
    let before = looks();
    let waiting = world.rallygate(&["status", "1", "--check", "--wait"]).spawn();
    wait_until("it looks a second time", || looks() > before + 1);
    pr.request_changes(User::Carol, "Too weak.");

    assert_says(&waiting.finish().exits(3).wrote_nothing().stdout, &["carol asks for changes"]);
}
