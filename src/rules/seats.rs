//! Who reviews, and what each seat still has to read.

use std::sync::Arc;

use super::attempts::{self, Backlog, RetryState};
use super::job::{Job, ReviewOrder, Work};
use super::ledger::Row;
use super::rally::Rally;
use super::{briefs, marker, units};
use crate::domain::finding::{Axis, Claim, FailureKind};
use crate::domain::ids::{AgentName, Digest, FindingId, Model};
use crate::domain::list::distinct;
use crate::domain::record::{Assignment, Duty, Receipt, Record, Review};
use crate::policy::{AgentKind, AgentSpec, Panel, Publish};

#[derive(Clone, Debug)]
pub struct Seat {
    pub name: AgentName,
    pub required: bool,
    /// Who fills it: its own agent, or a fallback.
    pub agent: AgentName,
    pub model: Model,
    pub progress: Progress,
    pub(super) jobs: Vec<Job>,
    pub(super) unrecorded: Option<Record>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    Reviewing,
    /// All is read, and its marker comment has yet to be read back.
    Publishing,
    Done,
    Failed(RetryState),
    /// The change touches paths that neither it nor a fallback may see.
    Barred,
}

impl Seat {
    pub fn is_working(&self) -> bool {
        matches!(self.progress, Progress::Reviewing | Progress::Publishing)
    }
}

/// The findings of earlier rallies that an agent may be told of.
pub type OpenFindings<'a> = &'a dyn Fn(&AgentSpec) -> Arc<[(FindingId, Claim)]>;

pub fn all(rally: &Rally<'_>, open: OpenFindings<'_>) -> Vec<Seat> {
    let (required, bonus) = roster(rally);
    let guests = rally.policy.guests.iter().filter(|guest| !required.contains(guest)).cloned();
    let bonus = distinct(bonus.into_iter().chain(guests));
    let names =
        required.iter().map(|name| (name, true)).chain(bonus.iter().map(|name| (name, false)));
    let mut seats: Vec<Seat> = Vec::new();
    for (name, is_required) in names {
        let is_free = |agent: &&AgentSpec| {
            seats.iter().all(|seat| seat.agent != agent.name)
                && (agent.name == *name || !required.contains(&agent.name))
        };
        let candidates: Vec<_> = candidates(rally, name).filter(is_free).collect();
        let Some(own) = candidates.first() else { continue };
        let permitted = candidates.iter().filter(|agent| !rally.bars(agent));
        let filled = permitted.map(|agent| (*agent, progress(rally, agent, is_required, open)));
        let best = filled.min_by_key(|(_, (progress, backlog))| {
            (*progress != Progress::Done, *progress != Progress::Publishing, backlog.rank())
        });
        let (agent, (progress, backlog)) =
            best.unwrap_or((own, (Progress::Barred, Backlog::default())));
        // Two seats that post the same first line themselves could not be told apart.
        let posts_itself =
            |name| rally.policy.agent(name).is_some_and(|it| it.publish != Publish::Rallygate);
        let waits = posts_itself(&agent.name)
            && seats.iter().any(|seat| {
                seat.is_working() && seat.model == agent.model && posts_itself(&seat.agent)
            });
        seats.push(Seat {
            name: name.clone(),
            required: is_required,
            agent: agent.name.clone(),
            model: agent.model.clone(),
            progress,
            jobs: if waits { Vec::new() } else { backlog.due },
            unrecorded: backlog.unrecorded,
        });
    }
    seats
}

/// An agent, then its fallbacks.
pub fn candidates<'a>(
    rally: &Rally<'a>,
    name: &'a AgentName,
) -> impl Iterator<Item = &'a AgentSpec> + use<'a> {
    let policy = rally.policy;
    let fallbacks = policy.fallback.get(name).into_iter().flatten();
    std::iter::once(name).chain(fallbacks).filter_map(|name| policy.agent(name))
}

