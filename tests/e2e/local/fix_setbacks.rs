//! Drafts that are sent back, and implementers that fail.

use super::fixes::run;
use super::reasons;
use crate::contract::change::{FIXED, PATH};
use crate::contract::fix::{FIXER, faulty, has, stage};
use crate::support::models::work::Fix;
use crate::support::world::World;

const DONE: &str = r#"echo '{"summary": "Add the tax"}'"#;
const MEND: &str = "sed 's/price - tax/price + tax/' src/pay.rs >new; mv new src/pay.rs";

/// A shell script as the implementer.
fn scripted(world: &World, script: &str, timeout: &str) {
    let agent =
        format!("[agents.sh]\ncommand = [\"sh\", \"-c\", {script:?}]\ntimeout = \"{timeout}\"\n");
    let restricted = "[[restrict]]\npaths = [\"vault/**\"]\nallow = [\"gpt\"]\n";
    stage(
        world,
        &[&FIXER.replace("gemini", "sh"), "protect = [\"/deploy\"]\n", &agent, restricted],
    );
}

#[test]
fn an_implementer_that_hangs_fails_says_nothing_or_changes_nothing_pushes_nothing() {
    for (script, timeout, says) in [
        (format!("{MEND}; sleep 600"), "1s", "sh timed out"),
        (format!("{MEND}; {DONE}; exit 3"), "5m", "sh failed"),
        (MEND.into(), "5m", "sh gave no valid answer"),
        (DONE.into(), "5m", "sh changed nothing"),
    ] {
        let world = &World::local();
        scripted(world, &script, timeout);
        let pr = faulty(world);
        let before = pr.head();

        let failed = run(world, &pr, &["--fix"]).exits(1);

        has(&reasons(&failed), &["No fix was pushed", says, "Still open: F1"]);
        assert_eq!((failed.state().as_str(), pr.head()), ("CHANGES", before));
        has(&world.rallygate(&["status", &pr.branch]).finish().exits(0).stdout, &[says]);
    }
}

#[test]
fn barred_edits_are_named_and_never_committed() {
    let world = &World::local();
    let barred =
        [".rallygate.toml", ".github/workflows/ci.yml", "deploy/run", "vault/key", "AGENTS.md"];
    let edits = barred.map(|path| format!("mkdir -p $(dirname {path}); echo '# x' >>{path}; "));
    let edits = format!("{}ln -sf ../elsewhere link", edits.concat());
    scripted(world, &format!("{MEND}; {edits}; {DONE}"), "5m");
    let pr = faulty(world);
    let before = pr.head();

    let failed = reasons(&run(world, &pr, &["--fix"]).exits(1));

    has(&failed, &[&barred[..], &["made an edit that is not allowed", "link"]].concat());
    assert_eq!(pr.head(), before);

    let once = format!("{MEND}; test -e ~/told || {{ touch ~/told; {edits}; }}; {DONE}");
    scripted(world, &once, "5m");
    assert_eq!(run(world, &pr, &["--fix"]).exits(0).state(), "APPROVED");
    assert_eq!(world.checkout.git(&["diff", "--name-only", &before, &pr.head()]), PATH);
}

#[test]
fn a_failing_check_goes_back_with_its_output_a_bounded_number_of_times() {
    let world = &World::local();
    let check = "echo \"key=$STUB_MODEL_KEY db=$DB_URL\"; grep -q 'price + tax' src/pay.rs";
    let checks =
        format!("checks = [[\"sh\", \"-c\", {check:?}]]\nenv = [\"DB_URL\"]\nretries = 1\n");
    stage(world, &[FIXER, &checks]);
    let wrong = Fix::writes(&[(PATH, "fn total() {}\n")]);
    world.gemini.fixes(&[wrong.clone(), wrong.clone(), wrong, Fix::writes(&[(PATH, FIXED)])]);
    let pr = faulty(world);
    let before = pr.head();
    let fix = || {
        let run = world.rallygate(&["run", "--json", "--fix", &pr.branch]);
        run.env("DB_URL", "db://app:hunter2@db").finish()
    };

    let failed = reasons(&fix().exits(1));

    has(&failed, &["could not make the checks pass", "exited with 1", "key= db=[secret]"]);
    has(&world.gemini.fix_prompts()[1], &["a check failed", "key= db=[secret]"]);
    assert_eq!((pr.head(), world.gemini.fix_calls()), (before.clone(), 2));

    assert_eq!(fix().exits(0).state(), "APPROVED");
    assert_eq!(world.checkout.git(&["rev-parse", &format!("{}^", pr.branch)]), before);
}

#[test]
fn a_request_that_lacked_the_key_is_served_by_the_first_run_that_has_it() {
    let world = &World::local();
    let own = world.gemini.policy().replace("agents.gemini", "agents.own");
    stage(world, &[&FIXER.replace("gemini", "own"), &own.replace("STUB_MODEL_KEY", "OWN_KEY")]);
    let pr = faulty(world);

    has(&reasons(&run(world, &pr, &["--command", "fix"]).exits(1)), &["is not set up", "OWN_KEY"]);

    let served = world.rallygate(&["run", "--check", &pr.branch]).env("OWN_KEY", "stub-own-key");
    has(&served.finish().exits(0).stdout, &["what it was given, in 1 commit"]);
}

#[test]
fn an_implementer_is_not_shown_a_change_to_paths_that_it_may_not_see() {
    let world = &World::local();
    stage(world, &[FIXER, "[[restrict]]\npaths = [\"src/**\"]\nallow = [\"claude\"]\n"]);

    let stopped = run(world, &faulty(world), &["--fix"]).exits(0);

    has(&reasons(&stopped), &["gemini may not see paths that this change touches"]);
    assert_eq!(world.gemini.calls(), 0);
}
