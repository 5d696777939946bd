//! One subject's gate, as JSON.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Error, VERSION};
use crate::domain::facts::{PullState, State};
use crate::domain::fault::Fault;
use crate::domain::ids::{AgentName, FindingId, Login, Number, Oid, RoleName};
use crate::domain::money::Money;
use crate::domain::path::RepoPath;
use crate::engine::Outcome;
use crate::render;
use crate::rules::input::Spending;
use crate::rules::people::RoleStatus;
use crate::rules::publish::{Notice, Requirements};
use crate::rules::work::fix::{FixState, FixStatus};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    v: u32,
    subject: String,
    head: Option<Oid>,
    base: Option<Oid>,
    rally: u32,
    state: &'static str,
    required: Vec<String>,
    approvals: Vec<String>,
    changes: Vec<String>,
    pending_required: Vec<String>,
    findings: Vec<Finding>,
    summaries: Vec<Summary>,
    unreviewed: Vec<Unreviewed>,
    lost_abilities: Vec<LostAbility>,
    reasons: Vec<String>,
    cost: Bill,
    roles: Vec<Role>,
    fix: Option<Fix>,
    merged: bool,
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
    related: Vec<Related>,
    reviewers: Vec<AgentName>,
    needs_human: bool,
    blocking: bool,
    ruling: Option<String>,
    /// Whether a dispute of it would be heard now.
    disputable: bool,
    url: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Role {
    name: RoleName,
    approved_by: Vec<Login>,
    /// Who could still approve. Empty where any writer can.
    waiting_for: Vec<Login>,
    stale: Vec<Login>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Fix {
    agent: AgentName,
    rallies: u32,
    max_rallies: u32,
    stop: Option<&'static str>,
    commits: Vec<Oid>,
    /// For an issue: the pull request that was opened to implement it.
    pull_request: Option<Number>,
}

/// The cost of all rallies so far.
#[derive(Serialize)]
struct Bill {
    #[serde(flatten)]
    total: Cost,
    agents: BTreeMap<AgentName, Cost>,
    rallies: BTreeMap<u32, Cost>,
}

/// `input_tokens` leaves out those read from a cache. `usd` is null where a price is unknown.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Cost {
    calls: usize,
    input_tokens: u64,
    cached_tokens: u64,
    output_tokens: u64,
    /// A part of `input_tokens`.
    cache_write_tokens: u64,
    /// A part of `output_tokens`.
    reasoning_tokens: u64,
    usd: Option<f64>,
}

impl From<Spending> for Cost {
    fn from(spent: Spending) -> Self {
        Self {
            calls: spent.calls,
            input_tokens: spent.usage.input,
            cached_tokens: spent.usage.cached,
            output_tokens: spent.usage.output,
            cache_write_tokens: spent.usage.cache_write,
            reasoning_tokens: spent.usage.reasoning,
            usd: spent.cost().map(Money::dollars),
        }
    }
}

impl From<&FixStatus> for Fix {
    fn from(fix: &FixStatus) -> Self {
        Self {
            agent: fix.agent.clone(),
            rallies: fix.used,
            max_rallies: fix.most,
            stop: if let FixState::Stopped { why, .. } = &fix.state {
                Some(render::stop_kind_name(why.kind()))
            } else {
                None
            },
            commits: fix.landed.iter().map(|draft| draft.commit.clone()).collect(),
            pull_request: if let FixState::Opened(number) = fix.state {
                Some(number)
            } else {
                None
            },
        }
    }
}

impl From<&RoleStatus> for Role {
    fn from(it: &RoleStatus) -> Self {
        let waiting_for = if it.is_met() { Vec::new() } else { it.candidates.clone() };
        Self {
            name: it.role.name.clone(),
            approved_by: it.approvers(),
            waiting_for,
            stale: it.again.clone(),
        }
    }
}

#[derive(Serialize)]
struct Related {
    path: RepoPath,
    line: u32,
    quote: String,
}

#[derive(Serialize)]
struct Summary {
    agent: AgentName,
    axis: &'static str,
    text: String,
}

