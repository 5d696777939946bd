//! Keeps each folder of `src/` to what it may use. Code under `#[cfg(test)]` may use anything.

mod paths;

use std::path::Path;

use paths::Mention;

const ADAPTERS: [&str; 4] = ["gitea", "github", "gitlab", "local"];

/// Folders whose decisions must depend on their arguments alone, and what they must not name.
const PURE: [&str; 2] = ["domain", "rules"];
const EFFECTS: &str = "std::env std::fs std::io std::net std::process std::thread \
    std::time::Instant std::time::SystemTime ring::rand backon envy fastrand git2 indicatif \
    landlock libc octocrab reqwest rustix tempfile tokio tracing \
    dbg! eprint! eprintln! print! println!";

/// The other folders that a folder may use; `None` for a folder that has no place yet.
fn may_use(folder: &str) -> Option<&'static str> {
    Some(match folder {
        "domain" | "http" | "process" => "",
        "policy" | "git" => "domain",
        "rules" => "domain policy",
        "render" => "domain rules",
        "journal" => "domain git",
        "forge" => "domain http git",
        "agent" => "domain policy http process git",
        "notify" => "domain http",
        "engine" => "domain policy rules render http process git journal forge agent notify",
        "cli" => "domain policy rules render http process git journal forge agent notify engine",
        _ => return None,
    })
}

fn objection(module: &[&str], path: &[&str]) -> Option<&'static str> {
    let Some(&folder) = module.first() else {
        return (path[0] == "anyhow").then_some("anyhow is for cli alone");
    };
    let Some(allowed) = may_use(folder) else { return Some("the folder is not in the table") };
    let adapter = module.get(1).filter(|name| folder == "forge" && ADAPTERS.contains(name));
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
            if ADAPTERS.contains(other) && adapter.is_some_and(|own| own != other) =>
        {
            Some("adapters do not use each other")
        }
        ["anyhow", ..] if folder != "cli" => Some("anyhow is for cli alone"),
        _ if !PURE.contains(&folder) => None,
        [.., "Timestamp" | "Zoned" | "Instant" | "SystemTime", "now"] => Some("the folder is pure"),
        _ => EFFECTS.split(' ').any(is_effect).then_some("the folder is pure"),
    }
}

fn violations(mentions: &[Mention]) -> Vec<String> {
    let check = |mention: &Mention| {
        let [module, path] = [&mention.module, &mention.path]
            .map(|names| names.iter().map(String::as_str).collect::<Vec<_>>());
        let why = objection(&module, &path)?;
        Some(format!("{} uses {}: {why}", module.join("::"), path.join("::")))
    };
    mentions.iter().filter_map(check).collect()
}

#[test]
fn each_folder_uses_only_what_it_may() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mentions = paths::mentions(&|file| std::fs::read_to_string(src.join(file)).ok());

    assert!(mentions.iter().any(|mention| mention.module == ["forge", "gitea", "client"]));
    let violations = violations(&mentions);
    assert!(violations.is_empty(), "\n{}\n", violations.join("\n"));
}

/// What is wrong with a crate that holds only `source`, in the file `<folder>/<name>.rs`.
fn planted(module: &str, source: &str) -> Vec<String> {
    let (folder, name) = module.split_once("::").unwrap();
    let files = [
        ("lib.rs".into(), format!("mod {folder};")),
        (format!("{folder}/mod.rs"), format!("mod {name};")),
        (format!("{folder}/{name}.rs"), source.into()),
    ];
    let read =
        |file: &str| files.iter().find(|(name, _)| name == file).map(|(_, text)| text.clone());
    violations(&paths::mentions(&read))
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
        ("http::a", "use crate::domain::limits;"),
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
        assert_eq!(planted(module, source).len(), 1, "{module}: {source}");
    }
}

#[test]
fn what_the_table_allows_passes() {
    for (module, source) in [
        ("rules::a", "use crate::{domain::Id, policy::Policy}; use super::b; use jiff::Timestamp;"),
        ("rules::a", "/// Unlike crate::git.\npub(crate) const A: &str = \"std::fs\";"),
        ("rules::a", "#[cfg(test)] mod tests { use crate::render; }"),
        ("forge::gitea", "use super::rest; use crate::forge::gitea::wire;"),
        ("cli::a", "use anyhow::Result; use crate::engine;"),
    ] {
        assert_eq!(planted(module, source), [""; 0]);
    }
}
