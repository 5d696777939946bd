//! Measures one run of the binary, and prints tables of medians.

use std::process::{Command, ExitCode};
use std::time::Instant;

use crate::support::run::Invocation;
use crate::support::world::World;

/// Makes this program [`wrap`] a command.
pub const FLAG: &str = "--measure";

pub const WALL: usize = 0;
pub const CPU: usize = 1;
pub const MEMORY: usize = 2;
pub const PUSHES: usize = 3;
pub const REQUESTS: usize = 4;
pub const WRITES: usize = 5;
pub const DOWNLOAD: usize = 6;
pub const ALL_REQUESTS: usize = 7;
/// Each with its decimals.
const COLUMNS: [(&str, usize); 8] = [
    ("wall (s)", 2),
    ("CPU (s)", 3),
    ("peak RSS (MiB)", 1),
    ("journal pushes", 0),
    ("API requests", 0),
    ("API writes", 0),
    ("git download (KiB)", 0),
    ("requests with git's", 0),
];

/// In the order of [`COLUMNS`].
pub type Figures = [f64; 8];

pub fn heading(title: &str, rounds: usize) {
    println!("\n| {title}, median of {rounds} | {} |", COLUMNS.map(|(name, _)| name).join(" | "));
    println!("|---|{}", "---:|".repeat(COLUMNS.len()));
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Prints and gives each column's median.
pub fn row(name: &str, samples: &[Figures]) -> Figures {
    let medians: Figures =
        std::array::from_fn(|column| median(samples.iter().map(|sample| sample[column])));
    let cells = medians.iter().zip(COLUMNS).map(|(value, (_, digits))| format!("{value:.digits$}"));
    println!("| {name} | {} |", cells.collect::<Vec<_>>().join(" | "));
    medians
}

/// A sentence for each column that is over its target in any of these.
pub fn misses(what: &str, samples: &[Figures], targets: &[(usize, f64)]) -> Vec<String> {
    let missed = targets.iter().filter(|(at, most)| samples.iter().any(|it| it[*at] > *most));
    missed.map(|(at, most)| format!("{} of {what} is over {most}", COLUMNS[*at].0)).collect()
}

/// The run must exit 0.
pub fn run(world: &World, args: &[&str]) -> Figures {
    invocation(world, world.rallygate(args))
}

/// The same for any program.
pub fn invocation(world: &World, mut invocation: Invocation) -> Figures {
    let inner = &invocation.command;
    let mut outer = Command::new(std::env::current_exe().unwrap());
    outer.arg(FLAG).arg(inner.get_program()).args(inner.get_args());
    outer.env_clear().envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    outer.current_dir(inner.get_current_dir().unwrap());
    invocation.command = outer;
    let traffic = world.hosted().map(|forge| forge.traffic().clone()).unwrap_or_default();
    let before = traffic.downloaded();
    let outcome = invocation.spawn().finish_quietly().exits(0);
    let [wall, cpu, rss] = serde_json::from_str(outcome.stderr.lines().last().unwrap()).unwrap();
    let writes = outcome.calls.iter().filter(|call| call.is_api() && call.is_write()).count();
    let [pushes, requests, writes, bytes] =
        [outcome.pushes(), outcome.api_requests(), writes, traffic.downloaded() - before]
            .map(|count| count as f64);
    [wall, cpu, rss, pushes, requests, writes, bytes / 1024.0, outcome.calls.len() as f64]
}

/// Runs a command and prints what it used. This is a small process of its own, because a child's
/// peak memory starts from its parent's.
pub fn wrap(command: &[String]) -> ExitCode {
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
