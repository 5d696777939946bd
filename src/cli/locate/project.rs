//! Connects to a repository's forge and journal.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::ci_event::Trigger;
use super::selection::{HostedSelection, Selection, subjects_in};
use crate::cli::context::{Context, LOCAL_FORGE};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Login, RunId, Slug, Subject};
use crate::domain::record::Verb;
use crate::engine::{Observer, PolicyFile, Sources};
use crate::forge::local::Local;
use crate::forge::{Adapter, Connection, Credential, Inspect, Merges, Observe, Writer};
use crate::git::{Remote, Repo, tip_of};
use crate::journal::{Home, JournalBranch, JournalReader as _};
use crate::render;
use crate::rules::input::{Mode, Run};

/// For how long rate limits are waited out when no deadline is given.
const DEFAULT_DEADLINE: Duration = Duration::from_secs(30 * 60);

/// One repository, with open connections to its forge, its journal and its code.
pub struct Project {
    pub forge: Arc<dyn Observe>,
    /// The forge's name, as in `--forge`.
    pub forge_name: &'static str,
    pub writer: Option<Writer>,
    pub merges: Arc<dyn Merges>,
    pub inspect: Option<Arc<dyn Inspect>>,
    pub journal: JournalBranch,
    pub code: Repo,
    pub remote: Option<Remote>,
    /// The targets that were given.
    pub subjects: Vec<Subject>,
    /// The targets to use if none was given: the CI event's pull requests, or the current branch.
    pub implied: Vec<Subject>,
    /// Whether no target was given, and the CI event is the merge queue's.
    pub for_queue: bool,
}

impl Project {
    pub async fn open(
        context: &Context,
        targets: &[String],
        deadline: Option<Instant>,
    ) -> Result<Self> {
        Self::connect(context, Selection::find(context, targets).await?, deadline).await
    }

    /// For a command that is about the whole repository, whatever the CI event names.
    pub async fn open_whole(context: &Context) -> Result<Self> {
        Self::connect(context, Selection::find(context, &[]).await?.without_event(), None).await
    }

    pub async fn connect(
        context: &Context,
        selection: Selection,
        deadline: Option<Instant>,
    ) -> Result<Self> {
        let mut project = match selection {
            Selection::Local { path, branches } => Self::local(context, &path, &branches).await?,
            Selection::Hosted(selection) => Self::hosted(context, *selection, deadline).await?,
        };
        project.subjects = project.resolved(context, &project.subjects).await?;
        project.implied = project.resolved(context, &project.implied).await?;
        Ok(project)
    }

    /// Replaces each subject that stands for the review of a document with that review: the issue
    /// that holds it, or on the local forge its slug.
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
            // Picking the first would let its pass be taken for a pass of them all.
            ([], all) => {
                let names = render::list(all.iter().map(|it| self.name(it)));
                refuse(format!("`{command}` takes one target, and the event names {names}"))
            }
        }
    }

    /// Like [`Self::subject`], for a command that needs a pull request or a branch.
    pub fn pull_request(&self, command: &str) -> Result<&Subject> {
        match self.subject(command)? {
            pull @ (Subject::Pull(_) | Subject::Branch(_)) => Ok(pull),
            other => Err(Fault::new(
                Code::NotFound,
                format!("`{other}` is no pull request and no watch"),
                "`rallygate watch list` shows the watches",
            )),
        }
    }

    pub async fn local(context: &Context, path: &Path, targets: &[String]) -> Result<Self> {
        let repo = Repo::discover(path)?;
        let worktree = repo.worktree().await?;
        let branch = |name: &String| {
            Subject::Branch(Branch::new(name.trim().trim_start_matches("refs/heads/")))
        };
        let me = context.env.get("RALLYGATE_LOGIN").map(Login::new);
        let mut project = Self::on_disk(Local::open(repo.clone(), &worktree, me).await?, repo);
        project.subjects = targets.iter().map(branch).collect();
        if !worktree.bare {
            project.implied.extend(worktree.branch.map(Subject::Branch));
        }
        Ok(project)
    }

    pub fn on_disk(forge: Local, repo: Repo) -> Self {
        let forge = Arc::new(forge);
        Self {
            merges: forge.clone(),
            forge,
            forge_name: LOCAL_FORGE,
            writer: None,
            inspect: None,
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
        selection: HostedSelection,
        deadline: Option<Instant>,
    ) -> Result<Self> {
        let HostedSelection { repo_url, adapter, job, subjects } = selection;
        let checkout = super::checkout::find(&context.env, &repo_url, job.is_some()).await;
        let (server, path) = job
            .as_ref()
            .map_or_else(|| repo_url.split(adapter), |it| (it.server.clone(), it.path.clone()));
        let connection = Connection {
            server,
            path,
            api: job.as_ref().and_then(|job| job.api.clone()),
            graphql: job.as_ref().and_then(|job| job.graphql.clone()),
            project_id: job.as_ref().and_then(|job| job.project_id),
            credential: credential(context, adapter)?,
            login: context.env.get("RALLYGATE_LOGIN").map(Login::new),
            deadline: deadline.unwrap_or_else(|| Instant::now() + DEFAULT_DEADLINE),
        };
        let hosted = adapter.connect(connection).await?;
        let trigger = match job {
            Some(job) if subjects.is_empty() => job.trigger,
            _ => Trigger::Sweep,
        };
        let implied = match &trigger {
            Trigger::Targets(targets) => subjects_in(&repo_url, targets)?,
            Trigger::Head(head) => {
                let open = hosted.observe.open_pulls().await?.into_iter();
                open.filter(|pull| pull.head == *head).map(|pull| pull.subject).collect()
            }
            Trigger::Issue(number) => vec![Subject::Issue(*number)],
            Trigger::Queue | Trigger::Nothing | Trigger::Sweep => Vec::new(),
        };
        Ok(Self {
            forge: hosted.observe,
            forge_name: adapter.name(),
            writer: Some(hosted.writer),
            merges: hosted.merges,
            inspect: Some(hosted.inspect),
            // The journal and the code get a scratch repository each, so that neither's fetches
            // wait for the other's or advertise its commits.
            journal: JournalBranch::new(Repo::scratch()?, Home::Remote(hosted.remote.clone())),
            code: Repo::scratch_beside(checkout)?,
            remote: Some(hosted.remote),
            subjects,
            implied,
            for_queue: trigger == Trigger::Queue,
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

fn credential(context: &Context, adapter: &dyn Adapter) -> Result<Credential> {
    let env = &context.env;
    let token_variable = adapter.token_variable();
    match (
        env.get("RALLYGATE_APP_ID"),
        env.get("RALLYGATE_APP_KEY"),
        env.get("RALLYGATE_TOKEN").or(env.get(token_variable)),
    ) {
        (Some(id), Some(key), _) => Ok(Credential::App { id: id.into(), key: key.into() }),
        (None, None, Some(token)) => Ok(Credential::Token(token.into())),
        (None, None, None) => Err(Fault::new(
            Code::Unauthorized,
            "no token for the forge is set",
            format!(
                "set RALLYGATE_TOKEN or {token_variable}; to review a branch with no forge, add `--repo .`"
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
            .caused_by(error)
    })?;
    let name = path.display().to_string();
    // An invalid policy on the command line is the caller's error, and must not change any status.
    crate::policy::Policy::parse(&name, &bytes)?;
    Ok(Some(PolicyFile { name, bytes }))
}
