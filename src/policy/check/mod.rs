//! Turns the file as it was written into a policy: fills in defaults, and refuses what could not work.

mod agents;
mod commits;
mod connection;
mod people;
mod rules;
mod values;
mod work;

use std::collections::BTreeMap;
use std::time::Duration;

use self::values::{find, globs, logins, severity, words};
use super::agent::AgentSpec;
use super::checked::{Guard, Judge, Panel, Policy, Restriction};
use super::error::{Checked, PolicyError, nearest};
use super::file::{self, File, List, Text};
use super::globs::Globs;
use crate::domain::digest::PolicyDigest;
use crate::domain::finding::Axis;
use crate::domain::ids::{AgentName, Branch, Login, Provider};

const GUIDANCE: &str = "AGENTS.md CLAUDE.md GEMINI.md REVIEW.md CONTRIBUTING.md CONTRIBUTING.rst \
    .cursor/BUGBOT.md .cursor/rules/ /CONTRIBUTING.adoc /CONTRIBUTING.txt /CONTRIBUTING \
    /.github/CONTRIBUTING.md /.github/CONTRIBUTING.rst /docs/CONTRIBUTING.md /docs/CONTRIBUTING.rst \
    /.github/copilot-instructions.md /.github/instructions/ /.claude/CLAUDE.md /.claude/rules/ \
    /.cursorrules /.clinerules/ /.windsurfrules /.windsurf/rules/ /.gemini/styleguide.md";
const LEASE: Duration = Duration::from_secs(5 * 60);
const REMIND_AFTER: Duration = Duration::from_secs(24 * 3600);
const ARCHIVE_AFTER: Duration = Duration::from_secs(30 * 24 * 3600);

/// Gives the key that sorts the tables at these offsets as they were declared.
pub type Order<'a> = &'a dyn Fn(usize) -> (usize, usize);

pub fn policy(file: File, digest: PolicyDigest, order: Order<'_>) -> Checked<Policy> {
    let declared = as_declared(&file.agents, order)
        .into_iter()
        .map(|(name, agent)| agents::check(name, agent));
    let declared = declared.collect::<Checked<Vec<_>>>()?;
    let built_in = declared.is_empty();
    let mut agents = if built_in { agents::built_in() } else { declared };
    connection::keep_secrets_from_children(&file, &agents)?;
    let key_files = connection::key_files(&agents);
    for agent in &mut agents {
        agent.key_files.clone_from(&key_files);
    }
    let review = &file.review;
    let roles =
        people::roles(as_declared(&file.roles, order), if built_in { &[] } else { &agents })?;
    let is_advisory = file.gate.mode == Some(file::GateMode::Advisory);
    let has_people = !roles.is_empty() || file.gate.codeowners;
    let panel = panel(review, &agents, built_in, has_people)?;
    Ok(Policy {
        digest,
        bases: Vec::new(),
        settings: Vec::new(),
        is_advisory,
        guard: if file.gate.guard_rules == Some(false) { Guard::Off } else { Guard::On },
        language: file.language.as_ref().map_or("en", |language| language.get_ref()).into(),
        maintainers: file.maintainers.as_ref().map(maintainers).transpose()?,
        judge: judge(review, &agents)?,
        fallback: fallback(review, &agents, &panel)?,
        axes: axes(review)?,
        block_on: severity(review.block_on),
        rules: rules::all(&review.rules, &agents, &roles)?,
        ignore: review.ignore.as_ref().map_or(Ok(Globs::default()), |list| globs(list, false))?,
        guidance: match &review.guidance {
            Some(list) => words(list).map(|name| name.trim_start_matches("./").into()).collect(),
            None => GUIDANCE.split_whitespace().map(String::from).collect(),
        },
        names_guidance: review.guidance.is_some(),
        recheck: review.recheck.unwrap_or(true),
        keeps_old_receipts: review.receipts != Some(file::Receipts::Latest),
        review_drafts: review.drafts,
        review_outsiders: review.outsiders == Some(file::When::Always),
        restrictions: file
            .restrict
            .iter()
            .map(|rule| restriction(rule, &agents))
            .collect::<Checked<_>>()?,
        gated_branches: file.gate.branches.as_ref().map(branches).transpose()?,
        codeowners: file.gate.codeowners,
        remind_after: file.gate.remind_after.map_or(Some(REMIND_AFTER), |interval| interval.0),
        skips: file.skip.iter().map(people::skip).collect::<Checked<_>>()?,
        budget: work::budget(&file.budget, &agents)?,
        fix: work::fix(&file, &agents)?,
        merge: work::merge(&file.merge),
        triage: file.triage.as_ref().map(|it| work::triage(it, &agents)).transpose()?,
        targets: file.targets.iter().map(work::target).collect::<Checked<_>>()?,
        watches: work::watches(&file.targets)?,
        commits: commits::style(&file.commits)?,
        roles,
        guests: Vec::new(),
        lease: file.journal.lease.map_or(LEASE, |span| span.0),
        archive_after: file.journal.archive_after.map_or(ARCHIVE_AFTER, |span| span.0),
        panel,
        agents,
    })
}

