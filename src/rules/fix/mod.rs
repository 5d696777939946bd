//! rallygate's own commits: when an implementer works, and how its work reaches the branch.

mod chain;
mod edits;
mod issue;
mod spell;

pub use chain::{Chain, pushed};
pub(super) use chain::{barred, fates, order};
pub use edits::{GUIDANCE, barred_edits, remembering};
pub use issue::{branch_for, issue_of, origin};
use spell::FixHistory;

use super::attempts;
use super::findings::{self, Finding, FindingState};
use super::gate::Gate;
use super::history;
use super::job::{Job, Task};
use super::rally::Rally;
use super::seats::Progress;
use super::snapshot::Mode;
use super::step::{Effect, Wording};
use crate::domain::finding::{Claim, Failure, Severity};
use crate::domain::ids::{AgentName, Digest, FindingId, Model, Number};
use crate::domain::record::{Drafted, Duty, Entry, Purpose, Record, StopKind};
use crate::policy::AgentSpec;

/// Where the implementer stands.
#[derive(Clone, Debug)]
pub struct Fixing {
    pub agent: AgentName,
    pub model: Model,
    /// The rallies spent since a person last pushed or asked, and how many there may be.
    pub rallies: (u32, u32),
    pub state: FixState,
    /// The commits that reached the branch.
    pub landed: Vec<Drafted>,
    pub(super) job: Option<Job>,
    pub(super) unrecorded: Option<Record>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FixState {
    /// Nobody has asked.
    Idle,
    /// Nobody has asked, and these block the gate and could be fixed.
    Offered(Vec<FindingId>),
    /// It has been asked, and the review or a push comes first.
    Waiting,
    Working(Vec<FindingId>),
    Stopped {
        why: FixStop,
        remaining: Vec<FindingId>,
    },
    /// An issue's pull request exists.
    Opened(Number),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FixStop {
    Pass,
    Budget,
    Failed(Failure),
    /// With the patch that could not be pushed, if it was kept.
    Refused {
        why: String,
        patch: Option<String>,
    },
    Obstacle(Obstacle),
}

/// Why nothing can be committed to a pull request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Fork,
    /// Its branch is one that pull requests are merged into.
    SharedBranch,
    /// It touches paths that the implementer may not see.
    Restricted,
    /// An issue's branch exists, and rallygate did not make it.
    BranchTaken,
}

impl FixStop {
    pub fn stop_kind(&self) -> StopKind {
        match self {
            Self::Pass => StopKind::Pass,
            Self::Budget => StopKind::Budget,
            Self::Failed(_) | Self::Refused { .. } | Self::Obstacle(_) => StopKind::Failure,
        }
    }
}

impl Fixing {
    pub fn is_opened(&self) -> bool {
        matches!(self.state, FixState::Opened(_))
    }

