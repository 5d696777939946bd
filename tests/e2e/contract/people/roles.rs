//! Who holds a role, and when it is required.

use serde_json::json;

use super::{LOGIN, act, assert_gate, assert_says, assert_summary, owed, said, set_roles, status};
use crate::support::forge::{State, User};
use crate::support::github::GitHub;
use crate::support::gitlab::GitLab;
use crate::support::sweep::ONE_CALL;
use crate::support::world::World;

contract!(
    a_teams_role_follows_its_paths_and_its_present_members,
    each_codeowners_rule_that_is_touched_is_a_role,
);

fn a_teams_role_follows_its_paths_and_its_present_members(world: &World) {
    let team = world.forge().make_team("security", &[User::Carol, User::Dave]);
    let policy = format!("[roles.security]\nteams = [\"{team}\"]\npaths = [\"auth/**\"]\n");
    world.commit_to_main("Set the roles", &[(".rallygate.toml", &policy), LOGIN[0]]);
    world.checkout.git(&["mv", "auth/login.rs", "login.rs"]);
    let pr = world.open_pr("Move the login", &[]);
    pr.approve(User::Carol);
    assert_eq!(world.run(&pr).result()["approvals"], json!(["security"]));

    // The role's approval stays, but nobody has read the note.
    pr.push("Add a note", &[("NOTES", "Moved.\n")]);
    assert_gate(&world.run(&pr), "PENDING", &["any writer"]);
    pr.comment(User::Alice, &format!("/rally approve {}", pr.head()));
    assert_gate(&world.run(&pr), "APPROVED", &[]);

    world.forge().leave_team(&team, User::Carol);
    assert_gate(&world.run(&pr), "PENDING", &["security"]);
    assert_summary(&pr, &["@dave", "The approval of carol does not count"]);
    assert_eq!(pr.state(), Some(State::Pending));

    pr.comment(User::Dave, "/rally approve");
    assert_gate(&world.run(&pr), "APPROVED", &[]);
    world.forge().revoke_write(User::Dave);
    assert_gate(&status(world, &pr.target()), "PENDING", &["security"]);

    set_roles(world, &policy.replace(&team, &format!("{team}-gone")));
    assert_gate(&world.run(&pr), "PENDING", &["security"]);
    assert_summary(
        &pr,
        &["`security`, which nobody can give", "-gone` cannot be read", "`/rally override "],
    );
    let unknown = act(world, User::Carol, &["needs-me", "--json"]).exits(1);
    assert_eq!(unknown.json()["unknown"].as_array().unwrap().len(), 1);
}

fn each_codeowners_rule_that_is_touched_is_a_role(world: &World) {
    let team = world.forge().make_team("data", &[User::Dave]);
    let is_gitea = world.forge().variables().contains(&("RALLYGATE_FORGE", "gitea".into()));
    let (at, [auth, db, web]) = match (is_gitea, world.forge().has_pipelines()) {
        (true, _) => (".gitea", ["auth/.+", "db/.+", "web/.+"]),
        (_, true) => (".gitlab", ["/auth/", "/db/", "/web/"]),
        _ => (".github", ["/auth/", "/db/", "/web/"]),
    };
    let (at, owners) =
        (format!("{at}/CODEOWNERS"), format!("{auth} @carol\n{db} @{team}\n{web} @alice\n"));
    world.commit_to_main(
        "Name owners",
        &[(".rallygate.toml", "[gate]\ncodeowners = true\nguard_rules = false\n"), (&at, &owners)],
    );
    let (auth, db) = (format!("owners:{auth}"), format!("owners:{db}"));

    // The change's own CODEOWNERS has no say.
    let pr = world.open_pr("Store passwords", &[LOGIN[0], ("db/users.sql", "hash\n"), (&at, "")]);
    pr.approve(User::Carol);
    let run = world.run(&pr);
    assert_eq!(run.result()["required"], json!([auth, db]));
    assert_gate(&run, "PENDING", &[&db]);

    pr.comment(User::Dave, &format!("/rally approve {db}"));
    pr.comment(User::Bob, "/rally request @alice");
    assert_gate(&world.run(&pr), "PENDING", &["@alice"]);
    assert_says(&said(world, pr.number, "bob asks for a review").concat(), &["@alice is asked"]);

    pr.push("Salt them", &[("db/users.sql", "hash, salt\n")]);
    assert_gate(&world.run(&pr), "PENDING", &[&db, "@alice"]);
    assert_summary(&pr, &["carol approved for", "@dave must look again"]);
}

