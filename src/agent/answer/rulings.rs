//! Reads a judge's answer.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::json::{is_blank, malformed, parse};
use super::report::WireCitation;
use crate::domain::brief::JudgeBrief;
use crate::domain::finding::{Decision, Failure, Ruling};
use crate::domain::ids::FindingId;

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
    let evidence = evidence.and_then(WireCitation::read);
    Ok(Ruling { finding: id, decision, reason, evidence })
}
