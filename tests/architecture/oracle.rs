//! The simulator's oracle uses nothing of `rules/`, or it would share the mistakes that it is
//! there to find. The simulator is all test code, so this check alone covers test code.

use crate::resolve::dependencies;
use crate::source::{Crate, Mention};
use crate::{PROJECT, assert_none, planted};

fn starts_with(path: &[String], prefix: &[&str]) -> bool {
    path.get(..prefix.len()).is_some_and(|start| start == prefix)
}

fn is_in_oracle(mention: &&Mention) -> bool {
    starts_with(&mention.module, &["sim", "oracle"])
}

fn uses_of_the_rules(source: &Crate) -> Vec<String> {
    let uses_rules = |mention: &&Mention| {
        starts_with(&mention.path, &["crate", "rules"])
            || dependencies(source, mention).iter().any(|module| starts_with(module, &["rules"]))
    };
    let uses = source.mentions.iter().filter(is_in_oracle).filter(uses_rules);
    uses.map(|it| format!("{} uses {} of the rules", it.module.join("::"), it.path.join("::")))
        .collect()
}

#[test]
fn the_oracle_does_not_use_the_rules() {
    let source = &*PROJECT;
    assert!(source.mentions.iter().any(|mention| is_in_oracle(&mention)), "it has moved");
    assert_none(uses_of_the_rules(source));
}

fn found_in(oracle: &str) -> Vec<String> {
    uses_of_the_rules(&planted(&[
        ("", "#[cfg(test)] mod sim;"),
        ("rules", "pub use verdict::Verdict;"),
        ("rules::verdict", "pub struct Verdict;"),
        ("engine", "pub use crate::rules::Verdict as Outcome; pub struct Engine;"),
        ("sim", "use crate::rules;"),
        ("sim::world", "pub use crate::engine::*; pub struct World;"),
        ("sim::oracle::status", oracle),
    ]))
}

#[test]
fn a_use_of_the_rules_is_caught_directly_or_through_re_exports() {
    for oracle in [
        "use crate::rules;",
        "use crate::rules::Verdict;",
        "fn f() { assert!(crate::rules::verdict::holds()); }",
        "use crate::engine::Outcome;",
        "use crate::sim::world::Outcome;",
        "use crate::sim::world::*; fn f(_: Outcome) {}",
        "fn f(_: super::super::rules::Verdict) {}",
    ] {
        assert_eq!(found_in(oracle).len(), 1, "{oracle}");
    }
    assert_none(found_in("use crate::sim::world::{Engine, World}; fn f(rules: u8) { rules; }"));
}
