//! An advisory gate reviews and comments, and holds nothing back.

use super::change::{faulty, fix};
use super::fix::has;
use crate::support::forge::State;
use crate::support::pull::Pull;
use crate::support::world::{PANEL, World};

contract!(it_posts_no_failure_and_never_under_the_gates_name);

const ADVISORY: &str = "[gate]\nmode = \"advisory\"\n[merge]\non_pass = true\n";

fn it_posts_no_failure_and_never_under_the_gates_name(world: &World) {
    let advice = |pr: &Pull<'_>| {
        let status = world.forge().status(pr.number, "rallygate-advisory").unwrap();
        assert_eq!((status.state, pr.status()), (State::Success, None));
        status.description
    };
    let role = "[roles.docs]\nusers = [\"carol\"]\npaths = [\"docs\"]\n";
    world.set_policy(&format!("{PANEL}{ADVISORY}{role}"));
    let pr = faulty(world);
    pr.push("Explain it", &[("docs/total.md", "It sums.\n")]);

    assert_eq!(world.run(&pr).state(), "CHANGES");
    assert_eq!(advice(&pr), "Advisory: it would need changes. F1 would block the merge.");
    let summary = pr.summary().body;
    has(
        &summary,
        &["advisory: it would need changes", "would need an approval for `docs`, from carol"],
    );
    assert!(!summary.contains("must") && !summary.contains("@carol"), "{summary}");
    world.run(&pr).wrote_nothing();

    world.checkout.git(&["rm", "--quiet", "docs/total.md"]);
    fix(world, &pr);
    assert_eq!(world.run(&pr).state(), "APPROVED");
    assert!(advice(&pr).starts_with("Advisory: it would pass") && pr.view().open);
    let doctor = world.rallygate(&["doctor"]).finish().stdout;
    has(&doctor, &["ok        gate: it is advisory"]);

    world.set_policy(&format!("{PANEL}typo = 1\n{ADVISORY}"));
    let other = world.open_pr("Add a note", &[("NOTES", "Elsewhere.\n")]);
    assert_eq!(world.try_run(&other).state(), "UNKNOWN");
    has(&advice(&other), &["no verdict"]);

    let calls = world.model_calls();
    world.set_policy(PANEL);
    world.run(&pr);
    assert_eq!((pr.state(), world.model_calls()), (Some(State::Success), calls));
}
