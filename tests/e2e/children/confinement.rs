//! What a child can and cannot reach. These need a kernel with Landlock, and fail without one.
#![cfg(target_os = "linux")]

use std::fs;

use tempfile::TempDir;

use super::*;

/// `can NAME COMMAND...` prints the name if the command succeeds.
const CAN: &str = r#"can() { if "${@:2}" >/dev/null 2>&1; then echo "$1"; fi; }"#;

#[test]
fn a_child_reaches_its_own_folders_and_nothing_of_ours() {
    let script = telling(&format!(
        r#"{CAN}
        us=$(awk '/^PPid/ {{ print $2 }}' /proc/$PPID/status)
        can system cat /etc/passwd
        can own-environment cat /proc/self/environ
        can write-export touch made
        can write-home touch ~/made
        can write-temp mktemp
        can listed cat "$OURS/tools/data"
        can see-us grep -q rallygate /proc/$us/comm
        can our-environment cat /proc/$us/environ
        can supervisors-environment cat /proc/$PPID/environ
        can token cat "$OURS/token"
        can checkout cat "$CHECKOUT/.git/HEAD"
        can checkout-by-proc cat /proc/$us/cwd/README.md
        can our-temp ls ~/../..
        can write-listed touch "$OURS/tools/made"
        can write-program touch "$(dirname "$0")/made"
        grep -E '^(CapEff|CapPrm|NoNewPrivs)' /proc/self/status"#
    ));
    let world = scripted(&script, "env = [\"OURS\", \"CHECKOUT\"]\nread = [\"~/tools\"]");
    let pull = world.open_pr("Change", CHANGE);
    let home = TempDir::new().unwrap();
    fs::create_dir(home.path().join("tools")).unwrap();
    for file in ["token", "tools/data"] {
        fs::write(home.path().join(file), "content").unwrap();
    }
    let mut run = run(&world, &pull).env("HOME", home.path()).env("OURS", home.path());
    run.command.current_dir(world.checkout.path());

    let seen = told(run.env("CHECKOUT", world.checkout.path()).finish());

    assert_eq!(
        seen,
        "system own-environment write-export write-home write-temp listed see-us \
         CapPrm: 0000000000000000 CapEff: 0000000000000000 NoNewPrivs: 1"
    );
}

#[test]
fn the_checkout_stays_hidden_inside_a_folder_that_may_be_read() {
    let runner = TempDir::new().unwrap();
    let root = runner.path().display();
    let script = telling(&format!(
        "{CAN}\nfor file in cache/tool jobs/other jobs/app/.git/config jobs/app/src/code; do \
         can $file cat {root}/$file; done"
    ));
    let world = scripted(&script, &format!("read = [\"{root}\"]"));
    let pull = world.open_pr("Change", CHANGE);
    for file in ["cache/tool", "jobs/other", "jobs/app/.git/config", "jobs/app/src/code"] {
        let path = runner.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "").unwrap();
    }
    let mut run = run(&world, &pull);
    run.command.current_dir(runner.path().join("jobs/app/src"));

    assert_eq!(told(run.finish()), "cache/tool jobs/other");
}

#[test]
fn the_repository_stays_hidden_when_a_flag_names_it() {
    let runner = TempDir::new().unwrap();
    let root = runner.path().display();
    let script = telling(&format!(
        "{CAN}\nfor file in tool app/README.md; do can $file cat {root}/$file; done"
    ));
    let world = scripted(&script, &format!("read = [\"{root}\"]"));
    let (pull, app) = (world.open_pr("Change", CHANGE), format!("{root}/app"));
    fs::write(runner.path().join("tool"), "").unwrap();
    world.checkout.git(&["clone", "--quiet", "--branch", "main", ".", &app]);
    world.checkout.git(&["-C", &app, "remote", "set-head", "origin", "main"]);
    let mut named = run(&world, &pull).without("RALLYGATE_REPO");
    named.command.args(["--repo", &app]);

    assert_eq!(told(named.finish()), "tool");

    // A blank flag leaves it to the variable.
    let mut blank = run(&world, &pull).env("RALLYGATE_REPO", &app);
    blank.command.args(["--repo", ""]);
    world.checkout.git(&["-C", &app, "branch", "--quiet", "-D", "rallygate/journal"]);
    assert_eq!(told(blank.finish()), "tool");
}

#[test]
fn the_rust_toolchain_on_our_path_works_with_no_setting() {
    let script = telling("cargo clippy --quiet --message-format short 2>&1 | head -1");
    let world = scripted(&script, "");
    let manifest = "[package]\nname = \"app\"\nedition = \"2021\"\n";
    let code = "pub fn has_none(list: &[u8]) -> bool {\n    list.len() == 0\n}\n";
    let pull =
        world.open_pr("Change", &[CHANGE[0], ("Cargo.toml", manifest), ("src/lib.rs", code)]);
    let mut run = run(&world, &pull);
    let toolchain = ["PATH", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"];
    run.command.envs(std::env::vars_os().filter(|(name, _)| toolchain.iter().any(|it| name == it)));

    let seen = told(run.finish());

    assert!(seen.starts_with("src/lib.rs:2:5: warning: length comparison to zero"), "{seen}");
}
