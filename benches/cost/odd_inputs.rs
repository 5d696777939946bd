//! What odd inputs cost beside plain ones of the same size, on the local forge.

use crate::growth::commit;
use crate::measure::{self, CPU, Figures, row};
use crate::support::models::{self, finding};
use crate::support::world::World;

/// How many times the CPU of the plain case the odd one may take.
const RATIO: f64 = 3.0;

/// A first review, at a size, of the odd input or else of the plain one.
type Review = fn(usize, bool) -> Figures;

pub fn report(rounds: usize) -> Vec<String> {
    measure::heading("a first review with 200 findings", rounds);
    let cases: [(&str, Review, [usize; 2]); 2] = [
        ("inexact quotes, in a file of", with_quotes, [120_000, 1_200_000]),
        ("`…` in each, beside a secret of", with_secret, [12_000, 120_000]),
    ];
    let mut missed = Vec::new();
    for (name, review, sizes) in cases {
        for bytes in sizes {
            let samples = |is_odd| Vec::from_iter((0..rounds).map(|_| review(bytes, is_odd)));
            let odd = row(&format!("{name} {bytes} bytes"), &samples(true));
            if odd[CPU] > row("the plain case", &samples(false))[CPU] * RATIO {
                missed.push(format!("{name} {bytes} bytes take over {RATIO} times the CPU"));
            }
        }
    }
    missed.extend([10_000, 100_000].into_iter().filter_map(over_the_limit));
    missed
}

fn line(n: usize) -> String {
    format!("let value_{n:06} = compute(input, {n:06});")
}

/// Has one seat report 200 nits, spread over a new file of about this size.
fn with_findings(bytes: usize, quote: fn(String) -> String, title: &str) -> World {
    let (world, lines) = (World::local(), bytes / line(0).len());
    world.open_pr(
        "Add the values",
        &[("values.txt", &String::from_iter((1..=lines).map(|n| line(n) + "\n")))],
    );
    let nit =
        |n: usize| finding("nit", "values.txt", n as u32, &quote(line(n)), &format!("{n} {title}"));
    let nits = Vec::from_iter((1..=200).map(|at| nit(at * lines / 200)));
    let (none, last) = (models::report(&[]), line(lines));
    world.claude.reviews_with(move |prompt| match prompt.contains(&last) {
        true => models::report(&nits),
        false => none.clone(),
    });
    world
}

fn with_quotes(bytes: usize, are_inexact: bool) -> Figures {
    let quote: fn(String) -> String =
        if are_inexact { |line| line.replace("input", "inputs") } else { |line| line };
    measure::run(&with_findings(bytes, quote, "is unclear"), &["run"])
}

fn with_secret(bytes: usize, has_secret: bool) -> Figures {
    let world = with_findings(12_000, |line| line, "is cut… and unclear…");
    let mut random = fastrand::Rng::with_seed(1);
    let secret = String::from_iter((0..bytes).map(|_| random.alphanumeric()));
    let name = if has_secret { "DEPLOY_KEY" } else { "DEPLOY_NOTE" };
    measure::invocation(&world, world.rallygate(&["run"]).env(name, secret))
}

/// What is printed of a change with this many files more than the limit.
fn over_the_limit(more: usize) -> Option<String> {
    let world = World::local();
    let pr = world.open_pr("Add the files", &[("files.txt", "Files follow.\n")]);
    commit(
        &world,
        &pr.branch,
        &pr.branch,
        (0..20_000 + more).map(|n| (format!("{}/{n}", n / 100), "x\n".into())),
    );
    let printed =
        world.rallygate(&["status", &pr.target()]).spawn().finish_quietly().exits(0).stdout;
    let lines = printed.matches("not read: ").count();
    println!(
        "\n{more} files over the limit: {} bytes printed, of which {lines} line on what is not read.",
        printed.len()
    );
    (lines != 1).then(|| format!("{more} files over the limit take {lines} lines"))
}
