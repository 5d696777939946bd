//! Connects to a repository's forge and journal.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::Context;
use super::args::Forge;
use super::ci::Wake;
use super::place::{self, Address, Place};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Login, RunId, Slug, Subject};
use crate::domain::record::Verb;
use crate::engine::{Observer, PolicyFile, Sources};
use crate::forge::local::Local;
use crate::forge::{self, Audit, Connection, Credential, Merges, Observe, Writer};
use crate::git::{Remote, Repo, tip_of};
use crate::journal::{Home, JournalBranch, JournalReader as _};
use crate::render;
use crate::rules::{Mode, Run};

/// How long rate limits are waited out when no deadline is given.
const PATIENCE: Duration = Duration::from_secs(30 * 60);

/// One repository, connected.
pub struct Site {
    pub forge: Arc<dyn Observe>,
    pub writer: Option<Writer>,
    pub merges: Arc<dyn Merges>,
    pub audit: Option<Arc<dyn Audit>>,
    pub journal: JournalBranch,
    pub code: Repo,
    pub remote: Option<Remote>,
    /// The targets that were given.
    pub subjects: Vec<Subject>,
    /// What is meant when none is: the CI event's pull requests, or the current branch.
    pub implied: Vec<Subject>,
    /// Whether no target was given, and the CI event is the merge queue's.
    pub for_queue: bool,
}

impl Site {
    pub async fn open(
        context: &Context,
        targets: &[String],
        deadline: Option<Instant>,
    ) -> Result<Self> {
        Self::at(context, Place::find(context, targets).await?, deadline).await
    }

    pub async fn at(context: &Context, place: Place, deadline: Option<Instant>) -> Result<Self> {
        let mut site = match place {
            Place::Local { path, branches } => Self::local(context, &path, &branches).await?,
            Place::Hosted(address) => Self::hosted(context, *address, deadline).await?,
        };
        site.subjects = site.resolved(context, &site.subjects).await?;
        site.implied = site.resolved(context, &site.implied).await?;
        Ok(site)
    }

    /// An issue may hold the review of a document, and a local name may be a slug.
    pub async fn resolved(&self, context: &Context, subjects: &[Subject]) -> Result<Vec<Subject>> {
        let mut resolved = Vec::new();
        for subject in subjects {
            let other = match subject {
                Subject::Issue(number) => {
                    self.observer(context, Mode::Look, None)?.on_issue(*number).await?
                }
                // No branch's name has a colon.
                Subject::Branch(name) if let Some(slug) = name.as_ref().strip_prefix("review:") => {
                    Slug::parse(slug).map(Subject::Document)
                }
                Subject::Branch(name) if let Some(slug) = Slug::parse(name.as_ref()) => {
                    let is_branch = tip_of(&self.journal.sync().await?, name).is_some();
                    let document = Subject::Document(slug);
                    (!is_branch && self.journal.load(&document).await?.is_some())
                        .then_some(document)
                }
                _ => None,
            };
            resolved.push(other.unwrap_or_else(|| subject.clone()));
        }
        Ok(resolved)
    }

    /// The one subject of a command that takes one.
    pub fn subject(&self, command: &str) -> Result<&Subject> {
        let refuse = |message: String| {
            let hint = format!("name a pull request, as in `rallygate {command} 12`");
            Err(Fault::new(Code::InvalidInput, message, hint))
        };
        match (&self.subjects[..], &self.implied[..]) {
            ([one, ..], _) | ([], [one]) => Ok(one),
            ([], []) => refuse(format!("`{command}` needs a target")),
            // The first one's pass says nothing of the others.
            ([], all) => {
                let names = render::list(all.iter().map(|it| self.name(it)));
                refuse(format!("`{command}` takes one target, and the event names {names}"))
            }
        }
    }

