//! What a small change costs in a large repository on Gitea, beside a plain clone.

use std::fmt::Write as _;

use tempfile::TempDir;

use crate::measure::{self, DOWNLOAD, Figures, row};
use crate::support::checkout::{fast_import, git, git_command};
use crate::support::forge::{NewPull, User};
use crate::support::gitea::Gitea;
use crate::support::world::World;

/// Files and commits, unless `RALLYGATE_BENCH_SIZE` gives another number.
const SIZE: usize = 50_000;
/// How many commits the target has gained since each change left it.
const BEHIND: usize = 10;
/// The most that a run may download, as a share of a clone: without a checkout, and with one.
const SHARES: [f64; 2] = [0.5, 0.05];

pub fn report(rounds: usize) -> Vec<String> {
    let full = std::env::var("RALLYGATE_BENCH_SIZE").map_or(SIZE, |size| size.parse().unwrap());
    measure::heading("a first review of one file", rounds);
    at_size(full / 10, rounds);
    let shares = at_size(full, rounds).into_iter().zip(SHARES).zip(["without", "with"]);
    let missed = shares.filter(|((share, most), _)| share > most);
    missed
        .map(|((_, most), how)| format!("{how} a checkout, a run downloads over {most} of a clone"))
        .collect()
}

fn at_size(size: usize, rounds: usize) -> [f64; 2] {
    let world = World::on(Gitea::start());
    let remote = world.forge().remote(User::Alice);
    fast_import(world.checkout.path(), &history(size, rounds * 2));
    world.checkout.git(&["push", "--quiet", "--all", &remote]);
    let workspace = TempDir::new().unwrap();
    git(workspace.path(), &["clone", "--quiet", "--depth=1", "--no-checkout", &remote, "."]);

    let variables = world.forge().variables();
    let (repo, token) = (&variables[0].1, &variables[2].1);
    let parts: Vec<&str> = repo.rsplitn(3, '/').collect();
    let review = |change: usize, in_job: bool| {
        let mut run = world.rallygate(&["run", "--check", &open(&world, change)]);
        if in_job {
            run = run
                .env("GITEA_ACTIONS", "true")
                .env("GITHUB_SERVER_URL", parts[2])
                .env("GITHUB_REPOSITORY", format!("{}/{}", parts[1], parts[0]))
                .env("GITHUB_WORKSPACE", workspace.path());
        }
        measure::invocation(&world, run)
    };
    let clone = || {
        let (mut run, folder) = (world.rallygate(&[]), TempDir::new().unwrap());
        run.command = git_command(folder.path());
        let url = repo.replace("://", &format!("://{}:{token}@", User::Bot.login()));
        run.command.args(["clone", "--quiet", "--bare", &url, "."]);
        measure::invocation(&world, run)
    };
    let samples: Vec<[Figures; 3]> =
        (0..rounds).map(|n| [review(2 * n, false), review(2 * n + 1, true), clone()]).collect();
    let names = ["no checkout", "a depth-1 checkout", "`git clone --bare` alone"];
    let [alone, beside, clone] = std::array::from_fn(|at| {
        let samples: Vec<Figures> = samples.iter().map(|round| round[at]).collect();
        row(&format!("{size} files and commits, {}", names[at]), &samples)[DOWNLOAD]
    });
    [alone / clone, beside / clone]
}

fn open(world: &World, change: usize) -> String {
    let branch = format!("change-{change}");
    let (title, description, target) = (branch.clone(), String::new(), "main".into());
    let pull = NewPull {
        author: User::Bob,
        title,
        description,
        branch,
        from_fork: false,
        target,
        draft: false,
    };
    world.forge().open_pull(&pull).to_string()
}

/// One commit adds `size` files of 20 lines, and each of the others writes one of them anew.
fn history(size: usize, changes: usize) -> String {
    let (mut script, mut random) = (String::new(), fastrand::Rng::with_seed(1));
    let mut commit = |branch: &str,
                      n: usize,
                      from: &str,
                      files: &mut dyn Iterator<Item = usize>| {
        let by = format!("bob <bob@example.com> {} +0000", 1_710_000_000 + n * 60);
        write!(script, "commit refs/heads/{branch}\nmark :{n}\ncommitter {by}\ndata 0\n{from}")
            .unwrap();
        for file in files {
            let line = |line| format!("pub fn value_{line}() -> u32 {{ {} }}\n", random.u32(..));
            let text: String = (0..20).map(line).collect();
            let path = format!("src/area_{}/part_{}/file_{file}.rs", file / 1600, file / 40 % 40);
            writeln!(script, "M 100644 inline {path}\ndata {}\n{text}", text.len()).unwrap();
        }
    };
    commit("main", 1, "from refs/heads/main^0\n", &mut (0..size));
    for n in 2..=size {
        commit("main", n, "", &mut [n * 7919 % size].into_iter());
    }
    let from = format!("from :{}\n", size.saturating_sub(BEHIND).max(1));
    for n in 0..changes {
        commit(&format!("change-{n}"), size + 1 + n, &from, &mut [size + n].into_iter());
    }
    script
}