/// The required and the bonus seats. Those chosen by the keys at hand are recorded and then kept,
/// so that a run with fewer keys cannot shrink the panel.
fn roster(rally: &Rally<'_>) -> (Vec<AgentName>, Vec<AgentName>) {
    let policy = rally.policy;
    let named_bonus = match &policy.panel {
        Panel::Named { required, bonus } => return (required.clone(), bonus.clone()),
        Panel::FromKeys { bonus } => bonus.as_ref(),
        Panel::BuiltIn => None,
        Panel::Nobody => return Default::default(),
    };
    let is_bonus = |name: &AgentName| named_bonus.is_some_and(|bonus| bonus.contains(name));
    let is_fallback = |name: &AgentName| policy.fallback.values().flatten().any(|it| it == name);
    let implementer = policy.fix.agent.as_ref().and_then(|name| policy.agent(name));
    let is_worker = |name: &AgentName| {
        policy
            .fix
            .agent
            .iter()
            .chain(policy.triage.as_ref().map(|it| &it.agent))
            .any(|it| it == name)
    };
    let last = rally.ledger.pins().next_back();
    let kept = |names: &[AgentName]| -> Vec<&AgentSpec> {
        names.iter().filter(|name| !is_bonus(name)).filter_map(|name| policy.agent(name)).collect()
    };
    let (mut required, mut bonus) =
        last.map(|pin| (kept(&pin.required), kept(&pin.bonus))).unwrap_or_default();
    // The panel may grow, but only with a new rally.
    if required.is_empty() || last.is_none_or(|pin| pin.rally != rally.number) {
        let mut ready: Vec<&AgentSpec> = policy.agents.iter().collect();
        ready.retain(|agent| {
            let needs_login =
                policy.panel == Panel::BuiltIn && matches!(agent.kind, AgentKind::Cli { .. });
            !(rally.snapshot.unready.contains_key(&agent.name)
                || is_bonus(&agent.name)
                || is_fallback(&agent.name)
                || (!agent.is_model() && is_worker(&agent.name))
                || (needs_login && rally.snapshot.abilities.hosted))
        });
        // The implementer's provider judges its own work only where keys allow no better.
        ready.sort_by_key(|agent| {
            (!agent.is_model(), implementer.is_some_and(|it| it.provider == agent.provider))
        });
        for agent in ready {
            let has = |seated: &[&AgentSpec]| seated.iter().any(|it| it.provider == agent.provider);
            if required.len() < 2 && !has(&required) {
                bonus.retain(|it| it.name != agent.name);
                required.push(agent);
            } else if policy.panel == Panel::BuiltIn && (has(&required) || has(&bonus)) {
                continue;
            } else if !required.contains(&agent) && !bonus.contains(&agent) {
                bonus.push(agent);
            }
        }
    }
    let names = |agents: Vec<&AgentSpec>| agents.iter().map(|agent| agent.name.clone()).collect();
    (names(required), named_bonus.cloned().unwrap_or_else(|| names(bonus)))
}

pub fn setups(rally: &Rally<'_>, agent: &AgentSpec) -> Vec<Digest> {
    rally.axes(agent).iter().map(|axis| rally.setup(agent, *axis)).collect()
}

pub fn receipt<'a>(rally: &Rally<'a>, agent: &AgentSpec) -> Option<Row<'a, Receipt>> {
    let setups = setups(rally, agent);
    rally.ledger.receipts().rfind(|it| {
        it.agent == agent.name
            && (&it.identity, it.round, &it.scope) == (rally.identity, rally.round, &rally.scope)
            && setups.iter().all(|setup| it.setups.contains(setup))
    })
}

/// An agent's answers that count for this rally. Those that it failed to publish are void.
pub fn reviews<'a>(rally: &Rally<'a>, agent: &AgentSpec) -> Vec<Row<'a, Review>> {
    let void = rally.ledger.failures().rfind(|it| {
        it.by.agent == agent.name
            && it.identity == *rally.identity
            && it.failure.kind == FailureKind::Unpublished
    });
    let setups = setups(rally, agent);
    let counts = |it: &Row<'_, Review>| {
        it.by.agent == agent.name
            && (&it.of.identity, it.of.round) == (rally.identity, rally.round)
            && setups.contains(&it.of.setup)
            && void.is_none_or(|void| it.line > void.line)
    };
    rally.ledger.reviews().filter(counts).collect()
}

