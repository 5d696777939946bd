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
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Oid};
use crate::domain::path::RepoPath;
use crate::forge::{CiSetup, Inspect};
use crate::git::{Depth, Files, Refs, tip_of};
use crate::journal::{self, JournalReader as _};
use crate::policy::{self, Policy};
use crate::process::{self, Confinement};
use crate::render::{self, doctor as say};
use crate::rules::verdict::status_name;

pub async fn doctor(context: &Context) -> Result<Exit> {
    let place = Selection::find(context, &[]).await?.without_event();
    let given = policy_file(context)?;
    let given = given.map(|file| Policy::parse(&file.name, &file.bytes).map(|it| (file.name, it)));
    let (mut checks, given) = (Vec::new(), given.transpose()?);
    let examined = async {
        let project = Project::connect(context, place, None).await?;
        examine(context, &project, given, &mut checks).await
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
        let document =
            serde_json::json!({ "v": json::VERSION, "healthy": healthy, "checks": checks });
        context.output.document(&document)?;
    } else {
        context.output.text(&say::report(&checks))?;
    }
    Ok(if healthy { Exit::Done } else { Exit::Failed })
}

/// Adds the checks of the repository. Goes on after a failed check, unless nothing more can be
/// read.
async fn examine(
    context: &Context,
    project: &Project,
    given: Option<(String, Policy)>,
    checks: &mut Vec<Check>,
) -> Result<()> {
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

    let trusted = default_tip(project, &refs).await?;
    let files = project.code.files(&trusted, Arc::new(|_| false));
    let found = match given {
        Some((name, policy)) => Ok((Some(name), policy)),
        None => committed_policy(&*files, &repository.default_branch).await,
    };
    checks.push(match &found {
        Ok((source, _)) => say::policy(source.as_deref(), &repository.default_branch),
        Err(fault) => say::fault("policy", fault),
    });
    let policy = found.as_ref().ok().map(|(_, policy)| policy);
    if let Some(inspect) = &project.inspect {
        checks.extend(required_statuses(project, &**inspect, policy).await);
        checks.extend(push_rules(&**inspect, &Policy::committer(policy, repository)).await);
        let merges = policy.is_some_and(|policy| policy.merge.on_pass);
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
    Ok(())
}

fn check_or_failure(name: &str, check: Result<Check>) -> Check {
    check.unwrap_or_else(|fault| say::fault(name, &fault))
}

async fn journal_checks(project: &Project, refs: &Refs) -> Result<Vec<Check>> {
    let (branch, subjects) = (Branch::new(journal::BRANCH), project.journal.subjects().await?);
    let mut checks = Vec::new();
    for subject in &subjects {
        let page = journal::decode(project.journal.load(subject).await?.as_ref());
        checks.extend(page.damage.map(|damage| say::damaged(&project.name(subject), &damage)));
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

/// Fetches the default branch's commit, without its history.
async fn default_tip(project: &Project, refs: &Refs) -> Result<Oid> {
    let branch = &project.forge.repository().default_branch;
    let fetched = match &project.remote {
        Some(remote) => Some(
            project.code.fetch(remote, vec![format!("refs/heads/{branch}")], Depth::Tip).await?,
        ),
        None => None,
    };
    tip_of(fetched.as_ref().unwrap_or(refs), branch).cloned().ok_or_else(|| {
        Fault::new(Code::NotFound, format!("`{branch}` has no commit"), "make a first commit there")
    })
}

async fn committed_policy(files: &dyn Files, branch: &Branch) -> Result<(Option<String>, Policy)> {
    let blob = files.read(&RepoPath::parse(policy::FILE_NAME)).await?;
    let source = blob.is_some().then(|| format!("{} on `{branch}`", policy::FILE_NAME));
    Ok((source, Policy::parse(policy::FILE_NAME, &blob.map(|it| it.bytes).unwrap_or_default())?))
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
        let context = status_name::for_target(policy, repository, branch);
        let answer = inspect.requires(branch, &context).await;
        checks.push(check_or_failure(
            "gate",
            answer.map(|answer| say::gate(branch, &context, answer)),
        ));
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
