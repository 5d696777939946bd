//! What `doctor` says of roles and CODEOWNERS.

use super::{act, assert_says, set_roles};
use crate::doctor::failures;
use crate::support::forge::User;
use crate::support::world::World;

contract!(doctor_needs_no_key_for_roles_and_names_a_team_that_cannot_be_read);

fn doctor_needs_no_key_for_roles_and_names_a_team_that_cannot_be_read(world: &World) {
    let team = world.forge().make_team("security", &[User::Carol]);
    let policy = format!("[roles.security]\nteams = [\"{team}\"]\nusers = [\"outsider\"]\n");
    set_roles(world, &policy);
    let fine = act(world, User::Bot, &["doctor", "--json"]);
    assert!(failures(&fine).iter().all(|(name, _)| name == "gate"), "{fine}");
    assert_says(&fine.stdout, &["held by carol", "no verdict counts from outsider"]);

    set_roles(world, &policy.replace(&team, &format!("{team}-gone")));
    let broken = act(world, User::Bot, &["doctor"]).exits(1);
    assert_says(
        &broken.stdout,
        &[&format!("failed    role security: `@{team}-gone` cannot be read")],
    );
}

#[test]
fn doctor_reads_codeowners_and_is_healthy_without_agents() {
    let world = World::local();
    set_roles(&world, "[gate]\ncodeowners = true\n[roles.ops]\nusers = [\"dave\"]\n");
    let doctor = |code| act(&world, User::Bob, &["doctor"]).exits(code).stdout;
    assert_says(&doctor(1), &["CODEOWNERS: the policy asks for it", ".github/CODEOWNERS"]);

    world.commit_to_main("Name owners", &[(".github/CODEOWNERS", "* @acme/core\n!a @carol\n")]);
    assert_says(&doctor(1), &["line 2: ", "`@acme/core` cannot be read", "doctor: 2 problems"]);

    world.commit_to_main("Mend them", &[(".github/CODEOWNERS", "* @carol\n")]);
    assert_says(&doctor(0), &["it has 1 rule", "people alone decide", "doctor: healthy"]);
}