fn progress(
    rally: &Rally<'_>,
    agent: &AgentSpec,
    required: bool,
    open: OpenFindings<'_>,
) -> (Progress, Backlog) {
    if receipt(rally, agent).is_some() {
        return (Progress::Done, Backlog::default());
    }
    let reviews = reviews(rally, agent);
    let owed = rally.axes(agent).iter().flat_map(|axis| owed(rally, agent, *axis, &reviews, open));
    let owed: Vec<Job> = owed.collect();
    if owed.is_empty() {
        return (Progress::Publishing, Backlog::default());
    }
    let backlog = attempts::backlog(rally, agent, Duty::Review, required, owed);
    let failed = backlog.setback.clone().filter(|_| backlog.due.is_empty());
    (failed.map_or(Progress::Reviewing, Progress::Failed), backlog)
}

/// The parts of one axis that no answer covers.
fn owed(
    rally: &Rally<'_>,
    agent: &AgentSpec,
    axis: Axis,
    reviews: &[Row<'_, Review>],
    open: OpenFindings<'_>,
) -> Vec<Job> {
    let setup = rally.setup(agent, axis);
    let passed = rally.ledger.receipts().rfind(|it| {
        it.agent == agent.name && it.identity != *rally.identity && it.setups.contains(&setup)
    });
    let passed = passed.filter(|_| rally.round == 0 && !agent.is_linter());
    let passed = passed.and_then(|receipt| rally.ledger.scope(&receipt.scope));
    let is_new = |at: &usize| {
        let file = &rally.change.files[*at];
        passed.is_some_and(|passed| passed.get(&file.path) != Some(&file.digest))
    };
    // If nothing is new, the change lost a file, and what remains must stand without it.
    let new: Vec<usize> = rally.readable.iter().copied().filter(is_new).collect();
    let follow_up = !new.is_empty();
    let withdrawn = passed.into_iter().flat_map(|passed| passed.keys());
    let withdrawn: Arc<[_]> =
        withdrawn.filter(|path| rally.change.file(path).is_none()).cloned().collect();

    let budget = attempts::budget(rally, agent);
    let files = if follow_up { new } else { rally.readable.clone() };
    let parts = rally.pinned.units.pack(&files, budget);
    let answered: Vec<_> = reviews.iter().filter(|review| review.of.setup == setup).collect();
    let read = || answered.iter().flat_map(|review| &review.it.of.units);
    let (background, open, unread) =
        (rally.background(), open(agent), Arc::<[_]>::from(rally.unread()));
    let (count, files) = (parts.len(), Arc::<[_]>::from(files));
    let parts = (1..)
        .zip(parts)
        .filter(|(_, part)| answered.is_empty() || !units::covers(read(), &part.units));
    let job = |(index, part): (usize, units::Part)| {
        let work = format!(
            "{} {} {} {setup} {budget} {:?}",
            agent.name, rally.identity, rally.round, part.units
        );
        let of = Assignment {
            identity: rally.identity.clone(),
            head: rally.change.head.clone(),
            rally: rally.number,
            round: rally.round,
            axis,
            setup: setup.clone(),
            units: part.units,
            after: rally.snapshot.comments.iter().map(|comment| comment.id).max(),
            restricted: rally.shows_restricted(),
        };
        let posts_itself = agent.publish != Publish::Rallygate;
        Job {
            id: Digest::of([work]),
            agent: agent.clone(),
            hidden: rally.hidden(),
            pinned: rally.pinned.clone(),
            size: budget.min(part.bytes + briefs::background_bytes(&background)),
            background: background.clone(),
            budget,
            work: Work::Review(ReviewOrder {
                marker: posts_itself
                    .then(|| marker::receipt_line(&agent.model, of.rally, &of.head)),
                of,
                part: (index, count),
                follow_up,
                files: files.clone(),
                unread: unread.clone(),
                withdrawn: withdrawn.clone(),
                open: open.clone(),
            }),
        }
    };
    parts.map(job).collect()
}
