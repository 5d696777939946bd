//! Which seats a rally has. A seat is a place on the panel, named after the agent that usually
//! fills it.

use std::sync::Arc;

use crate::domain::ids::AgentName;
use crate::domain::list::{distinct, distinct_by};
use crate::policy::{AgentKind, AgentSpec, Panel, Policy};
use crate::rules::input::{Rally, Scope};

/// A seat before anyone fills it.
#[derive(Clone, Debug)]
pub struct RosterEntry {
    pub name: AgentName,
    /// False for a bonus seat, whose failure blocks nothing.
    pub required: bool,
    /// Whether only a rule makes it required.
    pub is_added: bool,
    /// The files that it must read.
    pub scope: Arc<Scope>,
}

/// The panel's required seats, then those that rules add, and then the bonus seats.
pub fn of(rally: &Rally<'_>) -> Vec<RosterEntry> {
    let Names { required, bonus } = match &rally.policy.panel {
        Panel::Named { required, bonus } => {
            Names { required: required.clone(), bonus: bonus.clone() }
        }
        Panel::FromKeys { bonus } => chosen_by_keys(rally, bonus.as_deref()),
        Panel::BuiltIn => chosen_by_keys(rally, None),
        Panel::Nobody => Names::default(),
    };
    let guests = rally.policy.guests.iter().filter(|guest| !required.contains(guest)).cloned();
    let bonus = distinct(bonus.into_iter().chain(guests));
    let entry = |name: &AgentName, required| RosterEntry {
        name: name.clone(),
        required,
        is_added: false,
        scope: rally.readable.clone(),
    };
    // A rule takes nothing from a seat that reads the whole change anyway.
    let added = rally.added_seats().into_iter().filter(|(name, _)| !required.contains(name));
    let added = added.map(|(name, scope)| RosterEntry {
        is_added: true,
        scope: if bonus.contains(&name) { rally.readable.clone() } else { Arc::new(scope) },
        ..entry(&name, true)
    });
    let seats = required.iter().map(|name| entry(name, true)).chain(added);
    distinct_by(seats.chain(bonus.iter().map(|name| entry(name, false))), |seat| &seat.name)
}

/// An agent, followed by its fallbacks.
pub fn with_fallbacks<'a>(policy: &'a Policy, name: &AgentName) -> Vec<&'a AgentSpec> {
    let fallbacks = policy.fallback.get(name).into_iter().flatten();
    std::iter::once(name).chain(fallbacks).filter_map(|name| policy.agent(name)).collect()
}

#[derive(Default)]
struct Names {
    required: Vec<AgentName>,
    bonus: Vec<AgentName>,
}

/// Seats two providers, as far as the keys at hand allow. The last pin's seats are kept, so that a
/// run with fewer keys cannot shrink the panel.
fn chosen_by_keys(rally: &Rally<'_>, named_bonus: Option<&[AgentName]>) -> Names {
    let policy = rally.policy;
    let is_bonus = |name: &AgentName| named_bonus.is_some_and(|bonus| bonus.contains(name));
    let kept = |names: &[AgentName]| -> Vec<&AgentSpec> {
        names.iter().filter(|name| !is_bonus(name)).filter_map(|name| policy.agent(name)).collect()
    };
    let last = rally.journal.pins().next_back();
    let (mut required, mut bonus) =
        last.map(|pin| (kept(&pin.required), kept(&pin.bonus))).unwrap_or_default();
    required.retain(|agent| last.is_none_or(|pin| !pin.added.contains(&agent.name)));
    let is_for_a_rule =
        |agent: &AgentSpec| policy.rules.iter().any(|rule| rule.required.contains(&agent.name));
    // The panel may grow, but only with a new rally.
    if required.is_empty() || last.is_none_or(|pin| pin.rally != rally.number) {
        for agent in able_reviewers(rally).into_iter().filter(|agent| !is_bonus(&agent.name)) {
            let has_its_provider =
                |seated: &[&AgentSpec]| seated.iter().any(|it| it.provider == agent.provider);
            if required.len() < 2 && !has_its_provider(&required) {
                bonus.retain(|it| it.name != agent.name);
                required.push(agent);
            } else if policy.panel == Panel::BuiltIn
                && (has_its_provider(&required) || has_its_provider(&bonus))
            {
                continue;
            } else if !required.contains(&agent) && !bonus.contains(&agent) && !is_for_a_rule(agent)
            {
                bonus.push(agent);
            }
        }
    }
    let names = |agents: Vec<&AgentSpec>| agents.iter().map(|agent| agent.name.clone()).collect();
    Names { required: names(required), bonus: named_bonus.map_or_else(|| names(bonus), Vec::from) }
}

/// The agents that could take a seat on this machine, the best choice first.
fn able_reviewers<'a>(rally: &Rally<'a>) -> Vec<&'a AgentSpec> {
    let (policy, input) = (rally.policy, rally.input);
    let workers = [policy.fix.agent.as_ref(), policy.triage.as_ref().map(|it| &it.agent)];
    let is_able = |agent: &&AgentSpec| {
        let is_fallback = policy.fallback.values().flatten().any(|it| *it == agent.name);
        let only_fixes_or_triages = !agent.is_model() && workers.contains(&Some(&agent.name));
        let needs_login =
            policy.panel == Panel::BuiltIn && matches!(agent.kind, AgentKind::Cli { .. });
        !(input.unready.contains_key(&agent.name)
            || is_fallback
            || only_fixes_or_triages
            || (needs_login && input.abilities.hosted))
    };
    let mut able: Vec<&AgentSpec> = policy.agents.iter().filter(is_able).collect();
    // The implementer's provider reviews its own work only where the keys allow no better.
    let implementer = policy.fix.agent.as_ref().and_then(|name| policy.agent(name));
    able.sort_by_key(|agent| {
        (!agent.is_model(), implementer.is_some_and(|it| it.provider == agent.provider))
    });
    able
}
