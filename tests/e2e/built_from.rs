//! The build script finds the hosted repository and commit that `init` pins by default.

use std::path::Path;
use std::process::Command;

use crate::support::checkout::{Checkout, git};

#[test]
fn only_a_commit_that_a_server_has_is_recorded_and_never_a_password() {
    let scratch = tempfile::TempDir::new().unwrap();
    let script = scratch.path().join("build-script");
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", concat!(env!("CARGO_MANIFEST_DIR"), "/build.rs"), "-o"]);
    assert!(rustc.arg(&script).status().unwrap().success());
    let built_from = |folder: &Path| {
        let mut command = Command::new(&script);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(folder);
        let printed = String::from_utf8(command.output().unwrap().stdout).unwrap();
        printed.rsplit_once("RALLYGATE_BUILT_FROM=").unwrap().1.trim().to_owned()
    };
    let checkout = Checkout::new();
    checkout.commit("Start", &[("vendor/rallygate/Cargo.toml", "")]);
    let head = checkout.git(&["rev-parse", "HEAD"]);
    assert_eq!(built_from(checkout.path()), "", "it has no origin");

    checkout.git(&["remote", "add", "origin", "https://ci:hunter2@git.test/acme/gate.git"]);
    assert_eq!(built_from(checkout.path()), "", "it was never pushed");

    checkout.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    assert_eq!(built_from(checkout.path()), format!("https://git.test/acme/gate.git@{head}"));
    assert_eq!(built_from(&checkout.path().join("vendor/rallygate")), "");

    let clone = scratch.path().join("clone");
    git(
        scratch.path(),
        &["clone", "--quiet", checkout.path().join(".git").to_str().unwrap(), "clone"],
    );
    assert_eq!(built_from(&clone), "", "its origin is a folder");

    // As `cargo install --git` leaves them.
    std::fs::write(clone.join(".cargo-ok"), "").unwrap();
    checkout.write(".git/FETCH_HEAD", format!("{head}\t\t'HEAD' of https://git.test/acme/fork\n"));
    assert_eq!(built_from(&clone), format!("https://git.test/acme/fork@{head}"));
}