fn as_declared<'a, T>(tables: &'a BTreeMap<Text, T>, order: Order<'_>) -> Vec<(&'a Text, &'a T)> {
    let mut tables = Vec::from_iter(tables);
    tables.sort_by_key(|(name, _)| order(name.span().start));
    tables
}

fn maintainers(list: &List) -> Checked<Vec<Login>> {
    if list.get_ref().is_empty() {
        let hint = "name someone, or remove the key to leave it to the repository's admins";
        return Err(PolicyError::at(
            list,
            "with no maintainer, nobody could override or reset",
            hint,
        ));
    }
    logins(list)
}

/// The agents of a list, none of which may be in `taken` or in the list twice.
fn names(list: &List, agents: &[AgentSpec], taken: &[AgentName]) -> Checked<Vec<AgentName>> {
    let mut names = Vec::new();
    for word in list.get_ref() {
        let name = &find(word.get_ref(), word, agents)?.name;
        if taken.contains(name) || names.contains(name) {
            let message = format!("`{name}` has a seat already");
            return Err(PolicyError::at(word, message, "one agent fills one seat; name another"));
        }
        names.push(name.clone());
    }
    Ok(names)
}

fn panel(
    review: &file::Review,
    agents: &[AgentSpec],
    built_in: bool,
    has_people: bool,
) -> Checked<Panel> {
    let bonus = |taken| review.bonus.as_ref().map(|list| names(list, agents, taken)).transpose();
    let Some(list) = &review.required else {
        let bonus = bonus(&[])?;
        return Ok(if built_in && bonus.is_none() {
            if has_people { Panel::Nobody } else { Panel::BuiltIn }
        } else {
            Panel::FromKeys { bonus }
        });
    };
    let required = names(list, agents, &[])?;
    if required.is_empty() && !has_people {
        let hint = "name an agent, add a role, or remove the key to seat those whose keys are set";
        return Err(PolicyError::at(list, "with no required reviewer, nothing could pass", hint));
    }
    let bonus = bonus(&required)?.unwrap_or_default();
    Ok(if required.is_empty() && bonus.is_empty() {
        Panel::Nobody
    } else {
        Panel::Named { required, bonus }
    })
}

fn judge(review: &file::Review, agents: &[AgentSpec]) -> Checked<Judge> {
    let Some(judge) = &review.judge else { return Ok(Judge::Default) };
    match judge.get_ref() {
        file::Judge::Wanted(true) => Ok(Judge::Default),
        file::Judge::Wanted(false) => Ok(Judge::None),
        file::Judge::Named(word) => match find(word, judge, agents)? {
            agent if agent.is_linter() => Err(PolicyError::at(
                judge,
                format!("`{word}` prints SARIF, so it cannot judge"),
                "name a model, or set `judge = false`",
            )),
            agent => Ok(Judge::Named(agent.name.clone())),
        },
    }
}

fn fallback(
    review: &file::Review,
    agents: &[AgentSpec],
    panel: &Panel,
) -> Checked<BTreeMap<AgentName, Vec<AgentName>>> {
    let entry = |(seat, list): (&Text, &List)| {
        let seat = find(seat.get_ref(), seat, agents)?.name.clone();
        let mut taken = vec![seat.clone()];
        if let Panel::Named { required, .. } = panel {
            taken.extend(required.iter().cloned());
        }
        Ok((seat, names(list, agents, &taken)?))
    };
    review.fallback.iter().map(entry).collect()
}

fn axes(review: &file::Review) -> Checked<Vec<Axis>> {
    let Some(list) = &review.axes else { return Ok(vec![Axis::Standards, Axis::Spec]) };
    let axes = list.get_ref().iter().map(|axis| match axis {
        file::Axis::Standards => Axis::Standards,
        file::Axis::Spec => Axis::Spec,
    });
    let mut axes: Vec<Axis> = axes.collect();
    axes.sort();
    axes.dedup();
    if axes.is_empty() {
        return Err(PolicyError::at(
            list,
            "`axes` is empty",
            "name \"standards\", \"spec\" or both",
        ));
    }
    Ok(axes)
}

fn restriction(rule: &file::Restrict, agents: &[AgentSpec]) -> Checked<Restriction> {
    let mut known: Vec<&str> = agents.iter().map(|agent| agent.provider.as_ref()).collect();
    known.sort_unstable();
    known.dedup();
    let provider = |word: &Text| match word.get_ref().as_str() {
        name if known.contains(&name) => Ok(Provider::new(name)),
        name => Err(PolicyError::at(
            word,
            format!("no agent's provider is `{name}`"),
            nearest(name, &known),
        )),
    };
    let allow = rule.allow.get_ref().iter().map(provider).collect::<Checked<_>>()?;
    Ok(Restriction { paths: globs(&rule.paths, true)?, allow })
}

fn branches(list: &List) -> Checked<Vec<Branch>> {
    if list.get_ref().is_empty() || words(list).any(|name| name.contains('*')) {
        let hint =
            "list each branch by its full name, or remove the key to gate the default branch";
        return Err(PolicyError::at(
            list,
            "`branches` needs at least one name, and no pattern",
            hint,
        ));
    }
    Ok(words(list).map(|name| Branch::new(name.trim_start_matches("refs/heads/"))).collect())
}
