//! Turns a linter's SARIF 2.1.0 report into a review of the changed lines.

mod find;
mod log;
mod place;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Value, json};

use self::log::{Item, Log, PhysicalLocation, Run};
use crate::domain::finding::{Citation, Claim, Failure, FailureKind, Severity};
use crate::domain::limits::ANSWER_FINDINGS;
use crate::domain::path::RepoPath;
use crate::domain::text;
use crate::git::Files;

const QUOTED_LINES: u32 = 5;
const TITLE_CHARS: usize = 120;
const BODY_CHARS: usize = 2000;

/// A report in which every run of the tool succeeded.
pub struct Report(Vec<Run>);

/// A changed file at the head.
struct Changed {
    lines: BTreeSet<u32>,
    content: Vec<u8>,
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
        self.items().any(|(_, item)| item.is_problem())
    }

    /// The answer of a reviewer, for a linter that ran in `root` and did not get the `unseen` files.
    pub async fn answer(
        &self,
        root: &Path,
        head: &dyn Files,
        changed_lines: &[(RepoPath, Vec<u32>)],
        unseen: &[String],
    ) -> Result<String, Failure> {
        let mut changed = BTreeMap::new();
        for (path, lines) in changed_lines {
            let file = changed.entry(path.clone());
            let file = file.or_insert(Changed { lines: BTreeSet::new(), content: Vec::new() });
            file.lines.extend(lines);
        }
        let uris = self.items().flat_map(|(run, item)| places(run, item));
        let named = uris.filter_map(|(uri, _)| Some(place::file(&uri, root, &changed)?.0.clone()));
        for path in named.collect::<BTreeSet<_>>() {
            let blob = head.read(&path).await.map_err(|fault| {
                Failure::new(FailureKind::Unavailable, format!("cannot quote {path}: {fault}"))
            })?;
            let content = blob.map(|blob| blob.bytes).unwrap_or_default();
            changed.entry(path).and_modify(|file| file.content = content);
        }
        Ok(self.review(root, &changed, unseen)?.to_string())
    }

    fn items(&self) -> impl Iterator<Item = (&Run, &Item)> {
        self.0.iter().flat_map(|run| run.results.iter().flatten().map(move |item| (run, item)))
    }

    fn review(
        &self,
        root: &Path,
        changed: &BTreeMap<RepoPath, Changed>,
        unseen: &[String],
    ) -> Result<Value, Failure> {
        let (mut claims, mut placeless) = (Vec::new(), Vec::new());
        let (mut suppressed, mut elsewhere) = (0, 0);
        for (run, item) in self.items().filter(|(_, item)| item.is_problem()) {
            let cite = |(uri, at): (String, _)| cite(place::file(&uri, root, changed)?, at);
            if item.is_suppressed() {
                suppressed += 1;
            } else if places(run, item).next().is_none() {
                placeless.push((run, item));
            } else if let Some(at) = places(run, item).find_map(cite) {
                claims.push(claim(run, item, at));
            } else {
                elsewhere += 1;
            }
        }
        let blocks = claims.iter().any(|claim| claim.severity == Severity::Blocker);
        let error = placeless.iter().find(|(run, item)| run.severity(item) == Severity::Blocker);
        if !blocks && let Some((run, item)) = error {
            // An error without a file cannot become a finding, but it must not let the gate open.
            let (tool, message) = (&run.tool.driver.name, run.message(item));
            let message = format!("{tool} reports an error that names no file: {message}");
            return Err(Failure::new(FailureKind::Unavailable, text::clip(&message, BODY_CHARS)));
        }
        claims.sort_by_key(|claim| Reverse(claim.severity));
        let left_out = [
            (elsewhere, "outside the changed lines"),
            (suppressed, "suppressed"),
            (placeless.len(), "without a file"),
            (claims.len().saturating_sub(ANSWER_FINDINGS), "over the limit of one review"),
        ];
        let summary = self.summary(claims.len(), &left_out, unseen);
        let findings: Vec<Value> = claims.iter().take(ANSWER_FINDINGS).map(finding).collect();
        Ok(json!({"summary": summary, "findings": findings}))
    }

    fn summary(&self, found: usize, left_out: &[(usize, &str)], unseen: &[String]) -> String {
        let tools: BTreeSet<&str> =
            self.0.iter().map(|run| run.tool.driver.name.as_str()).collect();
        let (tools, plural) = (Vec::from_iter(tools).join(", "), if found == 1 { "" } else { "s" });
        let mut summary = format!("{tools} reports {found} result{plural} on the changed lines.");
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

fn places<'a>(
    run: &'a Run,
    item: &'a Item,
) -> impl Iterator<Item = (String, &'a PhysicalLocation)> {
    let physical = item.locations.iter().flatten().filter_map(|it| it.physical_location.as_ref());
    physical.filter_map(|at| Some((place::uri(run, at.artifact_location.as_ref()?)?, at)))
}

/// The lines to quote, if the location touches a changed one.
fn cite((path, file): (&RepoPath, &Changed), at: &PhysicalLocation) -> Option<Citation> {
    let (first, last) = match at.region.as_ref().and_then(|it| place::lines(it, &file.content)) {
        Some(lines) => {
            let touched = *file.lines.range(lines.clone()).next()?;
            let is_short = lines.end() - lines.start() < QUOTED_LINES;
            if is_short { lines.into_inner() } else { (touched, touched) }
        }
        None => file.lines.first().map_or((1, 1), |line| (*line, *line)),
    };
    let content = text::decode(&file.content);
    let lines = content.lines().skip(first.saturating_sub(1) as usize);
    let quote: Vec<&str> = lines.take((last - first) as usize + 1).collect();
    Some(Citation { path: path.clone(), line: first, quote: quote.join("\n") })
}

fn claim(run: &Run, item: &Item, at: Citation) -> Claim {
    let message = run.message(item);
    let headline = message.trim().lines().next().unwrap_or("no message");
    let title = run.rule_id(item).map_or(headline.to_owned(), |id| format!("{id}: {headline}"));
    let mut body = text::clip(message.trim(), BODY_CHARS).into_owned();
    if let Some(help) = run.rule(item).and_then(|rule| rule.help_uri.as_ref()) {
        body.push_str(&format!("\n\nSee {help}"));
    }
    let title = text::clip(&title, TITLE_CHARS).into_owned();
    Claim { at, severity: run.severity(item), title, body, suggestion: None }
}

fn finding(claim: &Claim) -> Value {
    let Claim { at, severity, title, body, .. } = claim;
    json!({
        "path": at.path, "line": at.line, "quote": at.quote,
        "severity": severity.name(), "title": title, "body": body,
    })
}
