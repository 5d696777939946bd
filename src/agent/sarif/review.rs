//! Picks the problems that a change causes: those on its lines, and those that its base lacks.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::report::{BODY_CHARS, Location, Problem, Problems, bytes_of};
use crate::domain::finding::{Failure, FailureKind, Severity};
use crate::domain::limits::ANSWER_FINDINGS;
use crate::domain::path::RepoPath;
use crate::domain::text;
use crate::git::Files;

const QUOTED_LINES: u32 = 5;
const TITLE_CHARS: usize = 120;

pub struct Review<'a> {
    head: &'a Problems,
    /// The lines that the change adds or changes, in each file that is reviewed.
    changed: BTreeMap<&'a RepoPath, BTreeSet<u32>>,
    caused: Vec<Cited<'a>>,
    /// Not on a changed line. They count as caused, unless the base turns out to have them too.
    elsewhere: Vec<Cited<'a>>,
    /// They name no file of the commit.
    unplaced: Vec<&'a Problem>,
    in_base: usize,
    in_unread_files: usize,
}

/// A problem, with the lines to quote for it.
struct Cited<'a> {
    problem: &'a Problem,
    path: &'a RepoPath,
    lines: RangeInclusive<u32>,
}

/// What a problem keeps when other lines move, and when its file is renamed.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Fingerprint<'a> {
    rule: Option<&'a str>,
    severity: Severity,
    /// Without digits, which are often line numbers.
    message: String,
    /// `None` for a file that only one of the two commits has.
    path: Option<&'a RepoPath>,
    line: String,
}

