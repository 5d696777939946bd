//! What the binary costs. Run it with `scripts/bench [NAME...] [ROUNDS]`.

#[expect(clippy::new_without_default, reason = "the harness is no library")]
#[path = "../../tests/e2e/support/mod.rs"]
pub mod support;

#[path = "../../tests/e2e/contract/change.rs"]
pub mod change;

mod audit;
mod comments;
mod context;
mod growth;
mod history;
mod local_peer;
mod measure;
mod odd_inputs;
mod peer;
mod people;
mod rally;
mod repository;
mod review;
mod scale;

use std::process::ExitCode;

/// Prints a table from this many rounds, and gives the targets that it missed.
type Benchmark = fn(usize) -> Vec<String>;

const ALL: [(&str, Benchmark); 16] = [
    ("review", review::report),
    ("rally", rally::report),
    ("sweep-github", scale::sweep_on_github),
    ("sweep-gitea", scale::sweep_on_gitea),
    ("people", people::report),
    ("history", history::report),
    ("monthly-budget", history::monthly_budget),
    ("growth", growth::report),
    ("odd-inputs", odd_inputs::report),
    ("audit", audit::report),
    ("comments", comments::report),
    ("large-change", scale::large_change),
    ("large-repository", repository::report),
    ("context", context::report),
    ("peer", peer::report),
    ("local-peer", local_peer::report),
];

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    if args.first().is_some_and(|flag| flag == measure::FLAG) {
        return measure::wrap(&args[1..]);
    }
    let (mut rounds, mut chosen) = (7, Vec::new());
    for arg in &args {
        match (ALL.iter().find(|(name, _)| name == arg), arg.parse()) {
            (Some(benchmark), _) => chosen.push(*benchmark),
            (None, Ok(count @ 1..)) => rounds = count,
            _ => {
                let names = ALL.map(|(name, _)| name).join(", ");
                eprintln!("error: `{arg}` is neither a number of rounds nor one of {names}");
                return ExitCode::from(2);
            }
        }
    }
    if chosen.is_empty() {
        chosen.extend(ALL.into_iter().filter(|(name, _)| !name.ends_with("peer")));
    }
    let missed: Vec<String> = chosen.iter().flat_map(|(_, benchmark)| benchmark(rounds)).collect();
    if missed.is_empty() {
        println!("\nEvery target is met.");
        return ExitCode::SUCCESS;
    }
    println!("\nMissed: {}.", missed.join("; "));
    ExitCode::FAILURE
}
