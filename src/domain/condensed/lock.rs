//! Says how two versions of a lock file differ, package by package.

use std::collections::{BTreeMap, BTreeSet};

use super::condensation::{Condensation, pretty};
use super::formats::{Format, Lock};
use super::package::{Field, Package};

/// A list of packages goes on in a new line after this many bytes.
const LINE_BYTES: usize = 800;

/// By name, and then by version.
type Packages = BTreeMap<String, BTreeMap<String, Package>>;

pub fn condense(format: Format, old: &str, new: &str) -> Option<Condensation> {
    let read = |text: &str| if text.is_empty() { Some(Lock::default()) } else { format(text) };
    let (old, new) = (read(old)?, read(new)?);
    let notes = compare(&packages(&old), &packages(&new));
    Some(Condensation { notes, old: pretty(&old.rest), new: pretty(&new.rest) })
}

fn packages(lock: &Lock) -> Packages {
    let mut packages = Packages::new();
    for entry in &lock.entries {
        let versions = packages.entry(entry.name.clone()).or_default();
        versions.entry(entry.version.clone()).or_default().add("", &entry.fields);
    }
    packages
}

#[derive(Default)]
struct Report {
    /// The changes that an ordinary update does not make.
    alerts: Vec<String>,
    /// Packages, under a heading that says what happened to them and where they come from.
    lists: BTreeMap<String, Vec<String>>,
    details: Vec<String>,
}

fn compare(old: &Packages, new: &Packages) -> Vec<String> {
    let (mut report, none) = (Report::default(), BTreeMap::new());
    for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let (before, after) = (old.get(name).unwrap_or(&none), new.get(name).unwrap_or(&none));
        let gone: Vec<&str> =
            before.keys().filter(|it| !after.contains_key(*it)).map(String::as_str).collect();
        let mut is_replaced = false;
        for (version, package) in after {
            match before.get(version) {
                Some(earlier) => {
                    report.same_version(&format!("{name} {version}"), earlier, package)
                }
                None => {
                    is_replaced = true;
                    report.new_version(name, version, package, &gone, before);
                }
            }
        }
        if !gone.is_empty() && !is_replaced {
            report
                .lists
                .entry("Removed".into())
                .or_default()
                .push(format!("{name} {}", gone.join(" and ")));
        }
    }
    let lists = report.lists.into_iter().flat_map(|(heading, items)| wrapped(&heading, items));
    report.alerts.into_iter().chain(lists).chain(report.details).collect()
}

impl Report {
    fn same_version(&mut self, package: &str, old: &Package, new: &Package) {
        for (what, old, new) in
            [("hash", &old.hashes, &new.hashes), ("address", &old.addresses, &new.addresses)]
        {
            if old != new {
                let edits = edits(old, new);
                self.alerts.push(format!(
                    "NOTE: {package} keeps its version, but its {what} changes: {edits}"
                ));
            }
        }
        if old.others != new.others {
            self.details
                .push(format!("Other fields of {package}: {}", edits(&old.others, &new.others)));
        }
    }

    fn new_version(
        &mut self,
        name: &str,
        version: &str,
        package: &Package,
        replaced: &[&str],
        before: &BTreeMap<String, Package>,
    ) {
        let sources = package.sources(name, version);
        let earlier: BTreeSet<String> =
            before.iter().flat_map(|(version, it)| it.sources(name, version)).collect();
        if !before.is_empty() && !sources.is_subset(&earlier) {
            let (now, then) = (joined(&sources), joined(&earlier));
            self.alerts.push(format!(
                "NOTE: {name} {version} comes from {now}, and {name} came from {then}"
            ));
        }
        let (verb, mut item) = match replaced {
            [] => ("Added", format!("{name} {version}")),
            _ => ("Updated", format!("{name} {} → {version}", replaced.join(" and "))),
        };
        let warnings = package.warnings(name);
        if !warnings.is_empty() {
            item += &format!(" ({})", warnings.join("; "));
        }
        let unchecked = if package.hashes.is_empty() { ", with no hash" } else { "" };
        self.lists
            .entry(format!("{verb} from {}{unchecked}", joined(&sources)))
            .or_default()
            .push(item);
    }
}

fn joined(sources: &BTreeSet<String>) -> String {
    match sources.is_empty() {
        true => "the default source".into(),
        false => Vec::from_iter(sources.iter().map(String::as_str)).join(" and "),
    }
}

fn edits(old: &BTreeSet<Field>, new: &BTreeSet<Field>) -> String {
    let removed = old.difference(new).map(|(key, value)| format!("-{key} {value}"));
    let added = new.difference(old).map(|(key, value)| format!("+{key} {value}"));
    removed.chain(added).collect::<Vec<_>>().join(", ")
}

/// Each line repeats the heading, since a part of the review may start at any of them.
fn wrapped(heading: &str, items: Vec<String>) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if line.len() < heading.len() + LINE_BYTES => *line += &format!(", {item}"),
            _ => lines.push(format!("{heading}: {item}")),
        }
    }
    lines
}
