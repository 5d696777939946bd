//! No import cycle between the modules of one folder, at any depth.
//!
//! The members of a folder are its `mod.rs` and its child modules, each child with all that is
//! below it. Test code is exempt.

use std::collections::{BTreeMap, BTreeSet};

use crate::resolve::dependencies;
use crate::source::Crate;
use crate::{PROJECT, assert_none, planted};

/// For each member of a folder, the members that it uses and the names that it takes from them.
type Graph = BTreeMap<String, BTreeMap<String, BTreeSet<String>>>;

struct Cycle {
    folder: String,
    members: Vec<String>,
    /// One line for each use that is part of the cycle.
    uses: Vec<String>,
}

fn graphs_by_folder(source: &Crate) -> BTreeMap<String, Graph> {
    let mut graphs = BTreeMap::<String, Graph>::new();
    for mention in source.mentions_outside_tests() {
        for used in dependencies(source, mention) {
            let depth = mention.module.iter().zip(&used).take_while(|(a, b)| a == b).count();
            let [from, to] = [&mention.module, &used]
                .map(|module| module.get(depth).map_or("mod.rs", String::as_str).to_owned());
            if from != to {
                let graph = graphs.entry(used[..depth].join("::")).or_default();
                let names = graph.entry(from).or_default().entry(to).or_default();
                names.extend(mention.path.last().cloned());
            }
        }
    }
    graphs
}

fn reachable<'a>(graph: &'a Graph, start: &'a String) -> BTreeSet<&'a String> {
    let (mut reached, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(member) = pending.pop() {
        let used = graph.get(member).into_iter().flat_map(BTreeMap::keys);
        pending.extend(used.filter(|next| reached.insert(*next)));
    }
    reached
}

fn cycles(source: &Crate) -> Vec<Cycle> {
    let mut cycles = Vec::new();
    for (folder, graph) in graphs_by_folder(source) {
        let in_cycle_with = |member| {
            let others = reachable(&graph, member).into_iter();
            others.filter(|other| reachable(&graph, other).contains(member)).cloned().collect()
        };
        let groups: BTreeSet<Vec<String>> = graph.keys().map(in_cycle_with).collect();
        for members in groups.into_iter().filter(|members| !members.is_empty()) {
            let mut uses = Vec::new();
            for from in &members {
                for (to, names) in graph[from].iter().filter(|(to, _)| members.contains(to)) {
                    let names: Vec<&str> = names.iter().map(String::as_str).collect();
                    uses.push(format!("  {from} -> {to}: {}", names.join(", ")));
                }
            }
            cycles.push(Cycle { folder: folder.clone(), members, uses });
        }
    }
    cycles
}

impl Cycle {
    fn heading(&self) -> String {
        format!("{}: {}", self.folder, self.members.join(" "))
    }
}

#[test]
fn no_folder_has_an_import_cycle() {
    let cycles = cycles(&PROJECT).into_iter();
    assert_none(cycles.map(|it| format!("a cycle in {}\n{}", it.heading(), it.uses.join("\n"))));
}

fn found_in(modules: &[(&str, &str)]) -> Vec<String> {
    cycles(&planted(modules)).iter().map(Cycle::heading).collect()
}

#[test]
fn a_cycle_is_caught_however_it_is_written() {
    for uses_b in [
        "use super::b::B;",
        "use crate::f::b::{B as Other};",
        "use super::b; fn f() { b::run(); }",
        "use super::b as other; fn f() { format!(\"{}\", other::NAME); }",
        "use super::b::*;",
        "use super::Exported;",
        "pub use super::b::B;",
        "fn f(_: crate::f::Exported) {}",
        "mod inner { use crate::f::b::B; }",
    ] {
        let modules = [
            ("f", "pub use b::B as Exported;"),
            ("f::a", uses_b),
            ("f::b", "use super::a::A; pub struct B;"),
        ];
        assert_eq!(found_in(&modules), ["f: a b"], "{uses_b}");
    }
}

#[test]
fn a_cycle_is_caught_at_any_depth_and_of_any_length() {
    assert_eq!(found_in(&[("a", "use crate::b::B;"), ("b", "use crate::a::A;")]), [": a b"]);
    let long = [
        ("f::g::a", "use super::b::B;"),
        ("f::g::b", "use super::c::C;"),
        ("f::g::c", "use super::a::A; use super::d::D;"),
        ("f::g::d", ""),
    ];
    assert_eq!(found_in(&long), ["f::g: a b c"]);
    let between_subfolders = [
        ("f::a::one", "use crate::f::b::one::B;"),
        ("f::a::two", ""),
        ("f::b::one", ""),
        ("f::b::two", "use crate::f::a::two::A;"),
    ];
    assert_eq!(found_in(&between_subfolders), ["f: a b"]);
}

#[test]
fn a_parent_and_a_child_that_use_each_other_are_a_cycle() {
    for parent in [
        "pub struct Shared; fn f() { a::run(); }",
        "pub struct Shared; use a::A;",
        "pub struct Shared(A); pub use a::A;",
        "pub struct Shared(A); pub use a::*;",
        "pub struct Shared; pub use a::A; fn f() { vec![A]; }",
    ] {
        let modules = [("f", parent), ("f::a", "use super::Shared; pub struct A;")];
        assert_eq!(found_in(&modules), ["f: a mod.rs"], "{parent}");
    }
}

#[test]
fn re_exports_and_test_code_make_no_cycle() {
    let child = ("f::a", "use super::Shared; pub struct A;");
    for parent in [
        "pub struct Shared; pub use a::A;",
        "pub use b::Shared; fn f() { a::run(); }",
        "pub use b::*; fn f() { a::run(); }",
        "pub struct Shared; #[cfg(test)] mod tests { use super::a::A; }",
        "pub struct Shared; impl Shared { #[cfg(test)] fn f(_: a::A) {} }",
    ] {
        assert_none(found_in(&[("f", parent), child, ("f::b", "pub struct Shared;")]));
    }
}
