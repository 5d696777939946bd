//! Works out which repository and which targets are meant.

use std::path::{Path, PathBuf};

use super::ci_event::Trigger;
use super::ci_job::CiJob;
use super::location::{Location, RepoUrl};
use super::target::{Target, TargetRepo};
use crate::cli::context::{Context, LOCAL_FORGE, forge_names};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Subject;
use crate::domain::list::distinct;
use crate::forge::{self, ADAPTERS, Adapter};
use crate::git::Repo;

/// A value of `--forge`.
#[derive(Clone, Copy)]
pub enum ForgeChoice {
    Hosted(&'static dyn Adapter),
    Local,
}

impl ForgeChoice {
    pub fn adapter(self) -> Option<&'static dyn Adapter> {
        if let Self::Hosted(adapter) = self { Some(adapter) } else { None }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Hosted(adapter) => adapter.name(),
            Self::Local => LOCAL_FORGE,
        }
    }
}

/// The repository and the targets that a command was given, before any connection is made.
pub enum Selection {
    Local { path: PathBuf, branches: Vec<String> },
    Hosted(Box<HostedSelection>),
}

pub struct HostedSelection {
    pub repo_url: RepoUrl,
    pub adapter: &'static dyn Adapter,
    /// The CI job that we run in, if it is this repository's.
    pub job: Option<CiJob>,
    /// The targets that were given.
    pub subjects: Vec<Subject>,
}

impl Selection {
    /// Finds the repository, in the first of: `--repo`, the CI job, a target's URL, the checkout's
    /// `origin`.
    pub async fn find(context: &Context, targets: &[String]) -> Result<Self> {
        Self::at(context, given_repo(context)?, targets).await
    }

    /// The same, with `given` in place of `--repo`.
    pub async fn at(
        context: &Context,
        given: Option<Location>,
        targets: &[String],
    ) -> Result<Self> {
        // A workflow passes an input that was left out as an empty one.
        let targets: Vec<String> =
            targets.iter().filter(|target| !target.trim().is_empty()).cloned().collect();
        let forge = given_forge(context)?;
        let is_local = matches!(forge, Some(ForgeChoice::Local));
        let given = given.or(is_local.then(|| Location::Path(".".into())));
        let job = match CiJob::detect(&context.env) {
            Err(fault) if given.is_some() => {
                tracing::warn!("{}", fault.message);
                None
            }
            job => job?,
        };
        let url = targets.iter().find(|target| target.contains("://"));
        let location = match (given, &job, url) {
            (Some(location), ..) => location,
            (None, Some(job), _) => Location::Url(job.repo_url()),
            (None, None, Some(url)) => Location::Url(RepoUrl::parse(url.trim())?),
            (None, None, None) => origin().await?,
        };
        match (location, forge) {
            (Location::Path(path), None | Some(ForgeChoice::Local)) => {
                Ok(Self::Local { path, branches: targets })
            }
            (Location::Url(repo_url), forge) if !is_local => {
                let first = targets.first().map(|text| Target::parse(text)).transpose()?;
                let of_job =
                    job.as_ref().filter(|job| job.belongs_to(&repo_url)).map(|job| job.adapter);
                let adapter = match (forge, of_job.or(repo_url.adapter())) {
                    (Some(ForgeChoice::Hosted(adapter)), _) | (_, Some(adapter)) => adapter,
                    _ => probe(&repo_url).await?,
                };
                let repo_url = match first.and_then(|target| target.repository) {
                    Some(TargetRepo::Handle(handle)) => repo_url.sibling(handle, adapter),
                    _ => repo_url,
                };
                let subjects = subjects_in(&repo_url, &targets)?;
                let job = job.filter(|job| job.belongs_to(&repo_url));
                Ok(Self::Hosted(Box::new(HostedSelection { repo_url, adapter, job, subjects })))
            }
            _ => Err(Fault::new(
                Code::InvalidInput,
                "the repository and the kind of forge do not go together",
                "the local forge takes a path in --repo, and every other a URL",
            )),
        }
    }

    /// The repository's path, as it was given.
    pub fn name(&self) -> String {
        match self {
            Self::Local { path, .. } => path.display().to_string(),
            Self::Hosted(hosted) => hosted.repo_url.segments.join("/"),
        }
    }

