//! A linter's report, with each problem placed in the files that the linter ran on.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::Path;

use super::log::{Item, Log, PhysicalLocation, Run};
use super::{find, place};
use crate::domain::fault::Fault;
use crate::domain::finding::{Failure, FailureKind, Severity};
use crate::domain::path::RepoPath;
use crate::domain::{code, text};
use crate::git::Files;

pub const BODY_CHARS: usize = 2000;

/// A report in which every run of the tool succeeded.
pub struct Report(Vec<Run>);

/// All that a linter reports about one commit.
pub struct Problems {
    /// The names of the tools.
    pub tools: String,
    /// Without those that are suppressed.
    pub all: Vec<Problem>,
    pub suppressed: usize,
    /// Every file of the commit.
    pub paths: BTreeSet<RepoPath>,
    /// Those that have a problem.
    pub files: BTreeMap<RepoPath, File>,
}

pub struct File {
    pub bytes: Vec<u8>,
    pub lines: Vec<String>,
}

pub struct Problem {
    pub rule: Option<String>,
    pub severity: Severity,
    pub message: String,
    pub help: Option<String>,
    /// Empty if it names no file of the commit.
    pub locations: Vec<Location>,
    /// The first file that it names, as the linter wrote it.
    pub uri: Option<String>,
}

pub struct Location {
    pub path: RepoPath,
    /// `None` for the whole file, and for lines that the file does not have.
    pub lines: Option<RangeInclusive<u32>>,
}

impl Report {
    /// The error completes a sentence about the linter.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let output = String::from_utf8_lossy(bytes);
        let log: Log = serde_json::from_str(find::report(&output)?).map_err(find::unreadable)?;
        if !log.version.starts_with("2.1") {
            return Err(format!("printed SARIF {}, not 2.1.0", text::clip(&log.version, 20)));
        }
        let runs =
            log.runs.filter(|runs| !runs.is_empty()).ok_or("printed a report with no run")?;
        match runs.iter().find_map(Run::failure) {
            Some(why) => Err(format!("did not finish: {}", text::clip(why, BODY_CHARS))),
            None => Ok(Self(runs)),
        }
    }

    pub fn has_problems(&self) -> bool {
        self.problems().next().is_some()
    }

    fn problems(&self) -> impl Iterator<Item = (&Run, &Item)> {
        let all =
            self.0.iter().flat_map(|run| run.results.iter().flatten().map(move |it| (run, it)));
        all.filter(|(_, item)| item.is_problem())
    }

    /// Places the problems, for a linter that ran on a copy of `tree` in the folder `root`.
    pub async fn place(&self, root: &Path, tree: &dyn Files) -> Result<Problems, Failure> {
        let paths = tree.list().await.map_err(unreadable)?.into_iter().map(|it| it.path).collect();
        let mut finder = place::Finder::new(root, &paths);
        let (mut all, mut files, mut suppressed) = (Vec::new(), BTreeMap::new(), 0);
        for (run, item) in self.problems() {
            if item.is_suppressed() {
                suppressed += 1;
                continue;
            }
            let (named, mut locations) = (named_files(run, item), Vec::new());
            for (uri, at) in &named {
                let Some(path) = finder.file(uri) else { continue };
                let file = match files.entry(path.clone()) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(slot) => slot.insert(File::new(bytes_of(tree, &path).await?)),
                };
                let lines = at.region.as_ref().and_then(|it| place::lines(it, &file.bytes));
                let lines = lines.filter(|lines| *lines.start() as usize <= file.lines.len());
                locations.push(Location { path, lines });
            }
            all.push(Problem {
                rule: run.rule_id(item).map(String::from),
                severity: run.severity(item),
                // The folder has another name in each run.
                message: run.message(item).replace(&format!("{}/", root.display()), ""),
                help: run.rule(item).and_then(|rule| rule.help_uri.clone()),
                locations,
                uri: named.into_iter().next().map(|(uri, _)| uri),
            });
        }
        let tools: BTreeSet<&str> =
            self.0.iter().map(|run| run.tool.driver.name.as_str()).collect();
        Ok(Problems { tools: Vec::from_iter(tools).join(", "), all, suppressed, paths, files })
    }
}

impl File {
    fn new(bytes: Vec<u8>) -> Self {
        Self { lines: code::show(&bytes).lines().map(String::from).collect(), bytes }
    }
}

impl Problems {
    /// The text of these lines, as far as the file has them.
    pub fn quote(&self, path: &RepoPath, lines: RangeInclusive<u32>) -> String {
        let all = self.files.get(path).map_or(&[][..], |file| &file.lines);
        let (first, last) = (*lines.start() as usize, all.len().min(*lines.end() as usize));
        all.get(first.saturating_sub(1)..last).unwrap_or_default().join("\n")
    }
}

fn named_files<'a>(run: &Run, item: &'a Item) -> Vec<(String, &'a PhysicalLocation)> {
    let physical = item.locations.iter().flatten().filter_map(|it| it.physical_location.as_ref());
    physical.filter_map(|at| Some((place::uri(run, at.artifact_location.as_ref()?)?, at))).collect()
}

/// Empty for a file that is absent, or too large to read.
pub async fn bytes_of(tree: &dyn Files, path: &RepoPath) -> Result<Vec<u8>, Failure> {
    let blob = tree.read_unless_too_large(path).await.map_err(unreadable)?;
    Ok(blob.map(|blob| blob.bytes).unwrap_or_default())
}

pub fn unreadable(fault: Fault) -> Failure {
    let message = format!("cannot read the files that the linter ran on: {}", fault.with_hint());
    Failure::new(FailureKind::Unavailable, message)
}
