//! Keeps each folder of `src/` to what it may use. Code under `#[cfg(test)]` may use anything.

use crate::source::{Crate, Kind, Mention};
use crate::{PROJECT, assert_none, planted};

/// Folders whose decisions must depend on their arguments alone, and what they must not name.
const PURE: [&str; 2] = ["domain", "rules"];
const EFFECTS: &str = "std::env std::fs std::io std::net std::process std::thread \
    std::time::Instant std::time::SystemTime ring::rand backon envy fastrand git2 indicatif \
    landlock libc octocrab reqwest rustix tempfile tokio tracing \
    dbg! eprint! eprintln! print! println!";

/// The other folders that a folder may use; `None` for a folder that has no place yet.
fn may_use(folder: &str) -> Option<&'static str> {
    Some(match folder {
        "domain" | "process" => "",
        "policy" | "http" | "syntax" => "domain",
        "context" => "domain git syntax",
        "git" => "domain http",
        "rules" => "domain policy",
        "render" => "domain rules",
        "journal" => "domain git",
        "forge" => "domain http git",
        "agent" => "domain policy http process git syntax context",
        "notify" => "domain http",
        "engine" => {
            "domain policy rules render http process git context journal forge agent notify"
        }
        "cli" => "domain policy rules render http process git journal forge agent notify engine",
        _ => return None,
    })
}

/// The forge adapters: `local`, and every subfolder of `forge/`.
fn adapters(source: &Crate) -> Vec<&str> {
    let modules = source.modules.iter().filter(|(_, module)| !module.is_test);
    let subfolders = modules.filter_map(|(path, _)| match path.as_slice() {
        [forge, name, _] if forge == "forge" => Some(name.as_str()),
        _ => None,
    });
    subfolders.chain(["local"]).collect()
}

fn objection(module: &[&str], path: &[&str], adapters: &[&str]) -> Option<&'static str> {
    if path[0] == "anyhow" && module != ["domain", "fault"] {
        return Some("errors cross modules as a Fault, which alone holds an anyhow::Error");
    }
    let &folder = module.first()?;
    let Some(allowed) = may_use(folder) else { return Some("the folder is not in the table") };
    let adapter = module.get(1).filter(|name| folder == "forge" && adapters.contains(name));
    let is_effect = |effect: &str| path.starts_with(&effect.split("::").collect::<Vec<_>>());
    match path {
        ["crate"] => Some("the crate's root holds every folder"),
        ["crate", other, ..]
            if *other != folder && !allowed.split(' ').any(|name| name == *other) =>
        {
            Some("the table forbids it")
        }
        ["crate", "forge"] if adapter.is_some() => Some("that holds the other adapters"),
        ["crate", "forge", other, ..]
            if adapters.contains(other) && adapter.is_some_and(|own| own != other) =>
        {
            Some("adapters do not use each other")
        }
        _ if !PURE.contains(&folder) => None,
        [.., "Timestamp" | "Zoned" | "Instant" | "SystemTime", "now"] => Some("the folder is pure"),
        _ => EFFECTS.split(' ').any(is_effect).then_some("the folder is pure"),
    }
}

fn violations(source: &Crate) -> Vec<String> {
    let adapters = adapters(source);
    // A single word in code is a local name, or was imported. A macro's name may be neither.
    let is_telling = |mention: &&Mention| {
        mention.kind != Kind::Code || mention.path.len() > 1 || mention.path[0].ends_with('!')
    };
    let check = |mention: &Mention| {
        let [module, path] = [&mention.module, &mention.path]
            .map(|names| names.iter().map(String::as_str).collect::<Vec<_>>());
        let why = objection(&module, &path, &adapters)?;
        Some(format!("{} uses {}: {why}", module.join("::"), path.join("::")))
    };
    source.mentions_outside_tests().filter(is_telling).filter_map(check).collect()
}

#[test]
fn each_folder_uses_only_what_it_may() {
    let source = &*PROJECT;

    assert!(adapters(source).contains(&"gitea"));
    assert_none(violations(source));
}

/// What is wrong with a crate that holds two empty adapters, and `source` as `module`.
fn found_in(module: &str, source: &str) -> Vec<String> {
    violations(&planted(&[
        ("forge::gitea::wire", ""),
        ("forge::github::wire", ""),
        (module, source),
    ]))
}

#[test]
fn a_forbidden_use_is_caught_however_it_is_written() {
    for (module, source) in [
        ("policy::a", "use crate::git::Remote;"),
        ("policy::a", "use crate::{domain::Id, git::{self as g}};"),
        ("policy::a", "use super::super::git::*;"),
        ("policy::a", "use crate::*;"),
        ("policy::a", "mod b { fn f(_: Vec<super::super::super::git::Remote>) {} }"),
        ("policy::a", "fn f() { format!(\"{}\", (crate::git::NAME)); }"),
        ("policy::a", "#[cfg(not(test))] use crate::git;"),
        ("render::a", "use crate::policy::Policy;"),
        ("process::a", "use crate::domain::limits;"),
        ("engine::a", "use crate::cli::Args;"),
        ("cli::a", "use crate::sim::Seed;"),
        ("forge::gitea", "use super::github::Client;"),
        ("forge::gitea", "use super::*;"),
        ("engine::a", "fn f() -> anyhow::Result<()> {}"),
        ("rules::a", "fn f() { jiff::Timestamp::now(); }"),
        ("rules::a", "use std::{fmt, fs};"),
        ("rules::a", "#[tokio::main] async fn f() {}"),
        ("domain::a", "fn f() { println!(); }"),
        ("misc::a", "use std::fmt;"),
    ] {
        assert_eq!(found_in(module, source).len(), 1, "{module}: {source}");
    }
}

#[test]
fn what_the_table_allows_passes() {
    for (module, source) in [
        ("rules::a", "use crate::{domain::Id, policy::Policy}; use super::b; use jiff::Timestamp;"),
        ("rules::a", "/// Unlike crate::git.\npub(crate) const A: &str = \"std::fs\";"),
        ("rules::a", "#[cfg(test)] mod tests { use crate::render; }"),
        ("forge::gitea", "use super::rest; use crate::forge::gitea::wire;"),
        ("cli::a", "use crate::engine;"),
        ("domain::fault", "use anyhow::Error;"),
    ] {
        assert_none(found_in(module, source));
    }
}
