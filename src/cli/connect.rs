//! Works out which repository and which targets are meant, and connects to the forge.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use clap::ValueEnum as _;
use tokio::time::Instant;

use super::Context;
use super::args::Forge;
use super::location::{Location, Web};
use super::target::{Named, Target};
use crate::agent::Installed;
use crate::domain::fault::{Code, Fault, Result, chain};
use crate::domain::ids::{Branch, Login, RunId, Subject};
use crate::domain::record::Verb;
use crate::engine::{Observer, PolicyFile, Sources};
use crate::forge::local::Local;
use crate::forge::{self, Connection, Credential, Observe, Writer};
use crate::git::{Remote, Repo};
use crate::journal::{Home, JournalBranch};
use crate::rules::{Mode, Run};
use crate::{http, render};

/// How long rate limits are waited out when no deadline is given.
const PATIENCE: Duration = Duration::from_secs(30 * 60);

/// One repository, connected.
pub struct Site {
    pub forge: Arc<dyn Observe>,
    pub writer: Option<Writer>,
    pub journal: JournalBranch,
    pub code: Repo,
    pub remote: Option<Remote>,
    /// The targets that were given.
    pub subjects: Vec<Subject>,
    /// What is meant when none is: the current branch.
    pub implied: Vec<Subject>,
}

impl Site {
    pub async fn open(
        context: &Context,
        targets: &[String],
        deadline: Option<Instant>,
    ) -> Result<Self> {
        let forge = given_forge(context)?;
        let repo = context
            .global
            .repo
            .as_deref()
            .or(context.env.get("RALLYGATE_REPO"))
            .filter(|it| !it.trim().is_empty());
        let given = repo.map(Location::parse).transpose()?;
        let url = targets.iter().find(|target| target.contains("://"));
        let location = match (given, url) {
            (Some(location), _) => location,
            (None, _) if forge == Some(Forge::Local) => Location::Path(".".into()),
            (None, Some(url)) => Location::Web(Web::parse(url.trim())?),
            (None, None) => origin().await?,
        };
        match (location, forge) {
            (Location::Path(path), None | Some(Forge::Local)) => Self::local(&path, targets).await,
            (Location::Web(web), forge) if forge != Some(Forge::Local) => {
                let (web, subjects) = resolve(web, targets)?;
                Self::hosted(context, &web, forge, subjects, deadline).await
            }
            _ => Err(Fault::new(
                Code::InvalidInput,
                "the repository and the kind of forge do not go together",
                "the local forge takes a path in --repo, and every other a URL",
            )),
        }
    }

    async fn local(path: &Path, targets: &[String]) -> Result<Self> {
        let repo = Repo::discover(path)?;
        let worktree = repo.worktree().await?;
        let branch = |name: &String| {
            Subject::Branch(Branch::new(name.trim().trim_start_matches("refs/heads/")))
        };
        Ok(Self {
            forge: Arc::new(Local::open(repo.clone(), &worktree).await?),
            writer: None,
            journal: JournalBranch::new(repo.clone(), Home::InPlace),
            code: repo,
            remote: None,
            subjects: targets.iter().map(branch).collect(),
            implied: worktree
                .branch
                .filter(|_| !worktree.bare)
                .map(Subject::Branch)
                .into_iter()
                .collect(),
        })
    }

    async fn hosted(
        context: &Context,
        web: &Web,
        forge: Option<Forge>,
        subjects: Vec<Subject>,
        deadline: Option<Instant>,
    ) -> Result<Self> {
        let kind = match forge.or(web.forge()) {
            Some(kind) => kind,
            None => detect(web).await?,
        };
        let (server, path) = web.split(kind);
        let connection = Connection {
            server,
            path,
            api: None,
            graphql: None,
            project_id: None,
            credential: credential(context, kind)?,
            login: context.env.get("RALLYGATE_LOGIN").map(Login::new),
            deadline: deadline.unwrap_or_else(|| Instant::now() + PATIENCE),
        };
        let hosted = match kind {
            Forge::Github => forge::github::connect(connection).await?,
            Forge::Gitlab => forge::gitlab::connect(connection).await?,
            Forge::Gitea | Forge::Local => forge::gitea::connect(connection).await?,
        };
        Ok(Self {
            forge: hosted.observe,
            writer: Some(hosted.writer),
            // Two repositories, since the journal is shallow and the code is not.
            journal: JournalBranch::new(Repo::scratch()?, Home::Remote(hosted.remote.clone())),
            code: Repo::scratch()?,
            remote: Some(hosted.remote),
            subjects,
            implied: Vec::new(),
        })
    }

