//! Records the repository and commit that the binary is built from, as `URL@COMMIT`, for
//! `rallygate init`. The value is empty where the commit is not known to be at that URL.

use std::path::Path;
use std::process::Command;

const VARIABLE: &str = "RALLYGATE_BUILT_FROM";

fn main() {
    println!("cargo::rerun-if-env-changed={VARIABLE}");
    let given = std::env::var(VARIABLE).ok().filter(|value| !value.is_empty());
    let built_from = given.or_else(of_checkout).unwrap_or_default();
    println!("cargo::rustc-env={VARIABLE}={}", without_login(&built_from));
}

fn of_checkout() -> Option<String> {
    // A copy of the sources may lie inside some other repository.
    if !Path::new(".git").exists() {
        return None;
    }
    watch("config");
    let origin = git(&["config", "--get", "remote.origin.url"])?;
    watch("logs/HEAD");
    let url = if Path::new(".cargo-ok").exists() {
        // `cargo install --git` clones from a local copy, which knows where it was fetched from.
        let copy = Path::new(origin.trim_start_matches("file://"));
        let fetched = std::fs::read_to_string(copy.join("FETCH_HEAD")).ok()?;
        fetched.lines().next()?.split_whitespace().next_back()?.to_owned()
    } else {
        git(&["for-each-ref", "--contains", "HEAD", "refs/remotes/origin"])?;
        origin
    };
    let is_hosted = url.contains(':') && !url.starts_with("file:");
    is_hosted.then_some(format!("{url}@{}", git(&["rev-parse", "HEAD"])?))
}

/// Has cargo run this again when that file of the repository changes.
fn watch(name: &str) {
    let path = git(&["rev-parse", "--git-path", name]).filter(|path| Path::new(path).exists());
    if let Some(path) = path {
        println!("cargo::rerun-if-changed={path}");
    }
}

/// What git prints. `None` if it is missing, fails or prints nothing.
fn git(args: &[&str]) -> Option<String> {
    let output = Command::new("git").args(args).output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?.trim().to_owned();
    (output.status.success() && !text.is_empty()).then_some(text)
}

/// A CI job's clone has its token in the URL.
fn without_login(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let authority = rest.split('/').next().unwrap_or_default();
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}
