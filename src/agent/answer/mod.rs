//! Reads an agent's final text as a report or as rulings. Nothing is repaired by guessing.

pub mod schema;
#[cfg(test)]
mod tests;
mod work;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use self::work::{advice, work};
use crate::domain::brief::JudgeBrief;
use crate::domain::finding::{
    Citation, Claim, Decision, Failure, FailureKind, Report, Ruling, Severity,
};
use crate::domain::ids::FindingId;
use crate::domain::limits::{ANSWER_BYTES, ANSWER_FINDINGS, MIB};
use crate::domain::path::RepoPath;
use crate::domain::text::clip;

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
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum WireSeverity {
    Blocker,
    Should,
    Nit,
}

#[derive(Deserialize)]
struct WireRulings {
    rulings: Vec<WireRuling>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireRuling {
    id: FindingId,
    decision: WireDecision,
    reason: String,
    duplicate_of: Option<String>,
    evidence: Option<WireCitation>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum WireDecision {
    Accepted,
    Rejected,
    Deferred,
    Duplicate,
    Fixed,
}

#[derive(Deserialize)]
struct WireCitation {
    path: String,
    line: u32,
    quote: String,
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
    let WireFinding { path, line, quote, severity, title, body, suggestion } = finding;
    if is_blank(&path) || is_blank(&title) {
        return Err(malformed("a finding has an empty `path` or `title`"));
    }
    let severity = match severity {
        WireSeverity::Blocker => Severity::Blocker,
        WireSeverity::Should => Severity::Should,
        WireSeverity::Nit => Severity::Nit,
    };
    // Models write "" for "none", and a one-click deletion must not come of that.
    let suggestion = suggestion.filter(|code| !is_blank(code));
    Ok(Claim { at: citation(&path, line, quote), severity, title, body, suggestion })
}

/// One ruling for each case, in the order of the cases.
pub fn rulings(text: &str, brief: &JudgeBrief) -> Result<Vec<Ruling>, Failure> {
    let mut given = BTreeMap::new();
    for wire in parse::<WireRulings>(text)?.rulings {
        let id = wire.id;
        if given.insert(id, ruling(wire, brief)?).is_some() {
            return Err(malformed(format!("{id} has more than one ruling")));
        }
    }
    // Findings that duplicate each other in a ring would all vanish, with none of them ruled on.
    let original = |id: &FindingId| match given.get(id)?.decision {
        Decision::Duplicate(of) => Some(of),
        _ => None,
    };
    let is_endless = |id: &&FindingId| {
        std::iter::successors(Some(**id), original).nth(given.len() + 1).is_some()
    };
    if let Some(id) = given.keys().find(is_endless) {
        return Err(malformed(format!(
            "`duplicateOf` leads in a circle from {id}; one of those findings needs a ruling of \
             its own"
        )));
    }
    let ids = || brief.cases.iter().map(|case| case.id);
    let missing: Vec<_> = ids().filter(|id| !given.contains_key(id)).map(String::from).collect();
    if !missing.is_empty() {
        return Err(malformed(format!("there is no ruling on {}", missing.join(", "))));
    }
    Ok(ids().filter_map(|id| given.remove(&id)).collect())
}

fn ruling(wire: WireRuling, brief: &JudgeBrief) -> Result<Ruling, Failure> {
    let WireRuling { id, decision, reason, duplicate_of, evidence } = wire;
    let case_of = |id| brief.cases.iter().find(|case| case.id == id);
    let case = case_of(id).ok_or_else(|| malformed(format!("{id} is not one of the cases")))?;
    if is_blank(&reason) {
        return Err(malformed(format!("the ruling on {id} has no reason")));
    }
    let decision = match decision {
        WireDecision::Accepted => Decision::Accepted,
        WireDecision::Rejected => Decision::Rejected,
        WireDecision::Deferred => Decision::Deferred,
        WireDecision::Fixed if case.carried => Decision::Fixed,
        WireDecision::Fixed => {
            return Err(malformed(format!(
                "{id} was raised on this version of the change, so it cannot be `fixed`"
            )));
        }
        WireDecision::Duplicate => {
            let stands = |of| brief.standing.iter().any(|(standing, _)| *standing == of);
            let of = duplicate_of.and_then(|of| of.parse().ok());
            let of = of.filter(|of| *of != id && (case_of(*of).is_some() || stands(*of)));
            Decision::Duplicate(of.ok_or_else(|| {
                malformed(format!(
                    "`duplicateOf` of {id} must name another case or a standing finding"
                ))
            })?)
        }
    };
    // An empty quote is found in every file, so it is no evidence.
    let evidence = evidence.filter(|cited| !is_blank(&cited.path) && !is_blank(&cited.quote));
    let evidence = evidence.map(|cited| citation(&cited.path, cited.line, cited.quote));
    Ok(Ruling { finding: id, decision, reason, evidence })
}

fn citation(path: &str, line: u32, quote: String) -> Citation {
    Citation { path: RepoPath::parse(path.strip_prefix("./").unwrap_or(path)), line, quote }
}

/// Whether the text is one JSON object, whatever its fields.
pub fn is_object(text: &str) -> bool {
    parse::<serde::de::IgnoredAny>(text).is_ok()
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Failure> {
    if text.len() > ANSWER_BYTES {
        return Err(too_large());
    }
    let text = text.trim_start_matches('\u{feff}').trim();
    let json = unfenced(text).unwrap_or(text);
    if json.is_empty() {
        return Err(malformed("it is empty"));
    }
    if !json.starts_with('{') {
        return Err(malformed(format!("it is not a JSON object, but starts {:?}", clip(json, 80))));
    }
    serde_json::from_str(json).map_err(|error| {
        if error.is_eof() {
            Failure::new(FailureKind::CutOff, "the answer ends in the middle of its JSON object")
        } else {
            malformed(clip(&error.to_string(), 300))
        }
    })
}

/// What is inside, if the whole text is one code fence.
fn unfenced(text: &str) -> Option<&str> {
    let mark = ['`', '~'].into_iter().find(|mark| text.starts_with(*mark))?;
    let rest = text.trim_start_matches(mark);
    let fence = text.strip_suffix(rest).filter(|fence| fence.len() >= 3)?;
    let inside = rest.strip_suffix(fence)?.trim_start_matches(' ');
    Some(inside.trim_start_matches(|c: char| c.is_ascii_alphanumeric()).trim())
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

fn malformed(why: impl std::fmt::Display) -> Failure {
    Failure::new(FailureKind::Malformed, format!("the answer is not valid: {why}"))
}

pub fn too_large() -> Failure {
    let message = format!("the answer is larger than the limit of {} MiB", ANSWER_BYTES / MIB);
    Failure::new(FailureKind::AnswerTooLarge, message)
}
