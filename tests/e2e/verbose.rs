//! `--verbose` shows the causes behind an error.

use crate::support::run::{Invocation, Outcome};
use crate::support::traffic::Traffic;

/// Runs `status` against a port that refuses every connection. The repository's name is also the
/// value of a secret variable.
fn status_of_unreachable_forge(flags: &[&str]) -> Outcome {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let repo = format!("http://{}/acme/hush-4417-hush", socket.local_addr().unwrap());
    let args = [&["status", "1", "--json", "--forge", "gitea", "--repo", &repo], flags].concat();
    let invocation = Invocation::new(&args, Traffic::default()).env("RALLYGATE_TOKEN", "dummy");
    invocation.env("DEPLOY_KEY", "hush-4417-hush").finish().exits(1)
}

fn causes(outcome: &Outcome) -> Vec<&str> {
    outcome.stderr.lines().filter_map(|line| line.strip_prefix("cause: ")).collect()
}

#[test]
fn causes_are_listed_down_to_the_system_error_and_hold_no_secret() {
    let outcome = status_of_unreachable_forge(&["--verbose"]);

    let causes = causes(&outcome);
    assert!(causes[0].contains("/api/v1/repos/acme/[secret]"), "{causes:?}");
    assert!(causes.last().unwrap().starts_with("Connection refused"), "{causes:?}");
    assert!(!outcome.stderr.contains("hush-4417"));
    let fields: Vec<_> = outcome.json()["error"].as_object().unwrap().keys().cloned().collect();
    assert_eq!(fields, ["code", "message", "hint"]);
}

#[test]
fn without_the_flag_an_error_is_its_message_and_its_hint() {
    let outcome = status_of_unreachable_forge(&[]);

    let labels: Vec<_> = outcome.stderr.lines().map(|line| &line[..6]).collect();
    assert_eq!(labels, ["error:", " hint:"]);
}

#[test]
fn the_cause_of_a_git_error_names_its_class() {
    let args = ["status", "--verbose", "--repo", "no-such-folder"];
    let outcome = Invocation::new(&args, Traffic::default()).finish().exits(2);

    assert!(causes(&outcome)[0].contains("code=NotFound"), "{}", outcome.stderr);
}
