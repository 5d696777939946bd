//! Reads an implementer's or a triage agent's final text.

use serde::Deserialize;

use super::json::{is_blank, malformed, parse};
use crate::domain::brief::TriageKind;
use crate::domain::finding::Failure;
use crate::domain::triage::{Advice, Handling, Resolution};

#[derive(Debug, Deserialize)]
pub struct Work {
    pub summary: String,
    pub session: Option<String>,
}

#[derive(Deserialize)]
struct WireAdvice {
    outcome: WireOutcome,
    decision: WireDecision,
    reply: String,
    options: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum WireOutcome {
    Fix,
    Answer,
    Acknowledge,
    Ask,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum WireDecision {
    Accepted,
    Rejected,
    Deferred,
}

pub fn work(text: &str) -> Result<Work, Failure> {
    let Work { summary, session } = parse(text)?;
    if is_blank(&summary) {
        return Err(malformed("`summary` is empty"));
    }
    Ok(Work { summary, session: session.filter(|session| !is_blank(session)) })
}

pub fn advice(text: &str, kind: TriageKind) -> Result<Advice, Failure> {
    let WireAdvice { outcome, decision, reply, options } = parse(text)?;
    let outcome = match outcome {
        WireOutcome::Fix => Handling::Fix,
        WireOutcome::Answer => Handling::Answer,
        WireOutcome::Acknowledge => Handling::Acknowledge,
        WireOutcome::Ask => Handling::Ask,
    };
    let decision = match decision {
        WireDecision::Accepted => Resolution::Accepted,
        WireDecision::Rejected => Resolution::Rejected,
        WireDecision::Deferred => Resolution::Deferred,
    };
    let mut options = options.unwrap_or_default();
    options.retain(|option| outcome == Handling::Ask && !is_blank(option));
    // A question's reply is posted whatever the outcome.
    let is_question = kind == TriageKind::Question;
    let is_thanks = outcome == Handling::Acknowledge && decision == Resolution::Accepted;
    if is_blank(&reply) && (is_question || !is_thanks) {
        return Err(malformed("`reply` is empty"));
    }
    match outcome {
        Handling::Ask if !is_question && !(2..=3).contains(&options.len()) => {
            Err(malformed("the outcome `ask` needs two or three `options`"))
        }
        Handling::Fix if !is_question && decision != Resolution::Accepted => {
            Err(malformed("the outcome `fix` needs the decision `accepted`"))
        }
        _ => Ok(Advice { outcome, decision, reply, options }),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn advice_that_cannot_be_acted_on_is_refused_unless_it_answers_a_question() {
        for (outcome, decision, reply, options, sorts, answers) in [
            ("fix", "accepted", "Round down.", json!(null), true, true),
            ("fix", "rejected", "No.", json!(null), false, true),
            ("ask", "deferred", "Which?", json!(["This.", "That."]), true, true),
            ("ask", "deferred", "Which?", json!(["This.", " "]), false, true),
            ("acknowledge", "accepted", "", json!([]), true, false),
            ("acknowledge", "rejected", "", json!([]), false, false),
            ("answer", "rejected", " ", json!(null), false, false),
            ("merge", "accepted", "Done.", json!(null), false, false),
        ] {
            let text = json!({"outcome": outcome, "decision": decision, "reply": reply, "options": options});
            let is_valid = |kind| advice(&text.to_string(), kind).is_ok();
            assert_eq!(
                [TriageKind::Sort, TriageKind::Question].map(is_valid),
                [sorts, answers],
                "{text}"
            );
        }
    }
}
