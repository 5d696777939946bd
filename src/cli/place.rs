//! Works out which repository and which targets are meant.

use std::path::{Path, PathBuf};

use clap::ValueEnum as _;

use super::Context;
use super::args::Forge;
use super::ci::{Job, Wake};
use super::location::{Location, Web};
use super::target::{Named, Target};
use crate::domain::fault::{Code, Fault, Result, chain};
use crate::domain::ids::Subject;
use crate::domain::list::distinct;
use crate::git::Repo;
use crate::{forge, http};

pub enum Place {
    Local { path: PathBuf, branches: Vec<String> },
    Hosted(Box<Address>),
}

pub struct Address {
    pub web: Web,
    pub forge: Forge,
    /// The CI job that we run in, if it is this repository's.
    pub job: Option<Job>,
    /// The targets that were given.
    pub subjects: Vec<Subject>,
}

impl Place {
    /// The first of: `--repo`, the CI job's repository, a target's URL, the checkout's `origin`.
    pub async fn find(context: &Context, targets: &[String]) -> Result<Self> {
        // A workflow passes an input that was left out as an empty one.
        let targets: Vec<String> =
            targets.iter().filter(|target| !target.trim().is_empty()).cloned().collect();
        let forge = given_forge(context)?;
        let given = given_repo(context)?;
        let given = given.or((forge == Some(Forge::Local)).then(|| Location::Path(".".into())));
        let job = match Job::detect(&context.env) {
            Err(fault) if given.is_some() => {
                tracing::warn!("{}", fault.message);
                None
            }
            job => job?,
        };
        let url = targets.iter().find(|target| target.contains("://"));
        let location = match (given, &job, url) {
            (Some(location), ..) => location,
            (None, Some(job), _) => Location::Web(job.web()),
            (None, None, Some(url)) => Location::Web(Web::parse(url.trim())?),
            (None, None, None) => origin().await?,
        };
        match (location, forge) {
            (Location::Path(path), None | Some(Forge::Local)) => {
                Ok(Self::Local { path, branches: targets })
            }
            (Location::Web(web), forge) if forge != Some(Forge::Local) => {
                let first = targets.first().map(|text| Target::parse(text)).transpose()?;
                let of_job = job.as_ref().filter(|job| job.serves(&web)).map(|job| job.forge);
                let forge = match forge.or(of_job).or(web.forge()) {
                    Some(forge) => forge,
                    None => detect(&web).await?,
                };
                let web = match first.and_then(|target| target.repository) {
                    Some(Named::Handle(handle)) => web.beside(handle, forge),
                    _ => web,
                };
                let subjects = subjects_in(&web, &targets)?;
                let job = job.filter(|job| job.serves(&web));
                Ok(Self::Hosted(Box::new(Address { web, forge, job, subjects })))
            }
            _ => Err(Fault::new(
                Code::InvalidInput,
                "the repository and the kind of forge do not go together",
                "the local forge takes a path in --repo, and every other a URL",
            )),
        }
    }

    /// For commands that are about the whole repository.
    pub fn without_event(mut self) -> Self {
        if let Self::Hosted(address) = &mut self
            && let Some(job) = &mut address.job
        {
            job.wake = Wake::Sweep;
        }
        self
    }

    /// Whether no target was given, and the CI event is about no pull request.
    pub fn is_idle(&self) -> bool {
        let Self::Hosted(address) = self else { return false };
        address.subjects.is_empty()
            && address.job.as_ref().is_some_and(|job| job.wake == Wake::Nothing)
    }
}

pub fn given_repo(context: &Context) -> Result<Option<Location>> {
    context.repo_flag().or(context.env.get("RALLYGATE_REPO")).map(Location::parse).transpose()
}

pub fn given_forge(context: &Context) -> Result<Option<Forge>> {
    let named =
        context.env.get("RALLYGATE_FORGE").filter(|_| context.global.forge.is_none()).map(|name| {
            Forge::from_str(name, true).map_err(|_| {
                let message = format!("RALLYGATE_FORGE is `{name}`, which is no forge");
                Fault::new(Code::InvalidInput, message, "use github, gitlab, gitea or local")
            })
        });
    Ok(context.global.forge.or(named.transpose()?))
}

/// The checkout's `origin`, or the checkout itself if that is on no forge.
async fn origin() -> Result<Location> {
    let origin = Repo::discover(Path::new("."))?.worktree().await?.origin;
    match origin.as_deref().map(Location::parse).transpose()? {
        Some(Location::Web(web)) => Ok(Location::Web(web)),
        _ => Ok(Location::Path(".".into())),
    }
}

/// The pull requests that the targets name, which must all be in this repository.
pub fn subjects_in(web: &Web, targets: &[String]) -> Result<Vec<Subject>> {
    let targets = targets.iter().map(|text| Target::parse(text)).collect::<Result<Vec<_>>>()?;
    let is_here = |target: &Target| match &target.repository {
        Some(Named::Handle(handle)) => web.is(handle),
        // The token is meant for this server, and goes to no other.
        Some(Named::Web(other)) => other.origin == web.origin && web.is(&other.segments),
        None => true,
    };
    if !targets.iter().all(is_here) {
        let message = format!("a target is not in {}", web.segments.join("/"));
        return Err(Fault::new(
            Code::InvalidInput,
            message,
            "run once for each repository, and name it with --repo",
        ));
    }
    let shown = web.subject().filter(|_| targets.is_empty());
    Ok(distinct(targets.into_iter().map(|target| target.subject).chain(shown)))
}

/// Asks the server what it is, without the token.
async fn detect(web: &Web) -> Result<Forge> {
    let unreachable = |error: http::Error| {
        let message = format!("cannot reach {}: {}", web.origin, chain(&error));
        Fault::new(Code::Unavailable, message, "check the address, HTTPS_PROXY and SSL_CERT_FILE")
    };
    let (server, _) = web.split(Forge::Gitea);
    let (server, origin) =
        (server.as_str().trim_end_matches('/'), web.origin.as_str().trim_end_matches('/'));
    let first = web.segments.first().map_or("", String::as_str);
    let probes = [
        (Forge::Gitea, format!("{server}/api/v1/version")),
        (Forge::Gitlab, format!("{origin}/api/v4/version")),
        (Forge::Gitlab, format!("{origin}/{first}/api/v4/version")),
        (Forge::Github, format!("{server}/api/v3/meta")),
    ];
    for (forge, url) in probes {
        let request = http::client().map_err(unreachable)?.get(url).timeout(forge::REQUEST_TIMEOUT);
        let response = request.send().await.map_err(|error| unreachable(error.into()))?;
        let is_json = response
            .headers()
            .get("content-type")
            .is_some_and(|it| it.as_bytes().starts_with(b"application/json"));
        if is_json && matches!(response.status().as_u16(), 200 | 401 | 403) {
            return Ok(forge);
        }
    }
    let message = format!("cannot tell what kind of forge {origin} is");
    Err(Fault::new(Code::InvalidInput, message, "say which with --forge github, gitlab or gitea"))
}
