//! Past a limit, the refusal names it and leaves a way through.

use serde_json::json;

use super::reasons;
use crate::support::models::{Reply, finding};
use crate::support::world::World;

const MIB: usize = 1 << 20;

fn overridden(world: &World) -> String {
    world.rallygate(&["run", "--json", "--command", "override I read it"]).finish().state()
}

#[test]
fn a_file_over_the_limit_is_named_and_the_rest_is_reviewed() {
    let world = World::local();
    let pr =
        world.open_pr("Add data", &[("data.csv", &"a".repeat(8 * MIB + 1)), ("a.rs", "one();\n")]);

    let run = world.run(&pr);

    assert_eq!(
        (run.state().as_str(), &run.result()["unreviewed"]),
        ("PENDING", &json!([{"path": "data.csv", "reason": "fileTooLarge"}]))
    );
    assert!(world.gpt.prompts()[0].contains("+ one();"));
    assert!(
        world.rallygate(&["status"]).finish().stdout.contains("data.csv (over the limit of 8 MiB")
    );
    assert_eq!(overridden(&world), "APPROVED");
}

#[test]
fn a_change_of_too_many_files_is_refused_before_a_model_is_called() {
    let world = World::local();
    let pr = world.open_pr("Add many files", &[("a.rs", "one();\n")]);
    let blob = world.checkout.git(&["rev-parse", "HEAD:a.rs"]);
    for names in (0..20_000).collect::<Vec<_>>().chunks(5000) {
        let entries: Vec<String> =
            names.iter().map(|name| format!("100644,{blob},f{name}")).collect();
        let flags = entries.iter().flat_map(|entry| ["--cacheinfo", entry]);
        world.checkout.git(&["update-index", "--add"].into_iter().chain(flags).collect::<Vec<_>>());
    }
    world.checkout.git(&["commit", "--quiet", "--message", "Add the rest"]);

    let run = world.run(&pr);

    assert_eq!((run.state().as_str(), world.model_calls()), ("PENDING", 0));
    assert!(reasons(&run).contains("limit of 20000 files or 32 MiB"), "{}", reasons(&run));
    let printed = world.rallygate(&["status"]).finish().stdout;
    assert!(printed.contains("not read: 20001 files (") && printed.len() < 1000, "{printed:.2000}");
    assert_eq!(overridden(&world), "APPROVED");
}

#[test]
fn a_diff_over_the_limit_is_refused_before_a_model_is_called() {
    let world = World::local();
    for name in ["a", "b", "c", "d", "e"] {
        world.checkout.write(name, name.repeat(7 * MIB));
    }
    let pr = world.open_pr("Add data", &[]);

    let run = world.run(&pr);

    assert_eq!((run.state().as_str(), world.model_calls()), ("PENDING", 0));
    assert!(reasons(&run).contains("32 MiB of diff"), "{run}");
}

#[test]
fn an_answer_over_a_limit_fails_its_seat() {
    let many = vec![finding("nit", "a.rs", 1, "one();", "Terse"); 201];
    let long = json!({"summary": "a".repeat(5 * MIB), "findings": []});
    for (answer, limit) in [(json!({"summary": "", "findings": many}), "200"), (long, "MiB")] {
        let world = World::local();
        let pr = world.open_pr("Add a step", &[("a.rs", "one();\n")]);
        world.gpt.replies(Reply::Text(answer.to_string()));

        let run = world.try_run(&pr).exits(1);

        assert_eq!(
            (run.state().as_str(), &run.result()["approvals"]),
            ("PENDING", &json!(["claude"]))
        );
        assert!(reasons(&run).contains(limit), "{run}");
    }
}

#[test]
fn a_journal_over_the_limit_is_unknown_until_it_is_reset() {
    let world = World::local();
    let pr = world.open_pr("Add a step", &[("a.rs", "one();\n")]);
    world.run(&pr);
    let file = world.checkout.git(&["ls-tree", "-r", "--name-only", "rallygate/journal"]);
    world.checkout.git(&["switch", "--quiet", "rallygate/journal"]);
    world.checkout.commit("Grow", &[(&file, &"\n".repeat(32 * MIB + 1))]);
    world.checkout.git(&["switch", "--quiet", &pr.branch]);

    let run = world.try_run(&pr).exits(1);
    assert_eq!(run.state(), "UNKNOWN");
    assert!(reasons(&run).contains("limit of 32 MiB"), "{run}");

    assert_eq!(
        world.rallygate(&["run", "--json", "--command", "reset too large"]).finish().state(),
        "APPROVED"
    );
}
