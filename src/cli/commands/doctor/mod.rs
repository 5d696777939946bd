//! The command `doctor`. It asks each agent one small question, and writes nothing.

mod agents;
mod people;
mod sample;

use std::sync::Arc;

use crate::cli::context::Context;
use crate::cli::locate::{Project, Selection, policy_file};
use crate::cli::output::{Exit, json};
use crate::domain::commits::Committer;
use crate::domain::doctor::{Check, Level};
use crate::domain::fault::Result;
use crate::domain::ids::{self, Branch};
use crate::domain::path::RepoPath;
use crate::engine::{PolicyFile, PolicyReader};
use crate::forge::{CiSetup, Inspect};
use crate::git::Refs;
use crate::journal::{self, JournalReader as _};
use crate::policy::{self, Policy};
use crate::process::{self, Confinement};
use crate::render::{self, doctor as say};

pub async fn doctor(context: &Context) -> Result<Exit> {
    let selection = Selection::find(context, &[]).await?.without_event();
    let given = policy_file(context)?;
    let (mut checks, mut shown) = (Vec::new(), None);
    let examined = async {
        let project = Project::connect(context, selection, None).await?;
        shown = examine(context, &project, given, &mut checks).await?;
        Ok(())
    };
    if let Err(fault) = examined.await {
        context.output.causes(&fault);
        checks.push(say::fault("forge", &fault));
    }
    let confinement = process::confinement();
    checks.push(say::confinement(confinement.to_string(), confinement != Confinement::Unavailable));

    let healthy = checks.iter().all(|check| check.level != Level::Failed);
    if context.output.json {
        let row = |check: &Check| {
            let Check { name, level, message, fix } = check;
            serde_json::json!({ "name": name, "result": say::level_name(*level), "message": message, "fix": fix })
        };
        let checks: Vec<_> = checks.iter().map(row).collect();
        let settings = shown
            .iter()
            .flat_map(|policy| &policy.settings)
            .map(|it| serde_json::json!({ "key": it.key, "value": it.value, "origin": it.origin }));
        let document = serde_json::json!({
            "v": json::VERSION,
            "healthy": healthy,
            "checks": checks,
            "policy": Vec::from_iter(settings),
        });
        context.output.document(&document)?;
    } else {
        if let Some(policy) = shown.filter(|policy| !policy.bases.is_empty()) {
            let settings = policy
                .settings
                .iter()
                .map(|it| (format!("{} = {}", it.key, it.value), &*it.origin));
            context.output.text(&say::settings(settings))?;
        }
        context.output.text(&say::report(&checks))?;
    }
    Ok(if healthy { Exit::Done } else { Exit::Failed })
}

/// Adds the checks of the repository. Goes on after a failed check, unless nothing more can be
/// read. Gives the policy, if it is valid.
async fn examine(
    context: &Context,
    project: &Project,
    given: Option<PolicyFile>,
    checks: &mut Vec<Check>,
) -> Result<Option<Arc<Policy>>> {
    let repository = project.forge.repository();
    project.forge.open_pulls().await?;
    checks.push(say::connected(repository, project.forge.abilities().hosted));
    if let (Some(inspect), Some(remote)) = (&project.inspect, &project.remote) {
        let pushes = project.code.may_push(remote).await;
        checks.push(check_or_failure("token", pushes.map(|()| say::may_push())));
        match inspect.rights().await {
            Ok(rights) => checks.extend(rights.into_iter().map(say::right)),
            Err(fault) => checks.push(say::fault("token", &fault)),
        }
    }
    let refs = project.journal.sync().await?;
    checks.extend(journal_checks(project, &refs).await?);

    let trusted = project.default_tip(&refs).await?;
    let files = project.code.files(&trusted, Arc::new(|_| false));
    let reader = PolicyReader { bases: &*project.bases, repository: &repository.name };
    let (source, loaded) = match given {
        Some(file) => (Some(file.name.clone()), reader.with_bases(&file, None).await),
        None => {
            let is_there =
                files.read_unless_too_large(&RepoPath::parse(policy::FILE_NAME)).await?.is_some();
            let source = format!("{} on `{}`", policy::FILE_NAME, repository.default_branch);
            (is_there.then_some(source), reader.in_commit(&*files).await?)
        }
    };
    checks.push(match &loaded.parsed {
        Ok(_) => say::policy(source.as_deref(), &loaded.bases, &repository.default_branch),
        Err(fault) => say::fault("policy", fault),
    });
    let policy = loaded.parsed.as_deref().ok();
    if let Some(inspect) = &project.inspect {
        checks.extend(required_statuses(project, &**inspect, policy).await);
        checks.extend(push_rules(&**inspect, &Policy::committer(policy, repository)).await);
        let merges = policy.is_some_and(|it| it.merge.on_pass && !it.is_advisory);
        match inspect.examine_ci(&CiSetup { files: &*files, merges }).await {
            Ok(report) => {
                checks.push(say::workflow(&report.workflows, &repository.default_branch));
                checks.extend(report.checks);
            }
            Err(fault) => checks.push(say::fault("workflow", &fault)),
        }
        if files.read(&RepoPath::parse("vercel.json")).await?.is_some() {
            checks.push(say::vercel(journal::BRANCH));
        }
    }
    if let Some(policy) = policy {
        checks.extend(people::examine(&*project.forge, policy, &*files).await?);
        checks.extend(agents::examine(context, project, policy, &trusted).await?);
    }
    Ok(loaded.parsed.ok())
}

fn check_or_failure(name: &str, check: Result<Check>) -> Check {
    check.unwrap_or_else(|fault| say::fault(name, &fault))
}

async fn journal_checks(project: &Project, refs: &Refs) -> Result<Vec<Check>> {
    let (branch, subjects) = (Branch::new(journal::BRANCH), project.journal.subjects().await?);
    let mut checks = Vec::new();
    for subject in &subjects {
        let journal = journal::decode(project.journal.load(subject).await?.as_ref());
        checks.extend(journal.damage.map(|damage| say::damaged(&project.name(subject), &damage)));
    }
    if checks.is_empty() {
        let exists = refs.contains_key(&format!("refs/heads/{branch}"));
        checks.push(say::journal(&branch, exists.then_some(subjects.len())));
    }
    if let Some(inspect) = &project.inspect {
        let answer = inspect.admits_pushes(&branch).await;
        checks.push(check_or_failure("journal", answer.map(|it| say::journal_rules(&branch, it))));
    }
    Ok(checks)
}

async fn required_statuses(
    project: &Project,
    inspect: &dyn Inspect,
    policy: Option<&Policy>,
) -> Vec<Check> {
    let repository = project.forge.repository();
    let named = policy.and_then(|policy| policy.gated_branches.as_deref());
    let mut checks = Vec::new();
    for branch in named.unwrap_or(std::slice::from_ref(&repository.default_branch)) {
        let context = ids::Context::of_gate(false, None);
        let say = if policy.is_some_and(|it| it.is_advisory) { say::advisory } else { say::gate };
        let answer = inspect.requires(branch, &context).await;
        checks.push(check_or_failure("gate", answer.map(|answer| say(branch, &context, answer))));
    }
    checks
}

async fn push_rules(inspect: &dyn Inspect, committer: &Committer) -> Vec<Check> {
    let push = journal::sample_push(committer);
    match inspect.push_rules(&Branch::new(push.branch)).await {
        Ok(rules) => render::push_rules::checks(&rules, &push),
        Err(fault) => vec![say::fault("commits", &fault)],
    }
}
