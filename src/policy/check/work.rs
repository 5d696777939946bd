//! Checks budgets, fixes, merges, triage and targets.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::connection::key_files;
use super::values::{find, folders, globs, logins, money, variable, variables, words};
use crate::domain::ids::{AgentName, Number, TargetName};
use crate::domain::merge::Method;
use crate::domain::watch::{Destination, EventKind};
use crate::policy::agent::AgentSpec;
use crate::policy::error::{Checked, PolicyError, nearest};
use crate::policy::file::{self, List, TargetKind, Text};
use crate::policy::globs::Globs;
use crate::policy::overrides::cannot_edit;
use crate::policy::spanned::Spanned;
use crate::policy::work::{Budget, Checks, Fix, Merge, Triage};

const CHECK_TIMEOUT: Duration = Duration::from_secs(15 * 60);
/// No fix may edit these: they decide how a change is gated, built or owned.
const PROTECTED: [&str; 18] = [
    "/.rallygate.toml",
    "/.github/workflows",
    "/.github/actions",
    "/.gitea/workflows",
    "/.forgejo/workflows",
    "*.gitlab-ci.yml",
    "/.gitlab/ci",
    "/.circleci",
    "/.buildkite",
    "/.woodpecker*",
    "/.ci",
    "/.drone.yml",
    "/.travis.yml",
    "/azure-pipelines.yml",
    "/bitbucket-pipelines.yml",
    "Jenkinsfile",
    "CODEOWNERS",
    "/.gitmodules",
];

pub fn budget(budget: &file::Budget, agents: &[AgentSpec]) -> Checked<Budget> {
    let dollars = |amount: &Spanned<f64>| match agents.iter().find(|it| it.price.is_none()) {
        Some(agent) => Err(PolicyError::at(
            amount,
            format!("a budget in dollars needs every price, and `{}` has none", agent.name),
            format!(
                "add `price = {{ input = 3.0, output = 15.0 }}` to [agents.{}], in dollars for a million tokens",
                agent.name
            ),
        )),
        None => money(amount),
    };
    Ok(Budget {
        tokens_per_change: budget.tokens_per_change,
        usd_per_change: budget.usd_per_change.as_ref().map(dollars).transpose()?,
        tokens_per_month: budget.tokens_per_month,
        usd_per_month: budget.usd_per_month.as_ref().map(dollars).transpose()?,
    })
}

/// The named agent, unless it is a linter.
fn non_linter(word: &Text, agents: &[AgentSpec]) -> Checked<AgentName> {
    match find(word.get_ref(), word, agents)? {
        agent if agent.is_linter() => Err(PolicyError::at(
            word,
            format!("`{}` prints SARIF, so it can only review", agent.name),
            "name a model, or a command that answers in JSON",
        )),
        agent => Ok(agent.name.clone()),
    }
}

fn implementer(word: &Text, agents: &[AgentSpec]) -> Checked<AgentName> {
    let agent = find(word.get_ref(), word, agents)?;
    let hint = "name a model with tools, an agent CLI, or a command that edits";
    cannot_edit(agent).map_or(Ok(agent.name.clone()), |why| Err(PolicyError::at(word, why, hint)))
}

/// A check runs code that a model wrote, so it gets none of the policy's secrets.
fn check_variables(file: &file::File, agents: &[AgentSpec]) -> Checked<Vec<String>> {
    for word in file.fix.env.iter().flat_map(|list| list.get_ref()) {
        let name = word.get_ref().trim();
        let agent = agents.iter().find(|agent| agent.key_env() == Some(name));
        let target = file.targets.iter().find(|(_, target)| {
            target.url_env.iter().chain(&target.secret_env).any(|it| it.get_ref().trim() == name)
        });
        let secret = (agent.map(|agent| format!("the key of agent `{}`", agent.name)))
            .or(target.map(|(target, _)| format!("a secret of target `{}`", target.get_ref())));
        if let Some(secret) = secret {
            let hint = "checks run code that a model wrote; take it out of `env` in [fix]";
            return Err(PolicyError::at(word, format!("`{name}` holds {secret}"), hint));
        }
    }
    variables(file.fix.env.as_ref())
}

