//! Connects to a repository's forge and journal.

use std::path::Path;
use std::sync::Arc;

use tokio::time::Instant;

use super::bases::Neighbours;
use super::ci_event::Trigger;
use super::connection::{connection, required_credential};
use super::selection::{HostedSelection, Selection, subjects_in};
use crate::cli::context::{Context, LOCAL_FORGE};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Oid;
use crate::domain::ids::{Branch, Login, RunId, Slug, Subject};
use crate::domain::path::RepoPath;
use crate::domain::record::Verb;
use crate::engine::Bases;
use crate::engine::{Observer, PolicyFile, Sources};
use crate::forge::History;
use crate::forge::local::Local;
use crate::forge::{Inspect, Merges, Observe, Writer};
use crate::git::{Depth, Refs};
use crate::git::{Remote, Repo, tip_of};
use crate::journal::{Home, JournalBranch, JournalReader as _};
use crate::policy::PolicyFiles;
use crate::render;
use crate::rules::input::{Mode, Run};
use crate::{journal, policy};

/// One repository, with open connections to its forge, its journal and its code.
pub struct Project {
    pub forge: Arc<dyn Observe>,
    /// The forge's name, as in `--forge`.
    pub forge_name: &'static str,
    pub writer: Option<Writer>,
    pub merges: Arc<dyn Merges>,
    pub inspect: Option<Arc<dyn Inspect>>,
    pub history: Option<Arc<dyn History>>,
    pub journal: JournalBranch,
    pub code: Repo,
    pub remote: Option<Remote>,
    /// Where the files are that its policy extends.
    pub bases: Arc<dyn Bases>,
    /// The targets that were given.
    pub subjects: Vec<Subject>,
    /// The targets to use if none was given: the CI event's pull requests, or the current branch.
    pub implied: Vec<Subject>,
    /// On a hosted forge: the branch of the clone that we run in, unless that is the default one.
    current_branch: Option<Branch>,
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

    /// If nothing else names a target, takes the pull request of the branch that is checked out.
    pub async fn imply_current_branch(&mut self) -> Result<()> {
        if self.subjects.is_empty()
            && self.implied.is_empty()
            && let Some(branch) = &self.current_branch
        {
            self.implied.extend(self.forge.pull_from(branch).await?.map(Subject::Pull));
        }
        Ok(())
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
        let bases = Neighbours::of_checkout(context, &worktree)?;
        let mut project =
            Self::on_disk(Local::open(repo.clone(), &worktree, me).await?, repo, bases);
        project.subjects = targets.iter().map(branch).collect();
        if !worktree.bare {
            project.implied.extend(worktree.branch.map(Subject::Branch));
        }
        Ok(project)
    }

    pub fn on_disk(forge: Local, repo: Repo, bases: Arc<dyn Bases>) -> Self {
        let forge = Arc::new(forge);
        Self {
            merges: forge.clone(),
            forge,
            forge_name: LOCAL_FORGE,
            writer: None,
            inspect: None,
            history: None,
            journal: JournalBranch::new(repo.clone(), Home::InPlace),
            code: repo,
            remote: None,
            bases,
            subjects: Vec::new(),
            implied: Vec::new(),
            current_branch: None,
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
        let (address, credential) =
            (repo_url.split(adapter), required_credential(&context.env, adapter)?);
        let connection = connection(&context.env, address, job.as_ref(), credential, deadline);
        let hosted = adapter.connect(connection.clone()).await?;
        let name = &hosted.observe.repository().name;
        let bases = Neighbours::on_forge(adapter, connection, &hosted.remote, name);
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
        let (checkout, branch) = checkout.map(|it| (it.git_dir, it.branch)).unzip();
        let default_branch = &hosted.observe.repository().default_branch;
        Ok(Self {
            current_branch: branch.flatten().filter(|it| it != default_branch),
            forge: hosted.observe,
            forge_name: adapter.name(),
            writer: Some(hosted.writer),
            merges: hosted.merges,
            inspect: Some(hosted.inspect),
            history: Some(hosted.history),
            // The journal and the code get a scratch repository each, so that neither's fetches
            // wait for the other's or advertise its commits.
            journal: JournalBranch::new(Repo::scratch()?, Home::Remote(hosted.remote.clone())),
            code: Repo::scratch_beside(checkout)?,
            remote: Some(hosted.remote),
            bases,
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
            Run { id, mode, command, earlier_records: 0 },
            policy_file(context)?,
            self.bases.clone(),
        ))
    }

    /// Fetches the default branch's commit, without its history.
    pub async fn default_tip(&self, refs: &Refs) -> Result<Oid> {
        let branch = &self.forge.repository().default_branch;
        let fetched = match &self.remote {
            Some(remote) => Some(
                self.code.fetch(remote, vec![format!("refs/heads/{branch}")], Depth::Tip).await?,
            ),
            None => None,
        };
        tip_of(fetched.as_ref().unwrap_or(refs), branch).cloned().ok_or_else(|| {
            Fault::new(
                Code::NotFound,
                format!("`{branch}` has no commit"),
                "make a first commit there",
            )
        })
    }

    /// Whether the repository has a journal or a policy file.
    pub async fn has_gate(&self) -> Result<bool> {
        let refs = self.journal.sync().await?;
        if tip_of(&refs, &Branch::new(journal::BRANCH)).is_some() {
            return Ok(true);
        }
        let tip = vec![self.default_tip(&refs).await?];
        Ok(self.code.first_with(tip, RepoPath::parse(policy::FILE_NAME)).await?.is_some())
    }

    pub fn sources(&self) -> Arc<Sources> {
        Arc::new(Sources { repo: self.code.clone(), remote: self.remote.clone() })
    }

    pub fn name(&self, subject: &Subject) -> String {
        render::full_name(&self.forge.abilities(), self.forge.repository(), subject)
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
    let mut files = PolicyFiles::default();
    if files.add(&name, &bytes)?.is_none() {
        files.combine()?;
    }
    Ok(Some(PolicyFile { name, bytes }))
}
