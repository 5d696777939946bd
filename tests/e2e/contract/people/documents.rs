//! Reviews of documents, on an issue and in the local journal alone.

use std::time::Duration;

use super::{act, assert_gate, assert_says, owed, said, set_roles, status};
use crate::support::branch::{Branch, JOURNAL};
use crate::support::forge::User;
use crate::support::github::GitHub;
use crate::support::run::Outcome;
use crate::support::world::World;

contract!(a_document_is_requested_once_and_settled_for_good);

const ROLES: &str =
    "[roles.legal]\nusers = [\"carol\"]\n[roles.ops]\nusers = [\"dave\", \"bob\"]\n";
const SLUG: &str = "billing-plan";
const URL: &str = "https://example.com/plan?v=2";

fn request(world: &World, user: User, title: &str, roles: &str) -> Outcome {
    act(world, user, &["request", title, "--of", URL, "--reviewer", roles, "--json"])
}

fn a_document_is_requested_once_and_settled_for_good(world: &World) {
    set_roles(world, ROLES);
    let forge = world.forge();
    request(world, User::Outsider, "Billing plan", "legal").exits(1).wrote_nothing();
    let asked = request(world, User::Bob, "Billing plan", "legal,ops").exits(0);
    assert_gate(&asked, "PENDING", &["legal", "ops"]);
    let [issue] = &forge.issues()[..] else { panic!("{:?}", forge.issues()) };
    assert_says(
        &issue.body,
        &[URL, "@carol must comment `/rally approve`", "@dave", "verdict billing-plan"],
    );
    let again = request(world, User::Alice, "billing  PLAN!", "ops").exits(1).wrote_nothing();
    assert_says(&again.stdout, &["already exists"]);
    assert_eq!(owed(world, User::Carol), ["billing-plan legal"]);

    forge.comment(issue.number, User::Bob, "/rally approve");
    forge.comment(issue.number, User::Carol, "/rally changes name the tax");
    act(world, User::Dave, &["verdict", SLUG, "approve"]).exits(0);
    assert_eq!(world.sweep(&[]).exits(0).state(), "CHANGES");
    assert_says(&said(world, issue.number, "CHANGES").concat(), &["name the tax", "dave approved"]);

    world.commit_to_main("Go on", &[("NOTES", "Meanwhile.\n")]);
    forge.comment(issue.number, User::Carol, "/rally approve");
    forge.comment(issue.number, User::Dave, "/rally changes too late");
    assert_eq!(act(world, User::Bot, &["run", SLUG, "--json"]).exits(0).state(), "APPROVED");
    assert!(!forge.issue(issue.number).open);
    assert_eq!(
        said(world, issue.number, "from dave did nothing: this review is APPROVED").len(),
        1
    );

    forge.revoke_write(User::Carol);
    let late = act(world, User::Dave, &["verdict", SLUG, "changes"]).exits(1).wrote_nothing();
    assert_says(&late.stderr, &["settled for good"]);
    assert_gate(&status(world, SLUG), "APPROVED", &[]);
}

#[test]
fn a_documents_issue_gets_reminders_and_only_a_writers_issue_counts() {
    let world = World::on(GitHub::start());
    set_roles(&world, ROLES);
    let forge = world.forge();
    request(&world, User::Bob, "Billing plan", "legal").exits(0);
    let body = forge.issue(1).body.replace(SLUG, "free-plan");
    let copy = forge.open_issue(User::Outsider, "Free plan", &body);
    forge.label_issue(copy, User::Alice, "rallygate");
    assert_eq!(status(&world, "free-plan").exits(1).state(), "UNKNOWN");

    world.settle();
    forge.traffic().advance_clock(Duration::from_secs(25 * 3600));
    world.settle();
    let [reminder] = &said(&world, 1, "Reminder")[..] else { panic!("{:?}", forge.comments(1)) };
    assert_says(reminder, &["@carol"]);
    assert_eq!(forge.comments(copy), []);

    forge.comment(1, User::Carol, "/rally approve");
    let home = forge.variables().into_iter().find(|it| it.0 == "RALLYGATE_REPO").unwrap().1;
    let url = format!("{home}/issues/1");
    assert_eq!(act(&world, User::Bot, &["run", &url, "--json"]).exits(0).state(), "APPROVED");

    let journal = Branch::fetch(&world, JOURNAL);
    let path = journal.checkout.git(&["ls-files", "documents"]);
    journal.checkout.commit("Damage it", &[(&path, &format!("{}{{\n", journal.read(&path)))]);
    journal.force_push();
    assert_eq!(status(&world, SLUG).exits(1).state(), "UNKNOWN");
}

#[test]
fn agents_that_share_a_repository_review_a_document_through_its_journal() {
    let world = World::local();
    set_roles(&world, ROLES);
    assert_eq!(status(&world, SLUG).exits(1).state(), "UNKNOWN");
    assert_says(
        &request(&world, User::Bob, "Billing plan", "leagl").stdout,
        &["`legal` and `ops`"],
    );
    assert_says(&request(&world, User::Bob, "2025", "legal").stdout, &["invalidInput"]);
    assert_says(&request(&world, User::Bob, "Main", "legal").exits(1).stdout, &["conflict"]);

    let ask = |user: &str| {
        let args =
            ["request", "Billing plan", "--of", "docs/plan.md", "--reviewer", "legal", "ops"];
        world.rallygate(&args).env("RALLYGATE_LOGIN", user).spawn()
    };
    let mut rivals = [ask("bob"), ask("bob")].map(|it| it.finish());
    rivals.sort_by_key(|it| it.code);
    let [first, second] = rivals;
    assert_says(
        &first.exits(0).stdout,
        &["carol must run `rallygate verdict billing-plan approve"],
    );
    assert_says(&second.exits(1).stderr, &["already exists"]);
    let waiting = world.rallygate(&["status", "review:billing-plan", "--wait", "--check"]).spawn();

    assert_eq!(owed(&world, User::Dave), ["billing-plan ops"]);
    act(&world, User::Bob, &["verdict", SLUG, "approve"]).exits(1);
    act(&world, User::Dave, &["verdict", SLUG, "approve", "--check"]).exits(4);
    assert_eq!(owed(&world, User::Dave), [""; 0]);
    act(&world, User::Bob, &["request", SLUG, "--reviewer", "@alice"]).exits(0);
    act(&world, User::Carol, &["verdict", SLUG, "approve", "--role", "legal", "--check"]).exits(4);
    world.checkout.git(&["branch", SLUG]);
    assert_says(
        &act(&world, User::Alice, &["verdict", SLUG, "approve"]).exits(1).stderr,
        &["both"],
    );
    act(&world, User::Alice, &["verdict", "review:billing-plan", "approve", "--check"]).exits(0);
    world.checkout.git(&["branch", "--delete", SLUG]);
    assert_says(&waiting.finish().exits(0).stdout, &["APPROVED", "settled for good"]);

    set_roles(&world, "[roles.legal]\nusers = [\"erin\"]\n");
    act(&world, User::Carol, &["verdict", SLUG, "changes"]).exits(1);
    assert_gate(&status(&world, SLUG), "APPROVED", &[]);
    assert_says(
        &act(&world, User::Bob, &["log", SLUG]).exits(0).stdout,
        &["alice", "docs/plan.md"],
    );
}