pub fn fix(file: &file::File, agents: &[AgentSpec]) -> Checked<Fix> {
    let fix = &file.fix;
    let always = fix.when.as_ref().filter(|when| *when.get_ref() == file::When::Always);
    if let (Some(when), None) = (always, &fix.agent) {
        return Err(PolicyError::at(
            when,
            "nobody is named to fix",
            "add `agent = \"NAME\"` to [fix]",
        ));
    }
    if let Some(most) = fix.max_rallies.as_ref().filter(|most| *most.get_ref() == 0) {
        return Err(PolicyError::at(
            most,
            "`max_rallies` is 0",
            "allow at least one, or remove `agent`",
        ));
    }
    let label = fix.label.as_ref();
    if let Some(label) =
        label.filter(|it| it.get_ref().trim().is_empty() || it.get_ref().contains(','))
    {
        return Err(PolicyError::at(
            label,
            "a label needs a name, without a comma",
            "try \"rally\"",
        ));
    }
    let command = |list: &List| match list.get_ref().first() {
        Some(program) if !program.get_ref().trim().is_empty() => {
            Ok(list.get_ref().iter().map(|word| word.get_ref().clone()).collect())
        }
        _ => Err(PolicyError::at(list, "a check needs a program", "write [\"cargo\", \"test\"]")),
    };
    let added = fix.protect.as_ref().map(|list| globs(list, true)).transpose()?.unwrap_or_default();
    let patterns = PROTECTED.into_iter().chain(added.patterns.iter().map(String::as_str));
    Ok(Fix {
        agent: fix.agent.as_ref().map(|word| implementer(word, agents)).transpose()?,
        // A trial pushes nothing unasked.
        always: always.is_some() && file.gate.mode != Some(file::GateMode::Advisory),
        checks: Checks {
            commands: fix.checks.iter().map(command).collect::<Checked<_>>()?,
            env: check_variables(file, agents)?,
            read: folders(fix.read.as_ref()),
            key_files: key_files(agents),
            timeout: fix.check_timeout.map_or(CHECK_TIMEOUT, |span| span.0),
        },
        max_rallies: fix.max_rallies.as_ref().map_or(3, |most| *most.get_ref()),
        retries: fix.retries.unwrap_or(2),
        label: label.map_or("rally", |label| label.get_ref().trim()).into(),
        protected: Globs::new(patterns, true).map_err(|error| {
            PolicyError::nowhere(error.to_string(), "use simpler patterns in `protect`")
        })?,
    })
}

pub fn merge(merge: &file::Merge) -> Merge {
    Merge {
        on_pass: merge.on_pass,
        method: match merge.method {
            None | Some(file::Method::Squash) => Method::Squash,
            Some(file::Method::Merge) => Method::Merge,
            Some(file::Method::Rebase) => Method::Rebase,
        },
        checks: merge.checks.iter().flat_map(words).map(String::from).collect(),
    }
}

pub fn triage(triage: &file::Triage, agents: &[AgentSpec]) -> Checked<Triage> {
    let people = |list: &Option<List>| list.as_ref().map_or(Ok(Vec::new()), logins);
    Ok(Triage {
        agent: non_linter(&triage.agent, agents)?,
        fixes: triage.mode == Some(file::Mode::Fix),
        review_bots: people(&triage.review_bots)?,
        security_bots: people(&triage.security_bots)?,
        operators: people(&triage.operators)?,
    })
}

pub fn target((name, target): (&Text, &file::Target)) -> Checked<(TargetName, Destination)> {
    let word = name.get_ref();
    if word == TargetName::INBOX {
        return Err(PolicyError::at(name, "`inbox` is built in", "give this target another name"));
    }
    let target = match (target.kind, &target.url_env, &target.secret_env, &target.number) {
        (TargetKind::Slack, Some(url), None, None) => {
            Destination::Slack { url_env: variable(url)? }
        }
        (TargetKind::Webhook, Some(url), Some(secret), None) => {
            Destination::Webhook { url_env: variable(url)?, secret_env: variable(secret)? }
        }
        (TargetKind::Issue, None, None, Some(number)) if *number.get_ref() == 0 => {
            return Err(PolicyError::at(
                number,
                "no issue has the number 0",
                "open one, and give its number",
            ));
        }
        (TargetKind::Issue, None, None, Some(number)) => {
            Destination::Issue { number: Number(*number.get_ref()) }
        }
        (kind, ..) => {
            let hint = match kind {
                TargetKind::Slack => "a Slack target takes `url_env` alone",
                TargetKind::Webhook => "a webhook takes `url_env` and `secret_env`",
                TargetKind::Issue => "an issue takes `number` alone",
            };
            return Err(PolicyError::at(
                name,
                format!("the keys of `{word}` do not fit its kind"),
                hint,
            ));
        }
    };
    Ok((TargetName::new(word), target))
}

pub fn watches(
    targets: &BTreeMap<Text, file::Target>,
) -> Checked<BTreeMap<TargetName, Vec<EventKind>>> {
    let kind = |word: &Text| {
        EventKind::named(word.get_ref().trim()).ok_or_else(|| {
            let known = Vec::from_iter(EventKind::all().map(EventKind::name));
            let message = format!("`{}` is no type of event", word.get_ref());
            PolicyError::at(word, message, nearest(word.get_ref(), &known))
        })
    };
    let mut watches = BTreeMap::new();
    for (name, target) in targets {
        let words = target.watch.iter().flat_map(|list| list.get_ref());
        let kinds: BTreeSet<EventKind> = words.map(kind).collect::<Checked<_>>()?;
        if !kinds.is_empty() {
            watches.insert(TargetName::new(name.get_ref()), Vec::from_iter(kinds));
        }
    }
    Ok(watches)
}