    pub fn observer(
        &self,
        context: &Context,
        mode: Mode,
        command: Option<Verb>,
    ) -> Result<Observer> {
        let id = RunId::new(format!("{:016x}", fastrand::u64(..)));
        let source = Sources { repo: self.code.clone(), remote: self.remote.clone() };
        let agents = Arc::new(Installed::new(context.env.all()));
        let (forge, journal) = (self.forge.clone(), Arc::new(self.journal.clone()));
        Ok(Observer::new(
            forge,
            journal,
            Arc::new(source),
            agents,
            Run { id, mode, command },
            policy_file(context)?,
        ))
    }

    /// `acme/app#12`, or a local branch's name.
    pub fn name(&self, subject: &Subject) -> String {
        let abilities = self.forge.abilities();
        let repository = if abilities.hosted { self.forge.repository().name.as_str() } else { "" };
        format!("{repository}{}", render::subject_name(&abilities, subject))
    }
}

fn given_forge(context: &Context) -> Result<Option<Forge>> {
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

/// The one repository that all targets are in. A handle may name another on the same server.
fn resolve(mut web: Web, targets: &[String]) -> Result<(Web, Vec<Subject>)> {
    let targets = targets.iter().map(|text| Target::parse(text)).collect::<Result<Vec<_>>>()?;
    if let Some(Named::Handle(handle)) =
        targets.first().and_then(|target| target.repository.as_ref())
        && !web.is(handle)
    {
        web.segments.clone_from(handle);
    }
    let is_here = |target: &Target| match &target.repository {
        Some(Named::Handle(handle)) => web.is(handle),
        // The token is meant for the server in --repo, and goes to no other.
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
    let mut subjects = Vec::new();
    for number in targets
        .iter()
        .map(|target| target.number)
        .chain(web.pull.filter(|_| targets.is_empty()).map(|it| it.0))
    {
        if !subjects.contains(&Subject::Pull(number)) {
            subjects.push(Subject::Pull(number));
        }
    }
    Ok((web, subjects))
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

fn credential(context: &Context, forge: Forge) -> Result<Credential> {
    let env = &context.env;
    let usual = match forge {
        Forge::Github => "GITHUB_TOKEN",
        Forge::Gitlab => "GITLAB_TOKEN",
        Forge::Gitea | Forge::Local => "GITEA_TOKEN",
    };
    match (
        env.get("RALLYGATE_APP_ID"),
        env.get("RALLYGATE_APP_KEY"),
        env.get("RALLYGATE_TOKEN").or(env.get(usual)),
    ) {
        (Some(id), Some(key), _) => Ok(Credential::App { id: id.into(), key: key.into() }),
        (None, None, Some(token)) => Ok(Credential::Token(token.into())),
        (None, None, None) => Err(Fault::new(
            Code::Unauthorized,
            "no token for the forge is set",
            format!(
                "set RALLYGATE_TOKEN or {usual}; to review a branch with no forge, add `--repo .`"
            ),
        )),
        _ => Err(Fault::new(
            Code::Unauthorized,
            "only one of RALLYGATE_APP_ID and RALLYGATE_APP_KEY is set",
            "set both, or neither to use a token; jobs for forks and dependency bots get no secrets",
        )),
    }
}

fn policy_file(context: &Context) -> Result<Option<PolicyFile>> {
    let path =
        context.global.policy.as_deref().or(context.env.get("RALLYGATE_POLICY").map(Path::new));
    let Some(path) = path else { return Ok(None) };
    let bytes = std::fs::read(path).map_err(|error| {
        let message = format!("cannot read the policy {}: {error}", path.display());
        Fault::new(Code::InvalidInput, message, "check the path in --policy or RALLYGATE_POLICY")
    })?;
    let name = path.display().to_string();
    // A mistake in a file on the command line is the caller's, and no reason to touch any status.
    crate::policy::Policy::parse(&name, &bytes)?;
    Ok(Some(PolicyFile { name, bytes }))
}
