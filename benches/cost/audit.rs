//! What an audit of many commits costs, on the fake GitHub, whose git is real.

use std::fmt::Write as _;
use std::path::Path;

use crate::change;
use crate::history::with_new_ids;
use crate::measure::{self, CPU, Figures, MEMORY, REQUESTS, row};
use crate::support::branch::{Branch, JOURNAL, journal_path};
use crate::support::checkout::{fast_import, git};
use crate::support::forge::User;
use crate::support::github::GitHub;
use crate::support::world::World;

/// How much less CPU a tenth of the commits must take.
const RATIO: f64 = 5.0;
const FILES: u64 = 500;

pub fn report(rounds: usize) -> Vec<String> {
    measure::heading("an audit", rounds);
    let [few, many] = [500, 5000].map(|count| {
        let world = with_history(count);
        let found = world.rallygate(&["audit", "--json"]).spawn().finish_quietly().exits(0).json();
        assert_eq!(found["totals"]["approved"], count - count / 10, "{}", found["totals"]);
        let samples: Vec<Figures> =
            (0..rounds).map(|_| measure::run(&world, &["audit", "--json"])).collect();
        row(&format!("of {count} commits"), &samples)
    });
    let mut missed =
        measure::misses("an audit", &[many], &[(CPU, 10.0), (MEMORY, 150.0), (REQUESTS, 120.0)]);
    if many[CPU] < RATIO * few[CPU] {
        missed.push(format!("a tenth of the commits takes over 1/{RATIO} of the CPU"));
    }
    missed
}

/// Of ten commits, one is a direct push, two are one rebased pull request, three are merges and four
/// are squashes. Each pull request has the journal of a real one that took two rallies, but with an
/// identity that is not its own. So its head must be fetched and compared, and that is some commits behind.
fn with_history(count: u64) -> World {
    let github = GitHub::start();
    let world = World::on(github.clone());
    let pr = change::faulty(&world);
    measure::run(&world, &["run", &pr.target()]);
    change::fix(&world, &pr);
    measure::run(&world, &["run", &pr.target()]);
    let template = Branch::fetch(&world, JOURNAL).journal(pr.number);

    let (mut script, mut merges) = (String::new(), Vec::new());
    let mut commit = |reference: &str, mark: u64, n: u64, parents: String| {
        let (path, time) = (format!("src/{}/{}.rs", n % 20, n % FILES), 1_750_000_000 + n * 600);
        let text: String = (0..40)
            .map(|line| format!("fn f{line}() -> u64 {{ {} }}\n", if line < 10 { n } else { 0 }))
            .collect();
        let by = format!("bob <bob@example.com> {time} +0000");
        writeln!(
            script,
            "commit {reference}\nmark :{mark}\nauthor {by}\ncommitter c{mark} {}",
            &by[4..]
        )
        .unwrap();
        writeln!(
            script,
            "data <<END\nEdit {n}\nEND\n{parents}M 100644 inline {path}\ndata {}\n{text}",
            text.len()
        )
        .unwrap();
    };
    for n in 1..=count {
        let (on_branch, number) = (count + n, pr.number + 1 + merges.len() as u64);
        let from = |mark: u64| {
            if n == 1 { "from refs/heads/main^0\n".into() } else { format!("from :{mark}\n") }
        };
        let (kind, reference) = (n % 10, format!("refs/pull/{number}/head"));
        if kind != 1 {
            commit(
                &reference,
                on_branch,
                n,
                from(if kind == 3 { on_branch - 1 } else { n.saturating_sub(4).max(1) }),
            );
        }
        let merged =
            if (4..=6).contains(&kind) { format!("merge :{on_branch}\n") } else { String::new() };
        commit("refs/heads/main", n, n, from(n - 1) + &merged);
        merges.extend((!matches!(kind, 1 | 2)).then_some((on_branch, n)));
    }
    merges
        .iter()
        .for_each(|(head, last)| writeln!(script, "get-mark :{head}\nget-mark :{last}").unwrap());
    let remote = world.forge().remote(User::Alice);
    let ids = fast_import(Path::new(&remote), &script);
    let ids = Vec::from_iter(ids.lines().map(String::from));
    let first = github.seed_merged(ids.chunks(2).map(|pair| (pair[0].clone(), pair[1].clone())));

    let by = "committer bob <bob@example.com> 0 +0000\ndata <<END";
    let mut script =
        format!("commit refs/heads/{JOURNAL}\n{by}\nSeed\nEND\nfrom refs/heads/{JOURNAL}^0\n");
    for (number, pair) in (first..).zip(ids.chunks(2)) {
        let journal =
            with_new_ids(&template, number).replace(&with_new_ids(&pr.head(), number), &pair[0]);
        writeln!(
            script,
            "M 100644 inline {}\ndata {}\n{journal}",
            journal_path(number),
            journal.len()
        )
        .unwrap();
    }
    fast_import(Path::new(&remote), &script);
    git(Path::new(&remote), &["pack-refs", "--all"]);
    world
}
