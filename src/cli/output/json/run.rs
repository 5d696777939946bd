//! What `run` did, and what it left for a later run.

use serde::Serialize;

use super::status::{Cost, Status};
use crate::domain::ids::EventKey;
use crate::engine::{Outcome, Postponed};
use crate::render::Action;
use crate::rules::work::triage::Dropped;

#[derive(Serialize)]
pub struct RunResult {
    #[serde(flatten)]
    status: Status,
    actions: Vec<Done>,
    suppressed: Vec<Suppressed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    estimate: Option<Cost>,
}

#[derive(Serialize)]
pub struct Done {
    kind: &'static str,
    text: String,
}

/// A note that triage passed over or, without a key, work that was left to another run.
#[derive(Serialize)]
struct Suppressed {
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<EventKey>,
    reason: &'static str,
}

impl From<&Action> for Done {
    fn from(action: &Action) -> Self {
        Self { kind: action.kind.name(), text: action.text.clone() }
    }
}

impl RunResult {
    pub fn new(subject: String, outcome: &Outcome) -> Self {
        let left = outcome.postponed.map(|left| match left {
            Postponed::Leased => "leased",
            Postponed::RateLimited => "rateLimited",
            Postponed::Stopped => "stopped",
        });
        let notes =
            outcome.report.iter().flat_map(|seen| &seen.gate.suppressed).map(|(key, why)| {
                Suppressed {
                    key: Some(key.clone()),
                    reason: match why {
                        Dropped::Closed => "closed",
                        Dropped::Arbitration | Dropped::SecurityBot => "arbitration",
                        Dropped::Cap => "cap",
                    },
                }
            });
        let actions = outcome.actions.iter().map(Done::from).collect();
        Self {
            status: Status::new(subject, outcome),
            actions,
            suppressed: left
                .map(|reason| Suppressed { key: None, reason })
                .into_iter()
                .chain(notes)
                .collect(),
            estimate: outcome.estimate.map(Cost::from),
        }
    }
}

/// A pull request that a sweep did not read.
#[derive(Serialize)]
pub struct Skipped<'a> {
    subject: &'a str,
    reason: &'static str,
}

impl<'a> Skipped<'a> {
    pub fn unchanged(subject: &'a str) -> Self {
        Self { subject, reason: "unchanged" }
    }
}
