//! Has each agent review a one-line change, as it would a real one.

use std::sync::Arc;

use futures_util::future::join_all;

use super::sample::Sample;
use crate::agent::{self, Agents as _, Attempt, Workspace};
use crate::cli::context::Context;
use crate::cli::locate::Project;
use crate::domain::doctor::Check;
use crate::domain::fault::Result;
use crate::domain::ids::Oid;
use crate::domain::list::distinct_by;
use crate::domain::path::RepoPath;
use crate::engine::Progress as _;
use crate::policy::{AgentKind, AgentSpec, Judge, Panel, Policy, Publish};
use crate::render::{abilities, doctor as say};

pub async fn examine(
    context: &Context,
    project: &Project,
    policy: &Policy,
    trusted: &Oid,
) -> Result<Vec<Check>> {
    let installed = context.agents();
    let (ready, unready): (Vec<_>, Vec<_>) =
        policy.agents.iter().partition(|spec| installed.get(spec).is_ok());
    let mut asked: Vec<&AgentSpec> = policy.agents.iter().collect();
    if policy.panel == Panel::BuiltIn {
        // As in a run: one agent for each provider, and a CLI's login counts only on a laptop.
        let is_hosted = project.forge.abilities().hosted;
        let counts = |spec: &&AgentSpec| !(is_hosted && matches!(spec.kind, AgentKind::Cli { .. }));
        asked = distinct_by(ready.iter().copied().filter(counts), |spec| &spec.provider);
    }

    if policy.panel == Panel::Nobody {
        let triage = policy.triage.as_ref().map(|it| &it.agent);
        asked.retain(|spec| [policy.fix.agent.as_ref(), triage].contains(&Some(&spec.name)));
    }

    let sample = Sample::new().await?;
    let ask = async |spec: &AgentSpec| {
        // Someone is waiting for the result, so an outage is reported rather than waited out.
        let spec = &AgentSpec { is_replaceable: true, ..spec.clone() };
        let mut failure = match installed.get(spec) {
            Ok(_) if spec.publish != Publish::Rallygate => return say::agent_not_asked(&spec.name),
            Ok(agent) => {
                let mut restrictions = policy.restrictions.clone();
                restrictions.retain(|restriction| !restriction.allow.contains(&spec.provider));
                let hidden =
                    move |path: &RepoPath| restrictions.iter().any(|it| it.paths.matches(path));
                let trusted = project.code.files(trusted, Arc::new(hidden));
                // A command may need the repository's own files, such as a linter's settings.
                let files = if spec.is_model() { sample.files() } else { trusted.clone() };
                let _spinner = context.progress.begin(spec.name.as_ref());
                let brief = sample.brief(spec, &policy.language);
                let workspace = Workspace { base: files.clone(), head: files, trusted };
                let Attempt { result, activity } =
                    agent::review(&*agent, spec, &brief, &workspace).await;
                match result {
                    Ok(report) if spec.is_model() => {
                        let trial = sample.grade(spec, &report, activity);
                        return abilities::trial(&spec.name, &spec.model, &trial);
                    }
                    result => result.err(),
                }
            }
            Err(failure) => Some(failure),
        };
        if let Some(failure) = &mut failure {
            let secrets = context.env.secrets().and(|name| spec.has_secret_in(name));
            secrets.scrub(&mut failure.message);
        }
        say::agent(&spec.name, &spec.model, failure.as_ref(), is_needed(policy, spec))
    };
    let mut checks = join_all(asked.iter().map(|spec| ask(spec))).await;

    let reviews = |spec: &&&AgentSpec| ready.contains(spec) && may_review(policy, spec);
    let mut providers: Vec<_> = asked.iter().filter(reviews).map(|spec| &spec.provider).collect();
    providers.sort();
    providers.dedup();
    let mut keys: Vec<&str> = unready.iter().filter_map(|spec| spec.key_env()).collect();
    keys.dedup();
    checks.push(match &policy.panel {
        Panel::Nobody => say::no_panel(),
        Panel::Named { required, .. } if required.is_empty() => say::no_panel(),
        _ => say::panel(&providers, &keys),
    });
    Ok(checks)
}

/// Whether the gate cannot pass without this agent.
fn is_needed(policy: &Policy, spec: &AgentSpec) -> bool {
    policy.judge == Judge::Named(spec.name.clone())
        || matches!(&policy.panel, Panel::Named { required, .. } if required.contains(&spec.name))
}

fn may_review(policy: &Policy, spec: &AgentSpec) -> bool {
    match &policy.panel {
        Panel::Named { required, bonus } => required.iter().chain(bonus).any(|it| *it == spec.name),
        Panel::FromKeys { .. } | Panel::BuiltIn => true,
        Panel::Nobody => false,
    }
}