    pub fn is_at_work(&self) -> bool {
        matches!(self.state, FixState::Waiting | FixState::Working(_))
    }
}

pub(super) fn obstacle(rally: &Rally<'_>, agent: Option<&AgentSpec>) -> Option<Obstacle> {
    let (snapshot, gated) = (rally.snapshot, rally.policy.gated_branches.iter().flatten());
    let mut shared = gated.chain([&snapshot.repository.default_branch, &snapshot.pull.target]);
    match &snapshot.pull.branch {
        None => Some(Obstacle::Fork),
        Some(branch)
            if shared.any(|it| it == branch) || branch.as_ref().starts_with("rallygate/") =>
        {
            Some(Obstacle::SharedBranch)
        }
        Some(_) => agent.is_some_and(|agent| rally.bars(agent)).then_some(Obstacle::Restricted),
    }
}

/// `None` if the policy has no implementer. `is_free` is false while triage has the branch.
pub(super) fn assess(rally: &Rally<'_>, gate: &Gate, is_free: bool) -> Option<Fixing> {
    let agent = rally.policy.agent(rally.policy.fix.agent.as_ref()?)?;
    let (spell, chain) = (FixHistory::of(rally), Chain::of(rally.snapshot));
    let mut fixing = Fixing {
        agent: agent.name.clone(),
        model: agent.model.clone(),
        rallies: (spell.used, rally.policy.fix.max_rallies),
        state: FixState::Idle,
        landed: chain::landed(rally.ledger).cloned().collect(),
        job: None,
        unrecorded: None,
    };
    if !rally.snapshot.is_change() {
        issue::assess(rally, agent, &spell, &mut fixing);
        return Some(fixing);
    }
    if let Some(Purpose::Findings { findings }) = chain.as_ref().map(|it| &it.drafts[0].purpose) {
        fixing.state = FixState::Working(findings.clone());
        return Some(fixing);
    }
    if gate.overridden().is_some() || rally.hold().is_some() {
        return Some(fixing);
    }
    let is_wanted = spell.is_asked || rally.policy.fix.always;
    if !is_reviewed(rally, gate) || !is_free || chain.is_some() {
        fixing.state = if is_wanted { FixState::Waiting } else { FixState::Idle };
        return Some(fixing);
    }
    let owed = owed(rally, agent, &spell, &gate.findings);
    let ids: Vec<FindingId> = owed.iter().map(|finding| finding.id).collect();
    let stop = match obstacle(rally, Some(agent)) {
        Some(obstacle) if !owed.is_empty() || gate.findings.iter().any(|it| it.blocks) => {
            Some(FixStop::Obstacle(obstacle))
        }
        _ if owed.is_empty() => Some(FixStop::Pass),
        _ => spell.setback.clone().or((spell.used >= fixing.rallies.1).then_some(FixStop::Budget)),
    };
    match stop {
        Some(why) if is_wanted || spell.has_stopped => {
            // A later run may lack the flag that started it, and must tell the same story.
            let is_news = spell.stop_kind != Some(why.stop_kind())
                && (spell.used > 0 || why != FixStop::Pass);
            let record = || rally.snapshot.decide(Entry::Stopped(why.stop_kind()));
            fixing.unrecorded = (spell.is_asked || (is_wanted && is_news)).then(record);
            let is_left = |it: &&Finding| {
                it.blocks
                    || ids.contains(&it.id)
                    || (it.standing == FindingState::Open && spell.named.contains(&it.id))
            };
            let remaining = gate.findings.iter().filter(is_left).map(|it| it.id).collect();
            fixing.state = FixState::Stopped { why, remaining };
        }
        None if is_wanted => {
            let placed = owed.iter().map(|it| (it.id, it.place.locate(&it.claim)));
            let task =
                Task::Findings { owed: placed.collect(), earlier: earlier(rally, agent, gate) };
            start(rally, agent, Purpose::Findings { findings: ids.clone() }, task, &mut fixing);
            fixing.state = FixState::Working(ids);
        }
        None if owed.iter().any(|finding| finding.blocks) => fixing.state = FixState::Offered(ids),
        _ => {}
    }
    Some(fixing)
}

fn is_reviewed(rally: &Rally<'_>, gate: &Gate) -> bool {
    !gate.busy
        && gate.seats.iter().all(|seat| seat.progress == Progress::Done || !seat.required)
        && (!rally.needs_seats() || gate.seats.iter().any(|seat| seat.required))
        && gate.findings.iter().all(|finding| !finding.unjudged)
}

fn start(rally: &Rally<'_>, agent: &AgentSpec, purpose: Purpose, task: Task, fixing: &mut Fixing) {
    let snapshot = rally.snapshot;
    match snapshot.unready.get(&agent.name).filter(|_| snapshot.run.mode != Mode::Look) {
        Some(failure) => {
            fixing.unrecorded = Some(attempts::failed(rally, agent, Duty::Fix, failure.clone()))
        }
        None => {
            let id = Digest::of(["fix", snapshot.pull.head.as_ref(), &format!("{purpose:?}")]);
            fixing.job = Some(order(rally, agent, id, purpose, task));
        }
    }
}

/// The findings that the implementer is to fix.
fn owed<'a>(
    rally: &Rally<'_>,
    agent: &AgentSpec,
    spell: &FixHistory,
    all: &'a [Finding],
) -> Vec<&'a Finding> {
    let known = history::all(rally.ledger);
    let is_owed = |finding: &&Finding| {
        let (severity, is_named) = (finding.claim.severity, spell.named.contains(&finding.id));
        let is_in_scope = spell.named.is_empty() || finding.line > spell.line;
        let is_grave = finding.blocks || (severity > Severity::Nit && !finding.late);
        // Only a blocking finding that a review can close is worth a second try.
        let may_repeat = finding.blocks && finding.person.is_none();
        let history = known.iter().find(|history| history.id == finding.id);
        finding.standing == FindingState::Open
            && finding.upheld
            && (is_named || (is_in_scope && is_grave && finding.human.is_none()))
            && (may_repeat || !spell.tried.contains(&finding.id))
            && !barred(rally.policy).iter().any(|globs| globs.matches(&finding.place.path))
            && history.is_none_or(|history| findings::may_read(rally, history, agent))
    };
    all.iter().filter(is_owed).collect()
}

/// What earlier rallies gave to an implementer.
fn earlier(rally: &Rally<'_>, agent: &AgentSpec, gate: &Gate) -> Vec<(FindingId, Claim)> {
    let was_given = |id: FindingId| {
        chain::landed(rally.ledger).any(
            |it| matches!(&it.purpose, Purpose::Findings { findings } if findings.contains(&id)),
        )
    };
    let known = history::all(rally.ledger);
    let may_read = |id| known.iter().any(|it| it.id == id && findings::may_read(rally, it, agent));
    let told = gate.findings.iter().filter(|finding| {
        was_given(finding.id) && finding.standing != FindingState::Open && may_read(finding.id)
    });
    told.map(|finding| (finding.id, finding.claim.clone())).collect()
}

/// Opens an issue's pull request, and marks that ready once it has passed.
pub(super) fn effect(rally: &Rally<'_>, gate: &Gate, words: &dyn Wording) -> Option<Effect> {
    let (snapshot, effect) = (rally.snapshot, Digest::of(["ready"]));
    if !snapshot.is_change() {
        return issue::proposal(rally, words);
    }
    // The implementer stops only on a head that is reviewed.
    let has_passed = gate.fix.iter().any(|it| matches!(it.state, FixState::Stopped { .. }))
        && gate.findings.iter().all(|finding| !finding.blocks);
    let is_due = snapshot.origin.is_some() && snapshot.pull.draft && has_passed;
    (is_due && rally.ledger.posts().all(|it| it.effect != effect))
        .then_some(Effect::MarkReady { effect })
}
