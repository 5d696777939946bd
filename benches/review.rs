//! What a review costs on a real Gitea. Run it with `scripts/bench [ROUNDS]`.

#[expect(clippy::new_without_default, reason = "the harness is no library")]
#[path = "../tests/e2e/support"]
pub mod support {
    pub mod checkout;
    pub mod forge;
    pub mod gitea;
    pub mod models;
    pub mod pull;
    pub mod run;
    pub mod server;
    pub mod traffic;
    pub mod world;
}

#[path = "../tests/e2e/contract/change.rs"]
pub mod change;

use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use support::gitea::Gitea;
use support::pull::Pull;
use support::world::World;

const MEASURE: &str = "--measure";
const COLUMNS: [&str; 5] =
    ["wall (s)", "CPU (s)", "peak RSS (MiB)", "journal pushes", "API requests"];
const DECIMALS: [usize; 5] = [2, 3, 1, 0, 0];
/// The most that a first review of 10 files may cost.
const TARGETS: Figures = [3.0, 0.25, 35.0, 4.0, 25.0];
/// How much longer three slow seats may take than one.
const SEATS_RATIO: f64 = 1.25;

/// In the order of [`COLUMNS`].
type Figures = [f64; 5];

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    match args.split_first() {
        Some((flag, command)) if flag == MEASURE => measure(command),
        Some((rounds, _)) => {
            report(rounds.parse().ok().filter(|n| *n > 0).expect("ROUNDS is 1 or more"))
        }
        None => report(7),
    }
}

fn report(rounds: usize) -> ExitCode {
    println!("| 10 files, median of {rounds} | {} |", COLUMNS.join(" | "));
    println!("|---|{}", "---:|".repeat(COLUMNS.len()));
    let (first, idle): (Vec<_>, Vec<_>) = (0..rounds).map(|_| review(2, Duration::ZERO)).unzip();
    let first = row("first review, two seats that answer at once", &first);
    row("the idle run after it", &idle);
    let slow =
        |seats| (0..rounds).map(|_| review(seats, Duration::from_secs(5)).0).collect::<Vec<_>>();
    let one = row("one seat whose model takes 5 s", &slow(1));
    let three = row("three seats whose models take 5 s each", &slow(3));

    let mut missed = Vec::new();
    for ((column, figure), target) in COLUMNS.iter().zip(first).zip(TARGETS) {
        if figure > target {
            missed.push(format!("{column} of a first review is over {target}"));
        }
    }
    if three[0] > one[0] * SEATS_RATIO {
        missed.push(format!("three seats take over {SEATS_RATIO} times as long as one"));
    }
    if missed.is_empty() {
        println!("\nEvery target is met.");
        return ExitCode::SUCCESS;
    }
    println!("\nMissed: {}.", missed.join("; "));
    ExitCode::FAILURE
}

/// Prints and gives each column's median.
fn row(name: &str, samples: &[Figures]) -> Figures {
    let medians: Figures = std::array::from_fn(|column| {
        let mut values: Vec<f64> = samples.iter().map(|sample| sample[column]).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    });
    let cells = medians.iter().zip(DECIMALS).map(|(value, decimals)| format!("{value:.decimals$}"));
    println!("| {name} | {} |", cells.collect::<Vec<_>>().join(" | "));
    medians
}

/// The first run on a new pull request in a new repository, and the run after it.
fn review(seats: usize, delay: Duration) -> (Figures, Figures) {
    let world = World::on(Gitea::start());
    let names: Vec<&str> =
        world.models()[..seats].iter().map(|model| model.takes(delay).name.as_str()).collect();
    world.set_policy(&format!("[review]\nrequired = {names:?}"));
    let pr = change::of_files(&world, 10);
    (run(&world, &pr), run(&world, &pr))
}

fn run(world: &World, pr: &Pull<'_>) -> Figures {
    let mut invocation = world.rallygate(&["run", "--check", &pr.target()]);
    let inner = &invocation.command;
    let mut outer = Command::new(std::env::current_exe().unwrap());
    outer.arg(MEASURE).arg(inner.get_program()).args(inner.get_args());
    outer.env_clear().envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    outer.current_dir(inner.get_current_dir().unwrap());
    invocation.command = outer;
    let outcome = invocation.spawn().finish_quietly().exits(0);
    let [wall, cpu, rss] = serde_json::from_str(outcome.stderr.lines().last().unwrap()).unwrap();
    [wall, cpu, rss, outcome.pushes() as f64, outcome.api_requests() as f64]
}

/// Runs a command and prints what it used. This is a small process of its own, because a child's
/// peak memory starts from its parent's.
fn measure(command: &[String]) -> ExitCode {
    let start = Instant::now();
    let status = Command::new(&command[0]).args(&command[1..]).status().unwrap();
    let wall = start.elapsed().as_secs_f64();
    // SAFETY: all zeros is a valid `rusage`, and `getrusage` only writes to it.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert_eq!(libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage), 0);
        usage
    };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let units_per_mib = if cfg!(target_os = "macos") { 1024.0 * 1024.0 } else { 1024.0 };
    let (cpu, rss) =
        (seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss as f64 / units_per_mib);
    eprintln!("\n[{wall}, {cpu}, {rss}]");
    if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