#[test]
fn each_gitlab_section_counts_its_own_approvals() {
    let world = World::on(GitLab::start());
    let owners = "[Auth][2] @carol @dave @bob\n/auth/\n\n[Lead]\n* @alice\n\n^[Wording]\n* @dave\n";
    set_roles(&world, "[gate]\ncodeowners = true\n");
    let pr = world.open_pr("Check passwords", &LOGIN);
    pr.approve(User::Carol);
    pr.approve(User::Bob);
    assert_eq!(world.run(&pr).state(), "PENDING");
    assert_summary(&pr, &["the default branch has no such file"]);

    world.commit_to_main("Name owners", &[("CODEOWNERS", owners)]);
    assert_gate(&world.run(&pr), "PENDING", &["owners:Auth:/auth/", "owners:Lead:*"]);
    assert_summary(&pr, &["`Auth:/auth/` in CODEOWNERS: @dave must", "the change is their own"]);

    pr.approve(User::Dave);
    pr.comment(User::Alice, "/rally approve owners:lead:*");
    assert_gate(&world.run(&pr), "APPROVED", &[]);
}

#[test]
fn a_request_adds_a_role_and_one_person_may_meet_two() {
    let github = GitHub::start();
    let world = World::on(github.clone());
    set_roles(
        &world,
        "[roles.legal]\nusers = [\"carol\"]\n[roles.ops]\nusers = [\"carol\", \"dave\"]\n",
    );
    let pr = world.open_pr("Check passwords", &LOGIN);
    // The forge's own requests add no requirement.
    github.request_team_review(pr.number, &world.forge().make_team("core", &[User::Carol]));
    world.forge().request_review(pr.number, User::Dave);
    assert_gate(&world.run(&pr), "PENDING", &["any writer"]);
    assert_eq!(owed(&world, User::Dave), ["1 any writer"]);

    act(&world, User::Bob, &["request", &pr.target(), "--reviewer", "Legal,ops"]).exits(0);
    pr.comment(User::Carol, "/rally approve ops");
    assert_gate(&world.run(&pr), "PENDING", &["legal"]);
    assert_says(
        &said(&world, pr.number, "bob asks for a review").concat(),
        &["an approval for `legal`: @carol"],
    );

    pr.comment(User::Carol, "/rally changes legal name the licence");
    let objected = status(&world, &pr.target()).result();
    assert_eq!(
        (&objected["changes"], &objected["approvals"]),
        (&json!(["legal"]), &json!(["ops"]))
    );
    pr.approve(User::Carol);
    assert_eq!(world.run(&pr).result()["approvals"], json!(["legal", "ops"]));
    assert_eq!(pr.status().unwrap().description, "Approved by carol");
}

#[test]
fn a_role_that_only_the_author_holds_is_reported_and_needs_an_override() {
    let world = World::local();
    set_roles(&world, "[roles.security]\nusers = [\"bob\"]\nrequired = true\n");
    let pr = world.open_pr("Check passwords", &LOGIN);

    let other = act(&world, User::Carol, &["verdict", &pr.target(), "approve", "--check"]).exits(4);

    assert_says(
        &other.stdout,
        &["`security`, which nobody can give", "override", "carol does not count"],
    );
    act(&world, User::Alice, &["run", &pr.target(), "--check", "--command", "override alone"])
        .exits(0);
}

#[test]
fn a_sweep_reads_settled_pull_requests_again_when_codeowners_changes() {
    let world = World::on(GitHub::start());
    world.set_policy(&format!("{ONE_CALL}[gate]\ncodeowners = true\n"));
    world.commit_to_main("Name the owners", &[("CODEOWNERS", "/unused @carol\n")]);
    let pulls = world.open_notes(4, false);
    assert_eq!(world.settle().subjects("suppressed").len(), 1);

    world.commit_to_main("Own everything", &[("CODEOWNERS", "* @carol\n")]);
    world.sweep(&[]).exits(0);

    for pr in &pulls {
        assert_eq!(pr.state(), Some(State::Pending));
    }
}
