//! `doctor` finds what would keep the gate from working, and writes nothing.

use super::change::sound;
use crate::doctor::{checkup, failures};
use crate::support::world::World;

contract!(
    doctor_is_healthy_only_once_the_status_is_required,
    doctor_says_that_a_read_only_bot_cannot_push,
    doctor_names_a_token_that_is_refused,
);

fn doctor_is_healthy_only_once_the_status_is_required(world: &World) {
    let open = checkup(world.rallygate(&["doctor", "--json"])).exits(1);
    let [(name, said)] = &failures(&open)[..] else { panic!("{open}") };
    assert_eq!(name, "gate");
    assert!(said.contains("is not required") && said.contains("under Settings >"), "{said}");
    assert_eq!(world.models().map(|model| model.calls()), [1; 4]);

    world.forge().protect("main");
    world.run(&sound(world));

    let healthy = checkup(world.rallygate(&["doctor"])).exits(0);
    assert!(healthy.stdout.ends_with("\ndoctor: healthy\n"));
    assert!(healthy.stdout.contains("holds 1 readable journal"));
    assert!(healthy.stdout.contains("ok        journal: the rules for `rallygate/journal` admit"));
}

fn doctor_says_that_a_read_only_bot_cannot_push(world: &World) {
    world.forge().protect("main");
    world.forge().make_bot_read_only();

    let outcome = checkup(world.rallygate(&["doctor", "--json"])).exits(1);

    let failures = failures(&outcome);
    assert!(failures.iter().all(|(name, said)| name == "token" && said.contains("that can push")));
}

fn doctor_names_a_token_that_is_refused(world: &World) {
    let stale = world.rallygate(&["doctor"]).env("RALLYGATE_TOKEN", "an-expired-token");

    let outcome = checkup(stale).exits(1);

    assert!(outcome.stdout.contains("fix: set RALLYGATE_TOKEN"));
    assert!(outcome.stdout.ends_with("doctor: 1 problem\n"));
    assert!(!outcome.stdout.contains("an-expired-token"));
}
