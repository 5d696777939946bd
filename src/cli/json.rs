//! Version 1 of the JSON output. Users parse this: add to it, and change nothing.

use serde::Serialize;

use crate::domain::facts::State;
use crate::domain::fault::{Code, Fault};
use crate::domain::ids::{AgentName, FindingId, Oid};
use crate::domain::path::RepoPath;
use crate::engine::{Left, Outcome};
use crate::render::{self, Action};
use crate::rules::{self, Gate, Progress, Seat};

pub const VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Error {
    code: &'static str,
    message: String,
    hint: String,
}

impl From<&Fault> for Error {
    fn from(fault: &Fault) -> Self {
        let code = match fault.code {
            Code::InvalidInput | Code::InvalidPolicy => "invalidInput",
            Code::NotFound => "notFound",
            Code::Conflict => "conflict",
            Code::Unauthorized => "unauthorized",
            Code::RateLimited => "rateLimited",
            Code::Unavailable => "unavailable",
            Code::TooLarge => "tooLarge",
        };
        Self { code, message: fault.message.clone(), hint: fault.hint.clone() }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    v: u32,
    subject: String,
    head: Option<Oid>,
    base: Option<Oid>,
    rally: u32,
    state: &'static str,
    required: Vec<AgentName>,
    approvals: Vec<AgentName>,
    changes: Vec<AgentName>,
    pending_required: Vec<AgentName>,
    findings: Vec<Finding>,
    unreviewed: Vec<Unreviewed>,
    reasons: Vec<String>,
    cost: Cost,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Error>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Finding {
    id: FindingId,
    severity: &'static str,
    state: &'static str,
    path: RepoPath,
    line: u32,
    quote: String,
    title: String,
    body: String,
    suggestion: Option<String>,
    reviewers: Vec<AgentName>,
    needs_human: bool,
    blocking: bool,
    ruling: Option<String>,
}

/// Of all rallies so far. `input_tokens` leaves out those read from a cache.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Cost {
    calls: usize,
    input_tokens: u64,
    cached_tokens: u64,
    output_tokens: u64,
}

#[derive(Serialize)]
struct Unreviewed {
    path: RepoPath,
    reason: &'static str,
}

#[derive(Serialize)]
pub struct RunResult {
    #[serde(flatten)]
    status: Status,
    actions: Vec<Done>,
    suppressed: Vec<Suppressed>,
}

#[derive(Serialize)]
pub struct Done {
    kind: &'static str,
    text: String,
}

/// Work that is owed, and was left to another run.
#[derive(Serialize)]
struct Suppressed {
    reason: &'static str,
}

impl From<&Action> for Done {
    fn from(action: &Action) -> Self {
        Self { kind: action.kind.name(), text: action.text.clone() }
    }
}

impl From<&rules::Finding> for Finding {
    fn from(finding: &rules::Finding) -> Self {
        let claim = finding.claim.clone();
        Self {
            id: finding.id,
            severity: claim.severity.name(),
            state: render::standing_name(finding.standing),
            path: finding.place.path.clone(),
            line: finding.place.lines.0,
            quote: claim.at.quote,
            title: claim.title,
            body: claim.body,
            suggestion: claim.suggestion,
            reviewers: finding.reviewers.iter().cloned().collect(),
            needs_human: finding.human.is_some(),
            blocking: finding.blocks,
            ruling: finding.ruling.as_ref().map(|(ruling, _)| ruling.reason.clone()),
        }
    }
}

impl Status {
    pub fn new(subject: String, outcome: &Outcome) -> Self {
        let (seen, gate) = (outcome.seen.as_ref(), outcome.seen.as_ref().map(|seen| &seen.gate));
        let seats = |picks: fn(&Gate, &Seat) -> bool| {
            let picked = gate
                .into_iter()
                .flat_map(|gate| gate.seats.iter().filter(move |seat| picks(gate, seat)));
            picked.map(|seat| seat.name.clone()).collect()
        };
        let reasons = seen
            .into_iter()
            .flat_map(|seen| seen.gate.reasons.iter().map(|it| seen.audience.explain(it)));
        let unread = gate.into_iter().flat_map(|gate| &gate.unread);
        let (calls, usage) = gate.map(|gate| gate.spent).unwrap_or_default();
        Self {
            v: VERSION,
            cost: Cost {
                calls,
                input_tokens: usage.input,
                cached_tokens: usage.cached,
                output_tokens: usage.output,
            },
            subject,
            head: seen.map(|seen| seen.pull.head.clone()),
            base: seen.and_then(|seen| seen.base.clone()),
            rally: gate.map_or(0, |gate| gate.rally),
            state: render::state_name(gate.map_or(State::Unknown, |gate| gate.state)),
            required: seats(|_, seat| seat.required),
            approvals: seats(|gate, seat| seat.required && gate.approves(seat)),
            changes: seats(Gate::asks_changes),
            pending_required: seats(|gate, seat| {
                let is_owed = seat.progress != Progress::Done
                    || !(gate.approves(seat) || gate.asks_changes(seat));
                seat.required && is_owed && gate.own_state != State::Approved
            }),
            findings: gate.into_iter().flat_map(|gate| &gate.findings).map(Finding::from).collect(),
            unreviewed: unread
                .map(|(path, why)| Unreviewed { path: path.clone(), reason: why.name() })
                .collect(),
            reasons: reasons
                .chain(outcome.fault.iter().map(|it| format!("{}; {}", it.message, it.hint)))
                .collect(),
            error: outcome.fault.as_ref().map(Error::from),
        }
    }
}

impl RunResult {
    pub fn new(subject: String, outcome: &Outcome) -> Self {
        let left = outcome.left.map(|left| match left {
            Left::Leased => Suppressed { reason: "leased" },
            Left::RateLimited => Suppressed { reason: "rateLimited" },
            Left::Stopped => Suppressed { reason: "stopped" },
        });
        let actions = outcome.actions.iter().map(Done::from).collect();
        Self {
            status: Status::new(subject, outcome),
            actions,
            suppressed: left.into_iter().collect(),
        }
    }
}