    /// Ignores what the CI event names, for commands that are about the whole repository.
    pub fn without_event(mut self) -> Self {
        if let Self::Hosted(hosted) = &mut self
            && let Some(job) = &mut hosted.job
        {
            job.trigger = Trigger::Sweep;
        }
        self
    }

    /// Whether no target was given, and the CI event is about no pull request.
    pub fn is_idle(&self) -> bool {
        let Self::Hosted(hosted) = self else { return false };
        hosted.subjects.is_empty()
            && hosted.job.as_ref().is_some_and(|job| job.trigger == Trigger::Nothing)
    }
}

pub fn given_repo(context: &Context) -> Result<Option<Location>> {
    context.repo_flag().or(context.env.get("RALLYGATE_REPO")).map(Location::parse).transpose()
}

/// The forge in `--forge`, else in `RALLYGATE_FORGE`.
pub fn given_forge(context: &Context) -> Result<Option<ForgeChoice>> {
    let given = context.global.forge.as_deref().or(context.env.get("RALLYGATE_FORGE"));
    let Some(name) = given else { return Ok(None) };
    let hosted = ADAPTERS.iter().map(|adapter| ForgeChoice::Hosted(*adapter));
    match hosted.chain([ForgeChoice::Local]).find(|it| it.name().eq_ignore_ascii_case(name)) {
        Some(forge) => Ok(Some(forge)),
        // The parser has checked the flag, so this came from the variable.
        None => Err(Fault::new(
            Code::InvalidInput,
            format!("RALLYGATE_FORGE is `{name}`, which is no forge"),
            format!("use {}", alternatives(forge_names())),
        )),
    }
}

/// The names as `a, b or c`.
fn alternatives(names: impl Iterator<Item = &'static str>) -> String {
    let mut names: Vec<&str> = names.collect();
    let last = names.pop().unwrap_or_default();
    format!("{} or {last}", names.join(", "))
}

/// The checkout's `origin`, or the checkout itself if that is on no forge.
async fn origin() -> Result<Location> {
    let origin = Repo::discover(Path::new("."))?.worktree().await?.origin;
    match origin.as_deref().map(Location::parse).transpose()? {
        Some(Location::Url(repo_url)) => Ok(Location::Url(repo_url)),
        Some(Location::Path(path)) if !path.exists() && path.to_string_lossy().contains(':') => {
            tracing::warn!(
                "`origin` is {}, which names no forge, so the local forge is used; for another, \
                 give --repo URL",
                path.display()
            );
            Ok(Location::Path(".".into()))
        }
        _ => Ok(Location::Path(".".into())),
    }
}

/// The pull requests that the targets name, which must all be in this repository.
pub fn subjects_in(repo_url: &RepoUrl, targets: &[String]) -> Result<Vec<Subject>> {
    let targets = targets.iter().map(|text| Target::parse(text)).collect::<Result<Vec<_>>>()?;
    let is_here = |target: &Target| match &target.repository {
        Some(TargetRepo::Handle(handle)) => repo_url.is(handle),
        // The token is meant for this server, and must not be sent to another.
        Some(TargetRepo::Url(other)) => {
            other.origin == repo_url.origin && repo_url.is(&other.segments)
        }
        None => true,
    };
    if !targets.iter().all(is_here) {
        let message = format!("a target is not in {}", repo_url.segments.join("/"));
        return Err(Fault::new(
            Code::InvalidInput,
            message,
            "run once for each repository, and name it with --repo",
        ));
    }
    let in_url = if targets.is_empty() { repo_url.subject() } else { None };
    Ok(distinct(targets.into_iter().map(|target| target.subject).chain(in_url)))
}

pub async fn probe(repo_url: &RepoUrl) -> Result<&'static dyn Adapter> {
    forge::probe(&repo_url.origin, &repo_url.segments).await?.ok_or_else(|| {
        let origin = repo_url.origin.as_str().trim_end_matches('/');
        let names = alternatives(ADAPTERS.iter().map(|adapter| adapter.name()));
        Fault::new(
            Code::InvalidInput,
            format!("cannot tell what kind of forge {origin} is"),
            format!("say which with --forge {names}"),
        )
    })
}
