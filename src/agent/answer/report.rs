//! Reads a reviewer's answer.

use serde::Deserialize;

use super::json::{is_blank, malformed, parse};
use crate::domain::finding::{Citation, Claim, Failure, FailureKind, Report, Severity};
use crate::domain::limits::ANSWER_FINDINGS;
use crate::domain::path::RepoPath;

#[derive(Deserialize)]
struct WireReport {
    summary: String,
    findings: Vec<WireFinding>,
}

#[derive(Deserialize)]
struct WireFinding {
    path: String,
    line: u32,
    quote: String,
    severity: WireSeverity,
    title: String,
    body: String,
    suggestion: Option<String>,
    related: Option<Vec<WireCitation>>,
}

#[derive(Deserialize)]
pub struct WireCitation {
    path: String,
    line: u32,
    quote: String,
}

impl WireCitation {
    /// `None` for one with an empty quote, which is found in every file, and so is no evidence.
    pub fn read(self) -> Option<Citation> {
        let is_usable = !is_blank(&self.path) && !is_blank(&self.quote);
        is_usable.then(|| citation(&self.path, self.line, self.quote))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum WireSeverity {
    Blocker,
    Should,
    Nit,
}

pub fn report(text: &str) -> Result<Report, Failure> {
    let WireReport { summary, findings } = parse(text)?;
    if findings.len() > ANSWER_FINDINGS {
        let message = format!(
            "the answer has {} findings, and the limit is {ANSWER_FINDINGS}; split the change, or \
             make this reviewer report less",
            findings.len()
        );
        return Err(Failure::new(FailureKind::AnswerTooLarge, message));
    }
    Ok(Report { summary, claims: findings.into_iter().map(claim).collect::<Result<_, _>>()? })
}

fn claim(finding: WireFinding) -> Result<Claim, Failure> {
    let WireFinding { path, line, quote, severity, title, body, suggestion, related } = finding;
    if is_blank(&path) || is_blank(&title) {
        return Err(malformed("a finding has an empty `path` or `title`"));
    }
    let severity = match severity {
        WireSeverity::Blocker => Severity::Blocker,
        WireSeverity::Should => Severity::Should,
        WireSeverity::Nit => Severity::Nit,
    };
    // Models write "" for "no suggestion". Posted as a suggestion, it would delete the lines.
    let suggestion = suggestion.filter(|code| !is_blank(code));
    let related = related.into_iter().flatten().filter_map(WireCitation::read);
    let related = related.take(Claim::MOST_RELATED).collect();
    Ok(Claim { at: citation(&path, line, quote), severity, title, body, suggestion, related })
}

fn citation(path: &str, line: u32, quote: String) -> Citation {
    Citation { path: RepoPath::parse(path.strip_prefix("./").unwrap_or(path)), line, quote }
}