    pub async fn local(context: &Context, path: &Path, targets: &[String]) -> Result<Self> {
        let repo = Repo::discover(path)?;
        let worktree = repo.worktree().await?;
        let branch = |name: &String| {
            Subject::Branch(Branch::new(name.trim().trim_start_matches("refs/heads/")))
        };
        let me = context.env.get("RALLYGATE_LOGIN").map(Login::new);
        let mut site = Self::on_disk(Local::open(repo.clone(), &worktree, me).await?, repo);
        site.subjects = targets.iter().map(branch).collect();
        site.implied.extend(worktree.branch.filter(|_| !worktree.bare).map(Subject::Branch));
        Ok(site)
    }

    pub fn on_disk(forge: Local, repo: Repo) -> Self {
        let forge = Arc::new(forge);
        Self {
            merges: forge.clone(),
            forge,
            writer: None,
            audit: None,
            journal: JournalBranch::new(repo.clone(), Home::InPlace),
            code: repo,
            remote: None,
            subjects: Vec::new(),
            implied: Vec::new(),
            for_queue: false,
        }
    }

    async fn hosted(
        context: &Context,
        address: Address,
        deadline: Option<Instant>,
    ) -> Result<Self> {
        let Address { web, forge: kind, job, subjects } = address;
        let checkout = super::checkout::find(&context.env, &web, job.is_some()).await;
        let (server, path) =
            job.as_ref().map_or_else(|| web.split(kind), |it| (it.server.clone(), it.path.clone()));
        let connection = Connection {
            server,
            path,
            api: job.as_ref().and_then(|job| job.api.clone()),
            graphql: job.as_ref().and_then(|job| job.graphql.clone()),
            project_id: job.as_ref().and_then(|job| job.project_id),
            credential: credential(context, kind)?,
            login: context.env.get("RALLYGATE_LOGIN").map(Login::new),
            deadline: deadline.unwrap_or_else(|| Instant::now() + PATIENCE),
        };
        let hosted = match kind {
            Forge::Github => forge::github::connect(connection).await?,
            Forge::Gitlab => forge::gitlab::connect(connection).await?,
            Forge::Gitea | Forge::Local => forge::gitea::connect(connection).await?,
        };
        let wake = job.filter(|_| subjects.is_empty()).map_or(Wake::Sweep, |job| job.wake);
        let implied = match &wake {
            Wake::Targets(targets) => place::subjects_in(&web, targets)?,
            Wake::Head(head) => {
                let open = hosted.observe.open_pulls().await?.into_iter();
                open.filter(|pull| pull.head == *head).map(|pull| pull.subject).collect()
            }
            Wake::Issue(number) => vec![Subject::Issue(*number)],
            Wake::Queue | Wake::Nothing | Wake::Sweep => Vec::new(),
        };
        Ok(Self {
            forge: hosted.observe,
            writer: Some(hosted.writer),
            merges: hosted.merges,
            audit: Some(hosted.audit),
            // Two repositories, so that neither's fetches wait for the other's or tell of its commits.
            journal: JournalBranch::new(Repo::scratch()?, Home::Remote(hosted.remote.clone())),
            code: Repo::scratch_beside(checkout)?,
            remote: Some(hosted.remote),
            subjects,
            implied,
            for_queue: wake == Wake::Queue,
        })
    }

    pub fn observer(
        &self,
        context: &Context,
        mode: Mode,
        command: Option<Verb>,
    ) -> Result<Observer> {
        let id = RunId::new(format!("{:016x}", fastrand::u64(..)));
        let agents = Arc::new(context.agents());
        let (forge, journal) = (self.forge.clone(), Arc::new(self.journal.clone()));
        Ok(Observer::new(
            forge,
            journal,
            self.sources(),
            agents,
            Run { id, mode, command },
            policy_file(context)?,
        ))
    }

    pub fn sources(&self) -> Arc<Sources> {
        Arc::new(Sources { repo: self.code.clone(), remote: self.remote.clone() })
    }

    pub fn name(&self, subject: &Subject) -> String {
        render::full_name(&self.forge.abilities(), self.forge.repository(), subject)
    }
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

pub fn policy_file(context: &Context) -> Result<Option<PolicyFile>> {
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
