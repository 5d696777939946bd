//! The open findings as SARIF 2.1.0.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use crate::domain::brief::QuoteIs;
use crate::domain::finding::Severity;
use crate::engine::Outcome;
use crate::rules::review::{Finding, FindingState};
use crate::rules::verdict::{Blocker, Shut};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
const SEVERITIES: [Severity; 3] = [Severity::Blocker, Severity::Should, Severity::Nit];

/// Whether part of the review did not take place, so that no reader takes the log for a clean one.
/// A file or a finding that is left to a person does not count as such.
fn is_partial(outcome: &Outcome) -> bool {
    let waits = |reason: &Blocker| {
        reason.state() == Shut::Pending
            && !matches!(reason, Blocker::Owed(_) | Blocker::NeedsHuman(_))
    };
    outcome.report.as_ref().is_none_or(|seen| seen.gate.blockers.iter().any(waits))
}

pub fn log(outcomes: &[Outcome], has_failed: bool) -> Value {
    let is_complete = !has_failed && !outcomes.iter().any(is_partial);
    let seen = outcomes.iter().filter_map(|outcome| outcome.report.as_ref());
    let findings =
        seen.flat_map(|seen| seen.gate.findings.iter().map(move |finding| (seen, finding)));
    let open = findings.filter(|(_, finding)| finding.state == FindingState::Open);
    let results: Vec<Value> =
        open.map(|(seen, finding)| result(finding, seen.pull.head.as_ref())).collect();
    let rules = SEVERITIES
        .map(|it| json!({ "id": it.name(), "defaultConfiguration": { "level": level(it) } }));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "rallygate", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "invocations": [{ "executionSuccessful": is_complete }],
            "results": results,
        }],
    })
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Blocker => "error",
        Severity::Should => "warning",
        Severity::Nit => "note",
    }
}

fn result(finding: &Finding, head: &str) -> Value {
    let (claim, place) = (&finding.claim, &finding.place);
    let mut location = json!({ "artifactLocation": { "uri": percent_encode(place.path.as_bytes(), ESCAPED).to_string() } });
    // The lines of removed code are not lines of this file any more.
    if place.quote != QuoteIs::Removed {
        location["region"] =
            json!({ "startLine": place.lines.0.max(1), "endLine": place.lines.1.max(1) });
    }
    json!({
        "ruleId": claim.severity.name(),
        "level": level(claim.severity),
        "message": { "text": literal(&format!("{}\n\n{}", claim.title, claim.body)) },
        "locations": [{ "physicalLocation": location }],
        "properties": { "id": finding.id, "head": head, "reviewers": finding.reviewers, "quote": claim.at.quote },
    })
}

/// Escapes text for a SARIF message, in which `[text](target)` is a link and `{0}` a placeholder.
fn literal(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\\' | '[' | ']' => escaped.push('\\'),
            '{' | '}' => escaped.push(character),
            _ => {}
        }
        escaped.push(character);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_findings_text_makes_no_link_and_no_placeholder() {
        assert_eq!(literal("[click](https://x.invalid)"), r"\[click\](https://x.invalid)");
        assert_eq!(literal(r"\[here](1)"), r"\\\[here\](1)");
        assert_eq!(literal("{0} in fn f() {}"), "{{0}} in fn f() {{}}");
    }
}
