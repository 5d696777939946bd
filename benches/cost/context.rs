//! What the code around a small change costs in a large repository, and what checking it again does.

use crate::growth::commit;
use crate::measure::{self, CPU, Figures, MEMORY, row};
use crate::support::world::World;

const FILES: usize = 50_000;
const TARGETS: [(usize, f64); 2] = [(CPU, 3.0), (MEMORY, 150.0)];

pub fn report(rounds: usize) -> Vec<String> {
    measure::heading("a change to one function, on the local forge", rounds);
    at_size(FILES / 10, rounds);
    measure::misses("the context of a small change", &at_size(FILES, rounds), &TARGETS)
}

/// Eight functions in about 2 kB. Each calls one of the next file's.
fn source(file: usize) -> String {
    let function = |n: usize| {
        let steps = (0..6).map(|step| format!("    let sum = sum * {} + {step};\n", file * 31 + n));
        let (steps, next): (String, _) = (steps.collect(), file + 1);
        format!(
            "pub fn value_{file}_{n}(sum: u64) -> u64 {{\n{steps}    value_{next}_{n}(sum)\n}}\n\n"
        )
    };
    (0..8).map(function).collect()
}

fn path(file: usize) -> String {
    format!("src/area_{}/part_{}/file_{file}.rs", file / 1600, file / 40 % 40)
}

fn at_size(size: usize, rounds: usize) -> [Figures; 2] {
    let world = World::local();
    commit(&world, "main", "main", (0..size).map(|file| (path(file), source(file))));
    let round = |file: usize| {
        let branch = format!("change-{file}");
        let call = format!("-> u64 {{\n    value_{}_0(rate);\n", size - 1);
        let changed =
            source(file).replacen("u64) -> u64 {\n", &format!("u64, rate: u64) {call}"), 1);
        commit(&world, &branch, "main", [(path(file), changed)].into_iter());
        let first = measure::run(&world, &["run", "--check", &branch]);
        assert!(world.claude.prompts().last().unwrap().contains("1 use outside the diff"));
        commit(
            &world,
            "main",
            "main",
            [(format!("notes-{file}.rs"), "// Notes\n".into())].into_iter(),
        );
        [first, measure::run(&world, &["run", "--check", &branch])]
    };
    let samples: Vec<[Figures; 2]> = (1..=rounds).map(round).collect();
    let names = ["a first review by two seats", "the run after the target has moved"];
    std::array::from_fn(|at| {
        let samples: Vec<Figures> = samples.iter().map(|round| round[at]).collect();
        row(&format!("{size} files, {}", names[at]), &samples)
    })
}