#[derive(Serialize)]
struct LostAbility {
    agent: AgentName,
    ability: &'static str,
}

impl LostAbility {
    fn named_by(notice: &Notice) -> Option<Self> {
        let Notice::LostAbility(loss) = notice else { return None };
        Some(Self { agent: loss.agent.clone(), ability: render::abilities::name(loss.ability) })
    }
}

#[derive(Serialize)]
struct Unreviewed {
    path: RepoPath,
    reason: &'static str,
}

impl Finding {
    fn new(finding: &crate::rules::review::Finding, audience: &render::Audience) -> Self {
        let claim = finding.claim.clone();
        Self {
            id: finding.id,
            severity: claim.severity.name(),
            state: render::finding_state_name(finding.state),
            path: finding.place.path.clone(),
            line: finding.place.lines.0,
            quote: claim.at.quote,
            title: claim.title,
            body: claim.body,
            suggestion: claim.suggestion,
            related: claim
                .related
                .into_iter()
                .map(|it| Related { path: it.path, line: it.line, quote: it.quote })
                .collect(),
            reviewers: finding.reviewers.iter().cloned().collect(),
            needs_human: finding.needs_human.is_some(),
            blocking: finding.blocks(),
            ruling: finding.ruling.as_ref().map(|it| it.ruling.reason.clone()),
            disputable: finding.dispute_refusal().is_none(),
            url: audience.links.finding(finding),
        }
    }
}

impl Status {
    pub fn new(subject: String, outcome: &Outcome) -> Self {
        let (seen, gate) =
            (outcome.report.as_ref(), outcome.report.as_ref().map(|seen| &seen.gate));
        let names = gate.map(Requirements::of).unwrap_or_default();
        let reasons = seen.into_iter().flat_map(|seen| seen.audience.reasons(&seen.gate));
        let unread = gate.into_iter().flat_map(|gate| &gate.unread);
        let notices = gate.into_iter().flat_map(|gate| &gate.notices);
        let bill = gate.map(|gate| gate.bill.clone()).unwrap_or_default();
        Self {
            v: VERSION,
            cost: Bill {
                total: bill.total.into(),
                agents: bill
                    .by_agent
                    .into_iter()
                    .map(|(agent, spent)| (agent, spent.into()))
                    .collect(),
                rallies: bill
                    .by_rally
                    .into_iter()
                    .map(|(rally, spent)| (rally, spent.into()))
                    .collect(),
            },
            roles: gate.into_iter().flat_map(|gate| &gate.tally.roles).map(Role::from).collect(),
            fix: gate.and_then(|gate| gate.fix.as_ref()).map(Fix::from),
            merged: seen.is_some_and(|seen| seen.pull.state == PullState::Merged),
            subject,
            head: seen.map(|seen| seen.pull.head.clone()).filter(|head| *head != Oid::null()),
            base: seen.and_then(|seen| seen.base.clone()),
            rally: gate.map_or(0, |gate| gate.rally),
            state: gate.map_or(State::Unknown, |gate| gate.state).name(),
            required: names.required,
            approvals: names.approvals,
            changes: names.changes,
            pending_required: names.pending,
            findings: seen
                .into_iter()
                .flat_map(|seen| {
                    seen.gate.findings.iter().map(|it| Finding::new(it, &seen.audience))
                })
                .collect(),
            summaries: gate
                .into_iter()
                .flat_map(|gate| &gate.summaries)
                .map(|it| Summary {
                    agent: it.agent.clone(),
                    axis: it.axis.name(),
                    text: it.text.clone(),
                })
                .collect(),
            unreviewed: unread
                .map(|(path, why)| Unreviewed { path: path.clone(), reason: why.name() })
                .collect(),
            lost_abilities: notices.filter_map(LostAbility::named_by).collect(),
            reasons: reasons.chain(outcome.fault.iter().map(Fault::with_hint)).collect(),
            error: outcome.fault.as_ref().map(Error::from),
        }
    }
}
