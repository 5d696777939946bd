//! A policy that extends a file in another repository.

use super::change::sound;
use super::fix::has;
use crate::support::forge::State;
use crate::support::github::{FULL, GitHub};
use crate::support::shared_policy::SharedPolicy;
use crate::support::sweep::ONE_CALL;
use crate::support::world::World;

contract!(a_change_to_the_base_is_a_change_of_policy);
contract!(on github: a_change_that_names_a_new_base_shows_nothing_of_it);

const ROLE: &str = "[roles.security]\nusers = [\"carol\"]\nrequired = true\n";

fn a_change_to_the_base_is_a_change_of_policy(world: &World) {
    let shared = SharedPolicy::beside(world, ONE_CALL);
    shared.checkout.git(&["tag", "--annotate", "--message=First", "v1"]);
    shared.push("v1");
    world.set_policy_file(&shared.extends("base.toml"));
    let pr = sound(world);
    world.settle();
    assert_eq!(pr.state(), Some(State::Success));

    shared.write("base.toml", &world.policy(&format!("{ONE_CALL}{ROLE}")));
    world.sweep(&[]).exits(0);
    assert_eq!((pr.state(), world.model_calls()), (Some(State::Pending), 1));

    let first = shared.checkout.git(&["rev-parse", "main~"]);
    for pinned in ["v1", &first] {
        world.set_policy_file(&shared.extends(&format!("base.toml@{pinned}")));
        assert_eq!(world.run(&pr).state(), "APPROVED");
    }

    world.set_policy_file("extends = \"acme/missing:base.toml\"");
    assert_eq!(world.try_run(&pr).exits(1).state(), "UNKNOWN");
    has(
        &pr.summary().body,
        &["cannot read the base acme/missing:base.toml", "reaches no other private"],
    );
    assert!(matches!(pr.state(), Some(State::Error | State::Failure)));
}

fn a_change_that_names_a_new_base_shows_nothing_of_it(world: &World) {
    let shared = SharedPolicy::beside(world, ONE_CALL);
    shared.write("secrets.toml", "hunter2 = true\n");
    shared.write("other.toml", &world.policy(&format!("{ONE_CALL}ignore = [\"hunter2\"]\n")));
    world.set_policy_file(&shared.extends("base.toml"));

    for (file, state, says) in
        [("secrets", "CHANGES", "is not valid"), ("other", "PENDING", "`review.ignore` changes")]
    {
        let pr =
            world.open_pr(file, &[(".rallygate.toml", &shared.extends(&format!("{file}.toml")))]);
        let run = world.run(&pr);
        assert_eq!(run.state(), state);
        has(&pr.summary().body, &[says]);
        assert!(!format!("{}{}", pr.summary().body, run.stdout).contains("hunter2"));
    }
}

#[test]
fn on_github_an_app_reaches_the_base_and_a_workflows_own_token_is_told_that_it_cannot() {
    let github = GitHub::start();
    let world = World::on(github.clone());
    world.set_policy_file(&SharedPolicy::beside(&world, ONE_CALL).extends("base.toml"));
    let status = || world.rallygate(&["status", "--json", "1"]);
    sound(&world);

    let job = status().env("RALLYGATE_TOKEN", github.actions_token(FULL)).finish().exits(1);
    has(&job.stdout, &["UNKNOWN", "workflow's own token reaches no other private repository"]);

    let (id, key) = github.app(true);
    let app = status().env("RALLYGATE_APP_ID", id).env("RALLYGATE_APP_KEY", key).finish().exits(0);
    assert_eq!(app.result()["required"], serde_json::json!(["claude"]));
}