impl<'a> Review<'a> {
    pub fn new(head: &'a Problems, changed_lines: &'a [(RepoPath, Vec<u32>)]) -> Self {
        let changed: BTreeMap<_, BTreeSet<u32>> = changed_lines
            .iter()
            .map(|(path, lines)| (path, lines.iter().copied().collect()))
            .collect();
        let (mut caused, mut elsewhere, mut unplaced) = (Vec::new(), Vec::new(), Vec::new());
        for problem in &head.all {
            let on_changed_lines = |at: &'a Location| {
                let lines = changed_part(at, changed.get(&at.path)?)?;
                Some(Cited { problem, path: &at.path, lines })
            };
            if let Some(cited) = problem.locations.iter().find_map(on_changed_lines) {
                caused.push(cited);
            } else if let Some(at) = problem.locations.first() {
                let first = at.lines.as_ref().map_or(1, |lines| *lines.start());
                elsewhere.push(Cited { problem, path: &at.path, lines: first..=first });
            } else {
                unplaced.push(problem);
            }
        }
        Self { head, changed, caused, elsewhere, unplaced, in_base: 0, in_unread_files: 0 }
    }

    /// Whether there is a problem that only the base's report can tell to be old or new.
    pub fn needs_base(&self) -> bool {
        !self.elsewhere.is_empty()
    }

    /// Leaves out the problems in files that are changed but not reviewed, such as ignored ones.
    pub async fn leave_out_unread_files(&mut self, base: &dyn Files) -> Result<(), Failure> {
        let mut unread = BTreeSet::new();
        for (path, file) in &self.head.files {
            if !self.changed.contains_key(path) && bytes_of(base, path).await? != file.bytes {
                unread.insert(path);
            }
        }
        let before = self.elsewhere.len();
        self.elsewhere.retain(|it| !unread.contains(it.path));
        self.in_unread_files += before - self.elsewhere.len();
        Ok(())
    }

    /// Leaves out the problems on unchanged lines that the base has too, each as often as it does.
    pub fn leave_out_old(&mut self, base: &Problems) {
        let mut old: BTreeMap<Fingerprint<'_>, usize> = BTreeMap::new();
        for print in base.all.iter().filter_map(|it| fingerprint(it, base, self.head)) {
            *old.entry(print).or_default() += 1;
        }
        let (head, before) = (self.head, self.elsewhere.len());
        self.elsewhere.retain(|it| {
            match fingerprint(it.problem, head, base).and_then(|print| old.get_mut(&print)) {
                Some(left) if *left > 0 => {
                    *left -= 1;
                    false
                }
                _ => true,
            }
        });
        self.in_base += before - self.elsewhere.len();
    }

    /// The answer of a reviewer, for a linter that did not get the `unseen` files.
    pub fn answer(&self, unseen: &[String]) -> Result<Value, Failure> {
        let mut found: Vec<&Cited<'_>> = self.caused.iter().chain(&self.elsewhere).collect();
        found.sort_by_key(|it| Reverse(it.problem.severity));
        let mut findings: Vec<Value> = found.iter().map(|it| self.finding(it)).collect();
        let is_error = |problem: &Problem| problem.severity == Severity::Blocker;
        let errors: Vec<&&Problem> = self.unplaced.iter().filter(|it| is_error(it)).collect();
        if let Some(error) = errors.first() {
            let Some(blocker) = found.first().filter(|it| is_error(it.problem)) else {
                let message = format!("{} reports {}", self.head.tools, describe_unplaced(error));
                return Err(Failure::new(
                    FailureKind::Unavailable,
                    text::clip(&message, BODY_CHARS),
                ));
            };
            // It often only sums up the other errors, so it does not fail the seat. As a finding
            // of its own, it still holds the gate if those are waived.
            let mut finding = self.finding(blocker);
            let all: Vec<String> = errors.iter().map(|it| describe_unplaced(it)).collect();
            let body = format!("{} also reports {}", self.head.tools, all.join("\n\nAnd "));
            finding["title"] = "An error that names no file of the repository".into();
            finding["body"] = text::clip(&body, BODY_CHARS).into_owned().into();
            findings.insert(0, finding);
        }
        let left_out = [
            (self.in_base, "that the base has too"),
            (self.in_unread_files, "in files that are not reviewed"),
            (self.head.suppressed, "suppressed"),
            (self.unplaced.len() - errors.len(), "without a file"),
            (findings.len().saturating_sub(ANSWER_FINDINGS), "over the limit of one review"),
        ];
        let summary = self.summary(findings.len(), &left_out, unseen);
        findings.truncate(ANSWER_FINDINGS);
        Ok(json!({"summary": summary, "findings": findings}))
    }

    fn finding(&self, Cited { problem, path, lines }: &Cited<'_>) -> Value {
        let message = problem.message.trim();
        let headline = message.lines().next().unwrap_or("no message");
        let title = problem.rule.as_ref().map_or(headline.into(), |id| format!("{id}: {headline}"));
        let help = problem.help.as_ref().map(|help| format!("\n\nSee {help}")).unwrap_or_default();
        json!({
            "path": path, "line": lines.start(), "quote": self.head.quote(path, lines.clone()),
            "severity": problem.severity.name(), "title": text::clip(&title, TITLE_CHARS),
            "body": format!("{}{help}", text::clip(message, BODY_CHARS)),
        })
    }

    fn summary(&self, found: usize, left_out: &[(usize, &str)], unseen: &[String]) -> String {
        let (tools, plural) = (&self.head.tools, if found == 1 { "" } else { "s" });
        let mut summary = format!("{tools} reports {found} result{plural} for this change.");
        let left_out = left_out.iter().filter(|(count, _)| *count > 0);
        let left_out: Vec<String> = left_out.map(|(count, why)| format!("{count} {why}")).collect();
        for (label, list) in [("Left out", &left_out[..]), ("Kept from the linter", unseen)] {
            if !list.is_empty() {
                summary.push_str(&format!(" {label}: {}.", list.join(", ")));
            }
        }
        summary
    }
}

/// The lines to quote, if a location in a changed file touches a changed line or has no lines.
fn changed_part(at: &Location, changed: &BTreeSet<u32>) -> Option<RangeInclusive<u32>> {
    let Some(lines) = &at.lines else {
        let first = changed.first().copied().unwrap_or(1);
        return Some(first..=first);
    };
    let touched = *changed.range(lines.clone()).next()?;
    let is_short = lines.end() - lines.start() < QUOTED_LINES;
    Some(if is_short { lines.clone() } else { touched..=touched })
}

/// For a problem of `own`, which is compared with `other`.
fn fingerprint<'a>(
    problem: &'a Problem,
    own: &Problems,
    other: &Problems,
) -> Option<Fingerprint<'a>> {
    let at = problem.locations.first()?;
    let line = at.lines.as_ref().map(|lines| own.quote(&at.path, *lines.start()..=*lines.start()));
    Some(Fingerprint {
        rule: problem.rule.as_deref(),
        severity: problem.severity,
        message: problem.message.replace(|c: char| c.is_ascii_digit(), ""),
        path: other.paths.contains(&at.path).then_some(&at.path),
        line: line.unwrap_or_default(),
    })
}

fn describe_unplaced(error: &Problem) -> String {
    match &error.uri {
        Some(uri) => {
            format!("an error in {uri}, which is no file of the repository: {}", error.message)
        }
        None => format!("an error that names no file: {}", error.message),
    }
}
