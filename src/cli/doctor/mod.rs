//! The command `doctor`. It asks each agent one small question, and writes nothing.

mod agents;
mod people;

use std::sync::Arc;

use super::connect::{self, Site};
use super::exit::Exit;
use super::place::Place;
use super::{Context, json};
use crate::domain::audit::{Check, Level};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Oid};
use crate::domain::path::RepoPath;
use crate::domain::text;
use crate::forge::Audit;
use crate::git::{Depth, Files, Refs, tip_of};
use crate::journal::{self, JournalReader as _};
use crate::policy::{self, Policy};
use crate::process::{self, Confinement};
use crate::render::doctor as say;
use crate::rules::status::context_for;

const CI_FILES: [&str; 4] =
    [".github/workflows/", ".gitea/workflows/", ".forgejo/workflows/", ".gitlab-ci.yml"];

pub async fn doctor(context: &Context) -> Result<Exit> {
    let place = Place::find(context, &[]).await?.without_event();
    let given = connect::policy_file(context)?;
    let given = given.map(|file| Policy::parse(&file.name, &file.bytes).map(|it| (file.name, it)));
    let (mut checks, given) = (Vec::new(), given.transpose()?);
    let examined = async {
        let site = Site::at(context, place, None).await?;
        examine(context, &site, given, &mut checks).await
    };
    if let Err(fault) = examined.await {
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

/// Goes on after a failure, unless nothing more can be read.
async fn examine(
    context: &Context,
    site: &Site,
    given: Option<(String, Policy)>,
    checks: &mut Vec<Check>,
) -> Result<()> {
    let repository = site.forge.repository();
    site.forge.open_pulls().await?;
    checks.push(say::connected(repository, site.forge.abilities().hosted));
    if let (Some(audit), Some(remote)) = (&site.audit, &site.remote) {
        let pushes = site.code.may_push(remote).await;
        checks.push(or_fault("token", pushes.map(|()| say::may_push())));
        match audit.rights().await {
            Ok(rights) => checks.extend(rights.into_iter().map(say::right)),
            Err(fault) => checks.push(say::fault("token", &fault)),
        }
    }
    let refs = site.journal.sync().await?;
    checks.extend(journal(site, &refs).await?);

    let trusted = default_tip(site, &refs).await?;
    let files = site.code.files(&trusted, Arc::new(|_| false));
    let found = match given {
        Some((name, policy)) => Ok((Some(name), policy)),
        None => committed_policy(&*files, &repository.default_branch).await,
    };
    checks.push(match &found {
        Ok((source, _)) => say::policy(source.as_deref(), &repository.default_branch),
        Err(fault) => say::fault("policy", fault),
    });
    let policy = found.as_ref().ok().map(|(_, policy)| policy);
    if let Some(audit) = &site.audit {
        checks.extend(gates(site, &**audit, policy).await);
        checks.push(say::workflow(&workflows(&*files).await?, &repository.default_branch));
    }
    if let Some(policy) = policy {
        checks.extend(people::examine(&*site.forge, policy, &*files).await?);
        checks.extend(agents::examine(context, site, policy, &trusted).await?);
    }
    Ok(())
}

fn or_fault(name: &str, check: Result<Check>) -> Check {
    check.unwrap_or_else(|fault| say::fault(name, &fault))
}

async fn journal(site: &Site, refs: &Refs) -> Result<Vec<Check>> {
    let (branch, subjects) = (Branch::new(journal::BRANCH), site.journal.subjects().await?);
    let mut checks = Vec::new();
    for subject in &subjects {
        let page = journal::decode(site.journal.load(subject).await?.as_ref());
        checks.extend(page.damage.map(|damage| say::damaged(&site.name(subject), &damage)));
    }
    if checks.is_empty() {
        let exists = refs.contains_key(&format!("refs/heads/{branch}"));
        checks.push(say::journal(&branch, exists.then_some(subjects.len())));
    }
    if let Some(audit) = &site.audit {
        let answer = audit.admits_pushes(&branch).await;
        checks.push(or_fault("journal", answer.map(|it| say::journal_rules(&branch, it))));
    }
    Ok(checks)
}

/// Fetches the default branch's commit, without its history.
async fn default_tip(site: &Site, refs: &Refs) -> Result<Oid> {
    let branch = &site.forge.repository().default_branch;
    let fetched = match &site.remote {
        Some(remote) => {
            Some(site.code.fetch(remote, vec![format!("refs/heads/{branch}")], Depth::Tip).await?)
        }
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

async fn gates(site: &Site, audit: &dyn Audit, policy: Option<&Policy>) -> Vec<Check> {
    let repository = site.forge.repository();
    let named = policy.and_then(|policy| policy.gated_branches.as_deref());
    let mut checks = Vec::new();
    for branch in named.unwrap_or(std::slice::from_ref(&repository.default_branch)) {
        let context = context_for(policy, repository, branch);
        let answer = audit.requires(branch, &context).await;
        checks.push(or_fault("gate", answer.map(|answer| say::gate(branch, &context, answer))));
    }
    checks
}

/// The CI files that mention us.
async fn workflows(files: &dyn Files) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for entry in files.list().await? {
        let path = entry.path.to_string();
        if CI_FILES.iter().any(|start| path.starts_with(start))
            && let Some(blob) = files.read(&entry.path).await?
            && text::decode(&blob.bytes).contains("rallygate")
        {
            found.push(path);
        }
    }
    Ok(found)
}
