//! Each folder of `rules/` uses only the layers before its own. Test code is exempt.

use std::collections::BTreeSet;

use crate::resolve::dependencies;
use crate::source::Crate;
use crate::{PROJECT, assert_none, planted};

/// Folders that share a layer do not use each other.
const LAYERS: [&[&str]; 7] = [
    &["input"],
    &["review", "people"],
    &["verdict"],
    &["work"],
    &["publish"],
    &["plan"],
    &["audit"],
];

fn layer_of(folder: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&folder))
}

fn breaches(source: &Crate) -> BTreeSet<String> {
    let mut breaches = BTreeSet::new();
    for (path, module) in &source.modules {
        if let [rules, folder] = path.as_slice()
            && rules == "rules"
            && !module.is_test
            && layer_of(folder).is_none()
        {
            breaches.insert(format!("rules::{folder} is in no layer"));
        }
    }
    for mention in source.mentions_outside_tests() {
        let [rules, from, ..] = mention.module.as_slice() else { continue };
        let Some(own_layer) = layer_of(from) else { continue };
        if rules != "rules" {
            continue;
        }
        for used in dependencies(source, mention) {
            let is_allowed = match used.as_slice() {
                // What `rules/mod.rs` itself defines is above every layer.
                [top] => top != "rules",
                [top, to, ..] if top == "rules" && to != from => {
                    layer_of(to).is_none_or(|layer| layer < own_layer)
                }
                _ => true,
            };
            if !is_allowed {
                let (user, used) = (mention.module.join("::"), used.join("::"));
                breaches.insert(format!("{user} uses {used}, which is not in an earlier layer"));
            }
        }
    }
    breaches
}

#[test]
fn the_rules_keep_to_their_layers() {
    assert_none(breaches(&PROJECT));
}

#[test]
fn a_folder_may_use_exactly_the_layers_before_it() {
    let allowed = [
        ("input", ""),
        ("review", "input"),
        ("people", "input"),
        ("verdict", "input review people"),
        ("work", "input review people verdict"),
        ("publish", "input review people verdict work"),
        ("plan", "input review people verdict work publish"),
    ];
    for (from, earlier) in allowed {
        for (to, _) in allowed {
            let source = planted(&[
                (&format!("rules::{from}::a"), &format!("use crate::rules::{to}::b::B;")),
                (&format!("rules::{to}::b"), "pub struct B;"),
            ]);
            let is_allowed = from == to || earlier.contains(to);
            assert_eq!(breaches(&source).is_empty(), is_allowed, "{from} uses {to}");
        }
    }
}

#[test]
fn the_parent_module_is_no_way_around_the_layers() {
    for parent in ["pub use plan::Next;", "pub use plan::*;", "pub type Next = plan::Next;"] {
        let source = planted(&[
            ("rules", parent),
            ("rules::input", "use super::Next;"),
            ("rules::plan", "pub struct Next;"),
        ]);
        assert_eq!(breaches(&source).len(), 1, "{parent}");
    }
}

#[test]
fn only_test_code_may_be_outside_the_layers() {
    let stray = breaches(&planted(&[("rules::misc", "")]));
    assert_eq!(Vec::from_iter(stray), ["rules::misc is in no layer"]);

    assert_none(breaches(&planted(&[
        ("rules", "#[cfg(test)] mod fixtures;"),
        ("rules::fixtures", "use super::plan::Next;"),
        ("rules::input", "#[cfg(test)] mod tests { use crate::rules::plan::Next; }"),
        ("rules::plan", "pub struct Next;"),
    ])));
}
